#include "assay/causes/anchor.h"

#include <math.h>

#include "assay/causes/rivals.h"
#include "assay/causes/simulate.h"
#include "usage/counts/figures.h"

#define LEAST_CORE_SCALE 0.2
#define MOST_CORE_SCALE 8.0
#define LEAST_STALL_SCALE 0.2
#define MOST_STALL_SCALE 8.0
#define MOST_STALL_SCALE_WITH_WINDOW 4.0 /* misses that leave room for a window are few */
#define STALL_STEPS_A_LANE 8

/* How far, as logarithms, a replay is likely to be from a right simulation, and the machine's costs
 * from those of this code. So a small gap is never closed by making a hidden stall large. */
#define REPLAY_ERROR 0.08
#define REPLAY_ERROR_WITHOUT_WINDOW 0.15 /* then the core's speed is in doubt too */
#define STALL_ERROR 0.5

/* Time past this has no cause that the simulation knows, and is left unexplained. */
#define MOST_EXCESS 1.5

#define NO_MISSES (SIMULATE_MEMORY | SIMULATE_BRANCHES)
#define NO_UNITS (SIMULATE_DIVIDER | SIMULATE_ATOMICS)

static const unsigned variant_without[VARIANT_COUNT] = {
	[VARIANT_NO_DEPENDENCY] = SIMULATE_CHAINS,
	[VARIANT_NO_THROUGHPUT] = SIMULATE_FETCHING,
	[VARIANT_NO_DIVIDER] = SIMULATE_DIVIDER,
	[VARIANT_NO_BRANCH_MISSES] = SIMULATE_BRANCHES,
	[VARIANT_NO_MEMORY_LATENCY] = SIMULATE_CHAINED_MISSES,
	[VARIANT_NO_BANDWIDTH] = SIMULATE_STREAMED_MISSES,
	[VARIANT_NO_SCATTERING] = SIMULATE_SCATTERED_MISSES,
	[VARIANT_NO_ATOMICS] = SIMULATE_ATOMICS,
	[VARIANT_NO_FETCHING] = SIMULATE_FETCHING,
	[VARIANT_ONLY_MEMORY] = SIMULATE_CORE | SIMULATE_BRANCHES,
	[VARIANT_NO_MEMORY] = SIMULATE_MEMORY,
	[VARIANT_ONLY_CORE] = NO_MISSES,
	[VARIANT_PLAIN_CORE] = NO_MISSES | NO_UNITS,
	[VARIANT_ONLY_THROUGHPUT] = NO_MISSES | NO_UNITS | SIMULATE_CHAINS,
	[VARIANT_ONLY_DEPENDENCY] = NO_MISSES | NO_UNITS | SIMULATE_ISSUE,
	[VARIANT_ONLY_UNITS] = NO_MISSES | SIMULATE_ISSUE | SIMULATE_CHAINS,
	[VARIANT_ACCUMULATED] = SIMULATE_ONE_ACCUMULATOR,
	[VARIANT_INTERCHANGED] = SIMULATE_LOOP_ORDER,
	[VARIANT_PADDED] = SIMULATE_CLASHES,
	[VARIANT_HUGE_PAGES] = SIMULATE_PAGE_WALKS,
	[VARIANT_NON_TEMPORAL] = SIMULATE_WRITE_ALLOCATION,
	[VARIANT_BRANCH_FREE] = SIMULATE_ISSUE | SIMULATE_SHORT_BRANCHES,
	[VARIANT_RECIPROCAL] = SIMULATE_ISSUE | SIMULATE_FIXED_DIVISORS,
};

static double clamp(double value, double least, double most)
{
	return fmin(fmax(value, least), most);
}

static void set_variants(struct simulate_setting setting, struct simulate_setting *settings)
{
	for (size_t i = 0; i < VARIANT_COUNT; i++) {
		settings[i] = setting;
		settings[i].without = variant_without[i];
	}
	settings[VARIANT_NO_THROUGHPUT].issue_cycles /= VARIANT_FEWER_INSTRUCTIONS;
}

/* Lines that fit in L1 can still drive each other out, as when AMD's way predictor confuses them.
 */
static double doubtful_cycles(const struct study *study, const struct study_segment *segment)
{
	double cycles = 0;

	for (size_t i = segment->start; i < segment->window.position; i++)
		if (study_step_at(study, i)->access.kind == MISS_CHAINED &&
		    study_step_at(study, i)->access.level)
			cycles += study->machine->memory[MACHINE_L2].latency;
	return cycles;
}

/* A window that is quicker than simulated has chains that are shorter; it is issued faster only if
 * it has to be. Of one that is slower it isn't known why, so both grow, but no further than
 * the whole segment bears out: a disturbed window would make its misses seem free. */
static void anchor_core(struct study *study, const struct study_segment *segment,
			struct simulate_setting *setting)
{
	struct simulate_setting settings[VARIANT_COUNT];
	double replayed = segment->replay.window_cycles, cycles[VARIANT_COUNT], scale;
	double part = (double)(segment->window.position - segment->start) /
		      (double)(segment->end - segment->start);

	if (!replayed)
		return;
	set_variants(*setting, settings);
	for (size_t i = 0; i < VARIANT_COUNT; i++)
		settings[i].without |= SIMULATE_FETCHING;
	simulate(study, segment->start, segment->window.position, settings, 0, cycles);
	replayed = fmax(replayed - doubtful_cycles(study, segment),
			fmin(replayed, cycles[VARIANT_ONLY_CORE]));
	if (segment->replay.cycles)
		replayed = fmin(replayed,
				fmax(segment->replay.cycles * part, cycles[VARIANT_ONLY_CORE]));
	scale = clamp(replayed / cycles[VARIANT_ONLY_CORE], LEAST_CORE_SCALE, MOST_CORE_SCALE);
	setting->latency_scale = scale;
	setting->issue_cycles *=
		scale > 1 ? scale : clamp(replayed / cycles[VARIANT_ONLY_THROUGHPUT], scale, 1);
}

