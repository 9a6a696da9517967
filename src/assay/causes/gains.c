#include "assay/causes/gains.h"

#include <math.h>

/* Instructions a cycle. Code that runs in the shadow of other code's stalls is charged nothing, and
 * would seem to gain without end. */
#define MOST_ISSUED 8

#define MOST_REMAKES 16
#define REMADE_ONE_IN 50 /* of a trace's steps, at least */

/* Dividers are seldom as wide as the other units. */
#define MOST_DIVIDER_LANES 4

enum variant gains_variant_without(enum cause cause)
{
	static const enum variant variants[CAUSE_MODELLED_COUNT] = {
		[CAUSE_DEPENDENCY] = VARIANT_NO_DEPENDENCY,
		[CAUSE_THROUGHPUT] = VARIANT_NO_THROUGHPUT,
		[CAUSE_DIVIDER] = VARIANT_NO_DIVIDER,
		[CAUSE_BRANCH_MISSES] = VARIANT_NO_BRANCH_MISSES,
		[CAUSE_MEMORY_LATENCY] = VARIANT_NO_MEMORY_LATENCY,
		[CAUSE_BANDWIDTH] = VARIANT_NO_BANDWIDTH,
		[CAUSE_SCATTERED_ACCESS] = VARIANT_NO_SCATTERING,
		[CAUSE_ATOMICS] = VARIANT_NO_ATOMICS,
	};

	return variants[cause];
}

/* Each line comes once, from the furthest level that served about that many of its misses. */
double gains_row_cycles(const struct study_instruction *instruction, const struct machine *machine)
{
	const struct study_accesses *accesses = &instruction->accesses;
	double lines = (double)accesses->count * instruction->size_bytes / TRACE_LINE_BYTES,
	       misses = 0;

	for (int level = MACHINE_DRAM; level >= 0 && study_walks_columns(accesses); level--) {
		misses += accesses->levels[level];
		if (2 * misses > lines)
			return lines * machine->memory[level].stream_gap;
	}
	return 0;
}

void gains_remake(struct sums *sums, const struct study_code *code, struct batch *batch)
{
	double steps = (double)(code->study->end - code->study->start);

	if (study_code_runs(code) * (double)code->count * REMADE_ONE_IN < steps)
		return;
	for (enum model_change change = 0; change < MODEL_CHANGE_COUNT; change++)
		if (remakes_cover(change) && sums->changes.applies[change] &&
		    !sums->remakes[change].uses && batch->count < MOST_REMAKES)
			remakes_add(batch, code, change, &sums->remakes[change]);
}

/* The cycles to issue as many iterations of the changed code; 0 if it was not timed. */
static double issue_remade(const struct sums *sums, const struct machine *machine,
			   enum model_change change)
{
	double cycles = sums->remakes[change].pace.cycles;

	return cycles > 0 ? sums->iterations * fmax(cycles, machine->taken_branch_cycles) : 0;
}

static double branch_stalls(const struct sums *sums)
{
	return fmax(0, sums->cycles[VARIANT_NO_MEMORY] - sums->cycles[VARIANT_ONLY_CORE]);
}

/* Each run of the loop has some iterations that stay as they are, or work that is worth as many. */
static double with_remainder(const struct sums *sums, double cycles, double iterations)
{
	double unchanged = fmin(1, iterations / sums->changes.iterations_in_a_run);

	return unchanged * sums->cycles[VARIANT_AS_IS] + (1 - unchanged) * cycles;
}

/* Half a round is left over on average, and the parts of a sum are added up in a tree. */
static double remainder_of(const struct sums *sums, double lanes)
{
	return lanes / 2 + (sums->model.chain.is_reduction ? 2 * log2(lanes) : 0);
}

