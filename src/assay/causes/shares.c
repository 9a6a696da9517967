#include "assay/causes/shares.h"

#include <math.h>
#include <stdlib.h>

#include "assay/causes/clues.h"
#include "base/memory.h"

/* Where two limits overlap, the time goes to each by this power of its own. So the one that binds
 * gets nearly all, and a tie is shared. */
#define OVERLAP_POWER 8

/* Instructions a cycle. Code that runs in the shadow of other code's stalls is charged nothing, and
 * would seem to gain without end. */
#define MOST_ISSUED 8

#define ACCUMULATORS 4

/* Dividers are seldom as wide as the other units. */
#define MOST_DIVIDER_LANES 4

struct sums {
	struct model_code model;
	struct clues_changes changes;
	double evidence_cycles; /* of the trace that the evidence is from */
	double cycles[VARIANT_COUNT];
	double denormal_cycles, sharing_cycles;
	double miss_cycles[MISS_KIND_COUNT];
	double looping_instructions; /* counters, comparisons and branches */
};

static const enum variant variant_without[CAUSE_MODELLED_COUNT] = {
	[CAUSE_DEPENDENCY] = VARIANT_NO_DEPENDENCY,
	[CAUSE_THROUGHPUT] = VARIANT_NO_THROUGHPUT,
	[CAUSE_DIVIDER] = VARIANT_NO_DIVIDER,
	[CAUSE_BRANCH_MISSES] = VARIANT_NO_BRANCH_MISSES,
	[CAUSE_MEMORY_LATENCY] = VARIANT_NO_MEMORY_LATENCY,
	[CAUSE_BANDWIDTH] = VARIANT_NO_BANDWIDTH,
	[CAUSE_SCATTERED_ACCESS] = VARIANT_NO_SCATTERING,
	[CAUSE_ATOMICS] = VARIANT_NO_ATOMICS,
};

static const enum cause cause_of_miss[MISS_KIND_COUNT] = {
	[MISS_CHAINED] = CAUSE_MEMORY_LATENCY,
	[MISS_STREAMED] = CAUSE_BANDWIDTH,
	[MISS_SCATTERED] = CAUSE_SCATTERED_ACCESS,
};

static uint64_t key_of(const struct counts_piece *piece)
{
	return piece->loop ? (uintptr_t)piece->loop : (uintptr_t)piece->function;
}

static void add_code(struct sums *sums, const struct study_code *code, double weight)
{
	double cycles = 0;

	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];

		for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
			sums->cycles[variant] += weight * member->cycles[variant];
		for (size_t kind = 0; kind < MISS_KIND_COUNT; kind++) {
			sums->miss_cycles[kind] +=
				weight * study_miss_cycles(&member->accesses, kind);
			sums->model.l1_misses += weight * member->accesses.misses[kind];
		}
		sums->denormal_cycles += weight * member->denormal_cycles;
		sums->sharing_cycles += weight * member->sharing_cycles;
		sums->model.instructions += weight * member->runs;
		if (member->is_counter || member->role == ROLE_COMPARE || member->flow)
			sums->looping_instructions += weight * member->runs;
		sums->model.branch_misses += weight * member->mispredictions;
		cycles += weight * (member->cycles[VARIANT_AS_IS] + member->denormal_cycles +
				    member->sharing_cycles);
	}
	if (cycles > sums->evidence_cycles) {
		sums->evidence_cycles = cycles;
		clues_gather(code, &sums->model, &sums->changes);
	}
}

void shares_add(struct shares *shares, const struct study *study, double weight)
{
	struct map codes = { 0 };
	const struct map_slot *slot;

	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		const struct study_instruction *instruction = &study->instructions[i];
		struct study_code *code;

		if (!instruction->piece)
			continue;
		code = map_get(&codes, key_of(instruction->piece));
		if (!code)
			map_put(&codes, key_of(instruction->piece),
				code = memory_alloc(1, sizeof(*code)));
		code->study = study;
		*ARRAY_APPEND(code->members, code->count) = instruction;
	}
	for (size_t cursor = 0; (slot = map_next(&codes, &cursor));) {
		struct study_code *code = slot->value;
		struct sums *sums = map_get(&shares->codes, slot->key);

		if (!sums)
			map_put(&shares->codes, slot->key, sums = memory_alloc(1, sizeof(*sums)));
		sums->model.function = code->members[0]->piece->function;
		sums->model.loop = code->members[0]->piece->loop;
		add_code(sums, code, weight);
		free(code->members);
	}
	map_clear(&codes, free);
	shares->weighted_hertz += weight * (study->hertz ?: study->machine->hertz);
	shares->weight += weight;
}

