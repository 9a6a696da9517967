#include "platform/timing/visit.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "base/isolate.h"
#include "platform/timing/fma_units.h"

#define SAMPLE_SECONDS 8e-6
#define SETTLING_SAMPLES 8
#define DISTURBED_VISITS_TO_MOVE 8
#define TIMEOUT_SECONDS 120
#define DATA_ALIGNMENT 4096
#define LOAD_LOOPS 200
#define LOAD_TOLERANCE 1.4

struct call {
	code_timing_function *function;
	void *data;
};

static void run_loop(void *context, uint64_t repeats)
{
	const struct call *call = context;

	call->function(repeats, call->data);
}

static double time_loop(struct call *call, uint64_t repeats)
{
	uint64_t start = core_clock_ticks();

	run_loop(call, repeats);
	return core_clock_seconds_since(start);
}

/* A sibling that is stalled leaves the front end to the NOPs of the canary, but can still hold the
 * scheduler and L1: loads on Skylake then take a steady 1.6 cycles. */
static double seconds_per_load(const void *data)
{
	uint64_t start = core_clock_ticks();

#ifdef __x86_64__
	uint64_t loops = LOAD_LOOPS;

	__asm__ volatile(".p2align 6\n1:\n"
			 ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
			 "mov 24*\\i(%1), %%rax\n"
			 ".endr\n"
			 "dec %0\njnz 1b"
			 : "+r"(loops)
			 : "r"(data)
			 : "rax", "cc");
#else
	(void)data;
#endif
	return core_clock_seconds_since(start) / (16 * LOAD_LOOPS);
}

/* Returns whether any sample looks clean. */
static bool make_visit(const struct visitor *visitor, struct visit *visit, void *data,
		       struct fma_hold *hold)
{
	const struct code_timing_loop *loop = visitor->plan->loops[visit->loop];
	struct call call = { (code_timing_function *)(visitor->code + loop->entry), data };
	struct core_clock *clock = &visitor->batch->clock;
	double set_up_seconds = INFINITY;
	bool clean = false;

	visitor->plan->fill_data(loop->subject, data);
	run_loop(&call, 1);
	fma_units_hold(hold, loop->width);
	if (!visit->repeats)
		visit->repeats = timing_repeats_for(&(struct timing_work){ run_loop, &call },
						    SAMPLE_SECONDS);
	for (int i = 0; i < 4; i++)
		set_up_seconds = fmin(set_up_seconds, time_loop(&call, 0));
	run_loop(&call, 2 * visit->repeats);
	for (size_t i = 0; i < VISIT_SAMPLES; i++) {
		struct timing_sample *sample = &visit->samples[i];
		double seconds, load_seconds;

		fma_units_hold(hold, loop->width);
		*sample = timing_open(clock);
		run_loop(&call, visit->repeats / 8 + 1); /* wide units doze off during the ruler */
		seconds = time_loop(&call, visit->repeats) - set_up_seconds;
		core_clock_canary_seconds(); /* a long loop has pushed it out of the front end */
		load_seconds = seconds_per_load(data);
		timing_close(clock, sample, seconds / (double)(visit->repeats * loop->uses));
		sample->interrupted |= load_seconds * sample->hertz > visitor->most_load_cycles;
		clean |= !sample->interrupted &&
			 sample->canary_cycles <= core_clock_quiet_canary(clock);
	}
	return clean;
}

/* Moves to the CPU whose turn it is, and lets its clock rise. */
static void settle(const struct visitor *visitor)
{
	const struct cpu_list *cpus = visitor->plan->cpus;
	struct visit_batch *batch = visitor->batch;

	topology_pin(cpus->ids[batch->cpu_turn % cpus->count]);
	for (int i = 0; i < SETTLING_SAMPLES; i++) {
		struct timing_sample sample = timing_open(&batch->clock);

		timing_close(&batch->clock, &sample, 0);
	}
}

static int run_batch(void *context, int out_fd)
{
	static const int faults[] = { SIGILL, SIGFPE, SIGSEGV, SIGBUS };
	static uint8_t data[CODE_TIMING_DATA_BYTES] __attribute__((aligned(DATA_ALIGNMENT)));
	const struct visitor *visitor = context;
	struct visit_batch *batch = visitor->batch;
	struct fma_hold hold = { 0 };
	unsigned disturbed = 0;

	(void)out_fd;
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		signal(faults[i], SIG_DFL);
#ifdef __x86_64__
	/* A chain may drift into denormal numbers, which some cores hand to microcode. */
	_mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
	settle(visitor);
	for (; batch->done < batch->count; batch->done++) {
		disturbed = make_visit(visitor, &batch->visits[batch->done], data, &hold) ?
				    0 :
				    disturbed + 1;
		if (disturbed == DISTURBED_VISITS_TO_MOVE || disturbed == batch->count) {
			disturbed = 0;
			batch->cpu_turn++;
			settle(visitor);
			hold = (struct fma_hold){ 0 };
		}
	}
	return 0;
}

int visitor_run(struct visitor *visitor, int *signal, struct error *err)
{
	struct isolate_job job = { .run = run_batch,
				   .context = visitor,
				   .timeout_seconds = TIMEOUT_SECONDS };
	int rc;

	visitor->batch->done = 0;
	rc = isolate_run(&job, 1, err);
	free(job.output);
	*signal = job.signal;
	if (rc < 0 || visitor->batch->done == visitor->batch->count)
		return rc;
	if (job.signal == SIGILL || job.signal == SIGFPE || job.signal == SIGSEGV ||
	    job.signal == SIGBUS)
		return 0;
	return error_set(err, ECANCELED, "the process that runs the instructions %s",
			 job.timed_out ? "got no time on its CPU" : "was ended from outside");
}

int visitor_open(struct visitor *visitor, const struct code_timing_plan *plan, struct error *err)
{
	const struct cpu_uarch *uarch = &plan->uarch;
	const int writable = PROT_READ | PROT_WRITE;
	size_t size = plan->code_bytes;

	*visitor = (struct visitor){
		.plan = plan,
		/* A third port is not counted on: it takes a lucky pattern of addresses. */
		.most_load_cycles = LOAD_TOLERANCE / (uarch->loads[CPU_WIDTH_128] >= 2 ? 2 : 1),
		.batch = mmap(NULL, sizeof(*visitor->batch), writable, MAP_SHARED | MAP_ANONYMOUS,
			      -1, 0),
		.code = mmap(NULL, size, writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};
	if (visitor->batch == MAP_FAILED || visitor->code == MAP_FAILED)
		return error_set(err, ENOMEM, "no memory for %zu bytes of loops", size);
	memcpy(visitor->code, plan->code, size);
	if (mprotect(visitor->code, size, PROT_READ | PROT_EXEC) < 0)
		return error_set(err, ENOTSUP, "this system forbids running generated code: %s",
				 strerror(errno));
	core_clock_init(&visitor->batch->clock, uarch->issue_width);
	return 0;
}

void visitor_close(struct visitor *visitor)
{
	if (visitor->batch != MAP_FAILED)
		munmap(visitor->batch, sizeof(*visitor->batch));
	if (visitor->code != MAP_FAILED)
		munmap(visitor->code, visitor->plan->code_bytes);
}
