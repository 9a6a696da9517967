#include "assay/causes/shares.h"

#include <math.h>
#include <stdlib.h>

#include "assay/causes/gains.h"
#include "base/memory.h"

/* Where two limits overlap, the time goes to each by this power of its own. So the one that binds
 * gets nearly all, and a tie is shared. */
#define OVERLAP_POWER 8

#define REMAKE_SECONDS 0.01

static const enum cause cause_of_miss[MISS_KIND_COUNT] = {
	[MISS_CHAINED] = CAUSE_MEMORY_LATENCY,
	[MISS_STREAMED] = CAUSE_BANDWIDTH,
	[MISS_SCATTERED] = CAUSE_SCATTERED_ACCESS,
};

static void add_code(struct sums *sums, const struct study_code *code, double weight)
{
	double cycles = 0;

	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];

		for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
			sums->cycles[variant] += weight * member->cycles[variant];
		for (size_t kind = 0; kind < MISS_KIND_COUNT; kind++)
			sums->miss_cycles[kind] +=
				weight * study_miss_cycles(&member->accesses, kind);
		sums->row_cycles += weight * gains_row_cycles(member, code->study->machine);
		sums->denormal_cycles += weight * member->denormal_cycles;
		sums->sharing_cycles += weight * member->sharing_cycles;
		sums->model.instructions += weight * member->runs;
		sums->selectable_misses +=
			member->has_short_arms ? weight * member->mispredictions : 0;
		sums->model.branch_misses += weight * member->mispredictions;
		cycles += weight * (member->cycles[VARIANT_AS_IS] + member->denormal_cycles +
				    member->sharing_cycles);
	}
	sums->iterations += weight * study_code_runs(code);
	if (cycles > sums->evidence_cycles) {
		sums->evidence_cycles = cycles;
		clues_gather(code, &sums->model, &sums->changes);
	}
}

/* What a change saves in a loop may only be waited for in the code around it instead. */
static void add_moved_stalls(struct sums *sums, const struct study *study, double weight)
{
	const struct counts_loop *loop = sums->model.loop;
	const struct study_code *around =
		loop ? map_get(&study->codes,
			       study_key_of(&(struct counts_piece){ .function = loop->function,
								    .loop = loop->outer })) :
		       NULL;

	for (enum variant variant = VARIANT_FIRST_CHANGE; around && variant < VARIANT_COUNT;
	     variant++) {
		double more = 0;

		for (size_t i = 0; i < around->count; i++)
			more += around->members[i]->cycles[variant] -
				around->members[i]->cycles[VARIANT_AS_IS];
		sums->cycles[variant] += weight * fmax(more, 0);
	}
}

void shares_add(struct shares *shares, const struct study *study, double weight)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&study->codes, &cursor));) {
		const struct study_code *code = slot->value;
		struct sums *sums = map_get(&shares->codes, slot->key);

		if (!sums)
			map_put(&shares->codes, slot->key, sums = memory_alloc(1, sizeof(*sums)));
		sums->model.function = code->members[0]->piece->function;
		sums->model.loop = code->members[0]->piece->loop;
		add_code(sums, code, weight);
		add_moved_stalls(sums, study, weight);
		gains_remake(sums, code, &shares->remakes);
	}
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
			       sums->cycles[gains_variant_without(cause_of_miss[kind])];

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
	sums->model.fetching_cycles =
		fmin(all - cycles[VARIANT_NO_FETCHING], causes[CAUSE_THROUGHPUT]);
	causes[CAUSE_DENORMALS] = sums->denormal_cycles;
	causes[CAUSE_SHARING] = sums->sharing_cycles;
}

void shares_finish(struct shares *shares, const struct machine *machine, struct model *model)
{
	const struct map_slot *slot;
	struct error ignored;

	shares->remakes.seconds = REMAKE_SECONDS;
	/* Without these timings, the changed code is taken to issue as fast as the old. */
	if (shares->remakes.count)
		batch_time(&shares->remakes, machine, &ignored);
	model->hertz = shares->weight > 0 ? shares->weighted_hertz / shares->weight : 0;
	for (size_t cursor = 0; (slot = map_next(&shares->codes, &cursor));) {
		struct sums *sums = slot->value;

		if (!(sums->cycles[VARIANT_AS_IS] > 0))
			continue;
		share_out(sums);
		gains_predict(sums, machine);
		*ARRAY_APPEND(model->codes, model->code_count) = sums->model;
	}
	map_clear(&shares->codes, free);
	*shares = (struct shares){ 0 };
}