/* The part of `both` that goes to the first of two limits, given what each takes alone. What they
 * take only together goes to the first. */
static double part_of_first(double first, double second, double both)
{
	double overlap = first + second - both;
	double strength = 1 / (1 + pow(second / first, OVERLAP_POWER));

	if (!(first > 0) || overlap <= 0)
		return fmax(0, both - second);
	return fmin(fmax(first - overlap * (1 - strength), 0), both);
}

/* In proportion to what each would save, or where none would, to what its misses cost. */
static void share_memory(const struct sums *sums, double cycles, double *causes)
{
	double weights[MISS_KIND_COUNT], total = 0;

	for (size_t kind = 0; kind < MISS_KIND_COUNT; kind++) {
		double saved = sums->cycles[VARIANT_AS_IS] -
			       sums->cycles[variant_without[cause_of_miss[kind]]];

		weights[kind] = fmax(0, saved) + 0.01 * sums->miss_cycles[kind];
		total += weights[kind];
	}
	for (size_t kind = 0; kind < MISS_KIND_COUNT; kind++)
		causes[cause_of_miss[kind]] = total > 0 ? cycles * weights[kind] / total : 0;
}

static void share_core(const struct sums *sums, double *causes)
{
	const double *cycles = sums->cycles;
	double core = fmin(cycles[VARIANT_ONLY_CORE], cycles[VARIANT_NO_MEMORY]);
	double plain = fmin(cycles[VARIANT_PLAIN_CORE], core);
	double divider = fmax(0, cycles[VARIANT_AS_IS] - cycles[VARIANT_NO_DIVIDER]);
	double atomics = fmax(0, cycles[VARIANT_AS_IS] - cycles[VARIANT_NO_ATOMICS]);
	double units = part_of_first(cycles[VARIANT_ONLY_UNITS], plain, core);
	double divider_share = !*sums->model.atomic.at.text   ? 1 :
			       !*sums->model.division.at.text ? 0 :
			       divider + atomics > 0	      ? divider / (divider + atomics) :
								0;

	causes[CAUSE_BRANCH_MISSES] = cycles[VARIANT_NO_MEMORY] - core;
	causes[CAUSE_DIVIDER] = units * divider_share;
	causes[CAUSE_ATOMICS] = units * (1 - divider_share);
	causes[CAUSE_DEPENDENCY] =
		plain > 0 ? (core - units) / plain *
				    part_of_first(cycles[VARIANT_ONLY_DEPENDENCY],
						  cycles[VARIANT_ONLY_THROUGHPUT], plain) :
			    0;
	causes[CAUSE_THROUGHPUT] = core - units - causes[CAUSE_DEPENDENCY];
}

static void share_out(struct sums *sums)
{
	const double *cycles = sums->cycles;
	double *causes = sums->model.cycles, all = cycles[VARIANT_AS_IS];
	double memory = part_of_first(cycles[VARIANT_ONLY_MEMORY], cycles[VARIANT_NO_MEMORY], all);
	double rest;

	share_core(sums, causes);
	share_memory(sums, memory, causes);
	rest = all - causes[CAUSE_MEMORY_LATENCY] - causes[CAUSE_BANDWIDTH] -
	       causes[CAUSE_SCATTERED_ACCESS];
	for (int cause = 0; cause < CAUSE_MODELLED_COUNT; cause++)
		if (cause < CAUSE_MEMORY_LATENCY || cause > CAUSE_SCATTERED_ACCESS)
			causes[cause] *= causes[cause] > 0 ? rest / cycles[VARIANT_NO_MEMORY] : 0;
	causes[CAUSE_DENORMALS] = sums->denormal_cycles;
	causes[CAUSE_SHARING] = sums->sharing_cycles;
}

