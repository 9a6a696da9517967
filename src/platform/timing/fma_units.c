#include "platform/timing/fma_units.h"

#include <math.h>

#include "platform/timing/timing.h"

#ifdef __x86_64__
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11"
#define CHAIN_COUNT 12

#define WAKING_SECONDS 1e-3
#define AWAKE_SECONDS 400e-6 /* the core keeps its state for about 670 µs */
#define BURST_REPEATS 1000
#define THROTTLED_SLOWDOWN 3 /* a busy sibling takes half at most */

#define RUN_FMAS(file, repeats)                                                                  \
	__asm__ volatile("vzeroall\n"                                                            \
			 ".p2align 6\n1:\n"                                                      \
			 ".irp i," CHAINS "\nvfmadd231pd %%" file "14, %%" file "15, %%" file    \
			 "\\i\n.endr\n"                                                          \
			 "dec %0\njnz 1b\n"                                                      \
			 "vzeroupper"                                                            \
			 : "+r"(repeats)                                                         \
			 :                                                                       \
			 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
			   "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

static void run_fmas(void *width, uint64_t repeats)
{
	if (*(enum cpu_width *)width == CPU_WIDTH_512)
		RUN_FMAS("zmm", repeats);
	else
		RUN_FMAS("ymm", repeats);
}

/* Returns whether the FMAs were throttled. */
static bool run_burst(struct fma_hold *hold)
{
	uint64_t start = core_clock_ticks();
	double seconds;

	run_fmas(&hold->width, BURST_REPEATS);
	seconds = core_clock_seconds_since(start);
	hold->least_seconds = fmin(hold->least_seconds, seconds);
	return seconds > THROTTLED_SLOWDOWN * hold->least_seconds;
}

void fma_units_hold(struct fma_hold *hold, enum cpu_width width)
{
	uint64_t start = core_clock_ticks();
	bool is_awake =
		hold->width == width && core_clock_seconds_since(hold->ticks) < AWAKE_SECONDS;
	bool goes_on = true;

	if (width < CPU_WIDTH_256 || !__builtin_cpu_is("intel") || !__builtin_cpu_supports("fma"))
		return;
	if (!is_awake)
		*hold = (struct fma_hold){ .width = width, .least_seconds = INFINITY };
	while (goes_on && core_clock_seconds_since(start) < WAKING_SECONDS)
		goes_on = run_burst(hold) || !is_awake;
	hold->ticks = core_clock_ticks();
}

/* Clearly more than half proves the whole, however disturbed the core was. */
static bool proves_whole(const struct timing_estimate *estimate, const struct cpu_uarch *uarch)
{
	return CHAIN_COUNT / estimate->cycles > 0.6 * uarch->fma[CPU_WIDTH_512];
}

void fma_units_settle(struct cpu_model *model)
{
	static const struct timing_plan plan = { .sample_seconds = 20e-6,
						 .min_samples = 20,
						 .tolerance = 0.02,
						 .min_seconds = 0.005,
						 .max_seconds = 0.1 };
	struct cpu_uarch *uarch = &model->uarch;
	enum cpu_width width = CPU_WIDTH_512;
	const struct timing_work work = { run_fmas, &width };
	struct timing_plan glance = plan;
	struct timing_estimate estimate;
	struct core_clock clock;

	if (!uarch->may_halve_512 || !cpu_model_has(model, CPU_AVX512F))
		return;
	core_clock_init(&clock, uarch->issue_width);
	glance.max_seconds = plan.min_seconds;
	estimate = timing_measure(&clock, &work, &glance);
	if (!proves_whole(&estimate, uarch))
		estimate = timing_measure(&clock, &work, &plan);
	if (proves_whole(&estimate, uarch)) {
		uarch->may_halve_512 = false;
	} else if (!estimate.disturbed) {
		uarch->fma[CPU_WIDTH_512] /= 2;
		uarch->arithmetic[CPU_WIDTH_512] /= 2;
		uarch->may_halve_512 = false;
	}
}
#else
void fma_units_hold(struct fma_hold *hold, enum cpu_width width)
{
	(void)hold;
	(void)width;
}

void fma_units_settle(struct cpu_model *model)
{
	(void)model;
}
#endif