static double with_vectors(const struct sums *sums, const struct machine *machine)
{
	const double *cycles = sums->cycles;
	double lanes = sums->changes.vector_lanes;
	double issue = issue_remade(sums, machine, MODEL_VECTORS) / lanes ?:
			       cycles[VARIANT_ONLY_CORE] / fmin(lanes, MOST_DIVIDER_LANES);
	double core = fmax(issue, cycles[VARIANT_ONLY_DEPENDENCY] / lanes);

	return with_remainder(sums, fmax(cycles[VARIANT_ONLY_MEMORY], core + branch_stalls(sums)),
			      remainder_of(sums, lanes));
}

static double without_short_branches(const struct sums *sums, const struct machine *machine)
{
	double issue = issue_remade(sums, machine, MODEL_BRANCH_FREE) ?:
			       sums->cycles[VARIANT_ONLY_THROUGHPUT];
	double left = 1 - sums->selectable_misses / sums->model.branch_misses;

	return fmax(sums->cycles[VARIANT_BRANCH_FREE], issue + left * branch_stalls(sums));
}

static double with_reciprocal(const struct sums *sums, const struct machine *machine)
{
	double issue = issue_remade(sums, machine, MODEL_RECIPROCAL) ?:
			       sums->cycles[VARIANT_ONLY_THROUGHPUT];

	return fmax(sums->cycles[VARIANT_RECIPROCAL], issue + branch_stalls(sums));
}

static double interchanged(const struct sums *sums, const struct machine *machine)
{
	double issue = issue_remade(sums, machine, MODEL_INTERCHANGE);

	return fmax(fmax(sums->cycles[VARIANT_INTERCHANGED], issue + branch_stalls(sums)),
		    sums->row_cycles + sums->miss_cycles[MISS_STREAMED]);
}

/* Without what denormals and sharing add, unless the change is against those. */
static double cycles_after(const struct sums *sums, const struct machine *machine,
			   enum model_change change)
{
	const double *cycles = sums->cycles;

	switch (change) {
	case MODEL_MORE_ACCUMULATORS:
		return with_remainder(sums, cycles[VARIANT_ACCUMULATED],
				      remainder_of(sums, STUDY_ACCUMULATORS));
	case MODEL_BRANCH_FREE:
		return without_short_branches(sums, machine);
	case MODEL_INTERCHANGE:
		return interchanged(sums, machine);
	case MODEL_PADDING:
		return cycles[VARIANT_PADDED];
	case MODEL_HUGE_PAGES:
		return cycles[VARIANT_HUGE_PAGES];
	case MODEL_RECIPROCAL:
		return with_reciprocal(sums, machine);
	case MODEL_FLUSH_DENORMALS:
		return cycles[VARIANT_AS_IS] - sums->denormal_cycles;
	case MODEL_NON_TEMPORAL_STORES:
		return cycles[VARIANT_NON_TEMPORAL];
	case MODEL_SEPARATE_LINES:
		return cycles[VARIANT_AS_IS] - sums->sharing_cycles;
	default:
		return with_vectors(sums, machine);
	}
}

static bool has_fewer_instructions(enum model_change change)
{
	return change == MODEL_VECTORS || change == MODEL_MORE_ACCUMULATORS;
}

void gains_predict(struct sums *sums, const struct machine *machine)
{
	struct model_code *model = &sums->model;
	double all = sums->cycles[VARIANT_AS_IS];
	double extra = sums->denormal_cycles + sums->sharing_cycles;
	double least = fmin(all, model->instructions / MOST_ISSUED);

	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++) {
		double cycles =
			fmax(sums->cycles[gains_variant_without(cause)],
			     cause == CAUSE_THROUGHPUT ? all / VARIANT_FEWER_INSTRUCTIONS : least);

		model->cycles_without[cause] = fmin(cycles, all) + extra;
	}
	model->cycles_without[CAUSE_DENORMALS] -= sums->denormal_cycles;
	model->cycles_without[CAUSE_SHARING] -= sums->sharing_cycles;
	for (enum model_change change = 0; change < MODEL_CHANGE_COUNT; change++)
		if (sums->changes.applies[change])
			model->cycles_after[change] =
				fmax(cycles_after(sums, machine, change) + extra,
				     has_fewer_instructions(change) ? 0 : least);
}