/* A replay has DRAM to itself. This is what the segment's traffic takes at the thread's share. */
static double crowded_cycles(const struct study *study, const struct study_segment *segment,
			     double bytes_per_second)
{
	double bytes = 0;

	if (!bytes_per_second)
		return 0;
	for (size_t i = segment->start; i < segment->end; i = study_next(study, i)) {
		const struct counts_piece *piece = study_instruction_at(study, i)->piece;

		if (piece && piece->work.of[QUANTITY_INSTRUCTIONS])
			bytes += (double)figures_dram_bytes(&piece->work) /
				 (double)piece->work.of[QUANTITY_INSTRUCTIONS];
	}
	return bytes * study->trace->busy_threads / bytes_per_second * study->hertz;
}

static double stall_scale_at(double lane)
{
	return LEAST_STALL_SCALE *
	       pow(MOST_STALL_SCALE / LEAST_STALL_SCALE, lane / (SIMULATE_LANES - 1));
}

/* Returns the factor that still lies between the simulation and the replay. */
static double anchor_stalls(struct study *study, const struct study_segment *segment,
			    double least_cycles, struct simulate_setting *setting)
{
	double replayed =
		fmax(segment->replay.flushed_cycles ?: segment->replay.cycles, least_cycles);
	struct simulate_setting settings[SIMULATE_LANES];
	double cycles[SIMULATE_LANES], least = INFINITY, rest = 1;
	double most_scale =
		segment->replay.window_cycles ? MOST_STALL_SCALE_WITH_WINDOW : MOST_STALL_SCALE;
	double error = segment->replay.window_cycles ? REPLAY_ERROR : REPLAY_ERROR_WITHOUT_WINDOW;

	if (!segment->replay.cycles)
		return 1;
	for (size_t i = 0; i < SIMULATE_LANES; i++) {
		settings[i] = *setting;
		settings[i].stall_scale = stall_scale_at((double)i);
	}
	simulate(study, segment->start, segment->end, settings, 0, cycles);
	for (size_t i = 0; i < (SIMULATE_LANES - 1) * STALL_STEPS_A_LANE; i++) {
		size_t lane = i / STALL_STEPS_A_LANE;
		double part = (double)(i % STALL_STEPS_A_LANE) / STALL_STEPS_A_LANE;
		double scale = stall_scale_at((double)lane + part);
		double gap = replayed / (cycles[lane] + part * (cycles[lane + 1] - cycles[lane]));
		double distance = hypot(log(gap) / error, log(scale) / STALL_ERROR);

		if (distance < least && scale <= most_scale) {
			least = distance;
			setting->stall_scale = scale;
			rest = gap;
		}
	}
	return fmin(rest, MOST_EXCESS);
}

/* Only a replay shows what denormals cost: it is run again with them flushed to zero. */
static void charge_denormals(struct study *study)
{
	double cycles = 0, count = 0;

	for (size_t i = 0; i < study->segment_count; i++)
		if (study->segments[i].replay.flushed_cycles)
			cycles += study->segments[i].replay.cycles -
				  study->segments[i].replay.flushed_cycles;
	for (size_t i = 0; i < study->trace->instruction_count; i++)
		count += study->instructions[i].denormals;
	for (size_t i = 0; count && i < study->trace->instruction_count; i++)
		study->instructions[i].denormal_cycles =
			cycles * study->instructions[i].denormals / count;
}

/* Likewise sharing. Segments whose rivals were not running are taken to be like the others. */
static void charge_sharing(struct study *study)
{
	double all = 0, alone = 0, contended = 0, count = 0;
	struct rivals_use uses[TRACE_MOST_SHARED_LINES];

	for (size_t i = 0; i < study->segment_count; i++) {
		const struct study_replay *replay = &study->segments[i].replay;

		all += replay->cycles;
		alone += replay->contended_cycles ? replay->cycles : 0;
		contended += replay->contended_cycles;
	}
	if (contended <= alone)
		return;
	for (size_t i = 0; i < study->trace->shared_count; i++) {
		uses[i] = rivals_use_of(study, &study->trace->shared[i]);
		count += (double)uses[i].count;
	}
	for (size_t i = 0; i < study->trace->shared_count; i++)
		if (uses[i].count)
			study->instructions[uses[i].instruction - study->instructions]
				.sharing_cycles +=
				all * (contended / alone - 1) * (double)uses[i].count / count;
}

void anchor_simulate(struct study *study, double dram_bytes_per_second)
{
	for (size_t i = 0; i < study->segment_count; i++) {
		const struct study_segment *segment = &study->segments[i];
		struct simulate_setting setting = { .issue_cycles = segment->issue_cycles,
						    .latency_scale = 1,
						    .stall_scale = 1 };
		struct simulate_setting settings[VARIANT_COUNT];
		double cycles[VARIANT_COUNT], rest;

		anchor_core(study, segment, &setting);
		rest = anchor_stalls(study, segment,
				     crowded_cycles(study, segment, dram_bytes_per_second),
				     &setting);
		set_variants(setting, settings);
		simulate(study, segment->start, segment->end, settings, rest, cycles);
	}
	charge_denormals(study);
	charge_sharing(study);
}