static double with_vectors(const struct sums *sums)
{
	const double *cycles = sums->cycles;
	double lanes = sums->changes.vector_lanes;
	double divider = fmax(0, cycles[VARIANT_ONLY_CORE] - cycles[VARIANT_PLAIN_CORE]);
	double branches = fmax(0, cycles[VARIANT_NO_MEMORY] - cycles[VARIANT_ONLY_CORE]);
	double core = divider > 0.1 * cycles[VARIANT_ONLY_CORE] ?
			      cycles[VARIANT_ONLY_CORE] / fmin(lanes, MOST_DIVIDER_LANES) :
			      cycles[VARIANT_ONLY_CORE] / lanes;

	return fmax(cycles[VARIANT_ONLY_MEMORY], core + branches);
}

/* The loop is unrolled for them, which also spares most of its looping. */
static double with_accumulators(const struct sums *sums)
{
	const double *cycles = sums->cycles;
	double unchained = cycles[VARIANT_NO_DEPENDENCY];
	double spared = (1 - 1.0 / ACCUMULATORS) * cycles[VARIANT_ONLY_THROUGHPUT] *
			sums->looping_instructions / sums->model.instructions;

	return fmin(unchained, fmax(fmax(unchained - spared, cycles[VARIANT_ONLY_MEMORY]),
				    cycles[VARIANT_AS_IS] / ACCUMULATORS));
}

static void predict_gains(struct sums *sums)
{
	struct model_code *model = &sums->model;
	const double *cycles = sums->cycles;
	double all = cycles[VARIANT_AS_IS], extra = sums->denormal_cycles + sums->sharing_cycles;
	double least = fmin(all, model->instructions / MOST_ISSUED);
	const double after[MODEL_CHANGE_COUNT] = {
		[MODEL_MORE_ACCUMULATORS] = with_accumulators(sums),
		[MODEL_BRANCH_FREE] = cycles[VARIANT_BRANCH_FREE],
		[MODEL_INTERCHANGE] = cycles[VARIANT_NO_SCATTERING],
		[MODEL_PADDING] = cycles[VARIANT_PADDED],
		[MODEL_HUGE_PAGES] = cycles[VARIANT_HUGE_PAGES],
		[MODEL_RECIPROCAL] = cycles[VARIANT_NO_DIVIDER],
		[MODEL_FLUSH_DENORMALS] = all - sums->denormal_cycles,
		[MODEL_NON_TEMPORAL_STORES] = cycles[VARIANT_NON_TEMPORAL],
		[MODEL_SEPARATE_LINES] = all - sums->sharing_cycles,
		[MODEL_VECTORS] = sums->changes.applies[MODEL_VECTORS] ? with_vectors(sums) : 0,
	};

	for (int cause = 0; cause < CAUSE_MODELLED_COUNT; cause++)
		model->cycles_without[cause] = fmin(fmax(cycles[variant_without[cause]],
							 cause == CAUSE_THROUGHPUT ? 0 : least),
						    all) +
					       extra;
	model->cycles_without[CAUSE_DENORMALS] -= sums->denormal_cycles;
	model->cycles_without[CAUSE_SHARING] -= sums->sharing_cycles;
	for (int change = 0; change < MODEL_CHANGE_COUNT; change++)
		if (sums->changes.applies[change])
			model->cycles_after[change] =
				fmax(after[change],
				     change == MODEL_VECTORS || change == MODEL_MORE_ACCUMULATORS ?
					     0 :
					     least) +
				extra;
}

void shares_finish(struct shares *shares, struct model *model)
{
	const struct map_slot *slot;

	model->hertz = shares->weight > 0 ? shares->weighted_hertz / shares->weight : 0;
	for (size_t cursor = 0; (slot = map_next(&shares->codes, &cursor));) {
		struct sums *sums = slot->value;

		if (!(sums->cycles[VARIANT_AS_IS] > 0))
			continue;
		share_out(sums);
		predict_gains(sums);
		*ARRAY_APPEND(model->codes, model->code_count) = sums->model;
	}
	map_clear(&shares->codes, free);
	*shares = (struct shares){ 0 };
}
