#include "usage/banks/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
	SAMPLED_PATTERNS = 192,
	FINALISTS = 4,
	STRIDES = 4,
	LONGEST_PERIOD = 4096,
	LONGEST_PAD = 32,
	WIDEST_ROW_BYTES = 256, /* of any architecture's banks */
};

#define WORTHWHILE_SHARE 0.1
#define ROUNDING 1e-9

/* Any other layout deals scattered addresses anew, so the best of hundreds wins by chance. The
 * variance is that of the fullest of 32 banks, among which 32 lanes fall at random. */
#define SCATTERED_GROUP_VARIANCE 0.55
#define LUCKY_DEVIATIONS 4.5
#define MOST_REGULAR_STRIDES 8

/* Layouts are tried on a sample of the patterns, and the last few leaders on all of them. */
struct search {
	struct bank_subject sample;
	const struct bank_array *array;
	uint32_t unit; /* elements that must stay together, to keep wide accesses aligned */
	uint32_t periods[32];
	size_t period_count;
	struct bank_score plain;
	struct bank_fix *leaders;
	size_t leader_count;
};

static double merit(const struct bank_score *score)
{
	return score->passes + score->fused_passes;
}

static bool helps(const struct bank_score *score, const struct bank_score *plain)
{
	return plain->passes - score->passes >=
		       WORTHWHILE_SHARE * (plain->passes - plain->ideal_passes) &&
	       score->fused_passes <= plain->fused_passes * (1 + ROUNDING);
}

/* Replaces `best` if the layout is better. */
static bool challenge(const struct bank_subject *subject, const struct bank_score *plain,
		      struct bank_layout layout, struct bank_fix *best)
{
	const struct bank_array *array = &subject->trace->arrays[subject->array];
	struct bank_fix fix = { true, layout,
				.extra_bytes = bank_layout_extra_bytes(&layout, array) };
	bool cheaper = best->found && fix.extra_bytes < best->extra_bytes;
	double bound = merit(best->found ? &best->score : plain);

	if (best->found && !cheaper && !subject->has_runs &&
	    best->score.passes <= best->score.ideal_passes)
		return false;
	bound *= cheaper ? 1 + ROUNDING : 1 - ROUNDING;
	if (!bank_score(subject, &layout, bound, &fix.score) || !helps(&fix.score, plain))
		return false;
	*best = fix;
	return true;
}

static void try_layout(struct search *search, struct bank_layout layout)
{
	struct bank_fix best = { 0 };

	if (search->leader_count)
		best = search->leaders[search->leader_count - 1];
	if (challenge(&search->sample, &search->plain, layout, &best))
		*ARRAY_APPEND(search->leaders, search->leader_count) = best;
}

static void try_pads(struct search *search, uint32_t period)
{
	uint32_t element_bytes = search->array->element_bytes;

	for (uint32_t units = 1; units <= LONGEST_PAD; units++) {
		uint32_t step = units * search->unit;

		/* More than doubling an array is no fix. */
		if (step > period || (units > 1 && step * element_bytes > WIDEST_ROW_BYTES / 2))
			break;
		try_layout(search, (struct bank_layout){ BANK_LAYOUT_PAD, period, step, 0 });
	}
}

static void try_swizzles(struct search *search, uint32_t period)
{
	uint32_t element_bytes = search->array->element_bytes;

	for (uint32_t step = search->unit; step < period; step *= 2)
		for (uint32_t ways = 2;
		     period % (ways * step) == 0 && ways * step * element_bytes <= WIDEST_ROW_BYTES;
		     ways *= 2)
			try_layout(search,
				   (struct bank_layout){ BANK_LAYOUT_XOR, period, step, ways });
}

static void add_period(struct search *search, uint32_t period)
{
	for (size_t i = 0; i < search->period_count; i++)
		if (search->periods[i] == period)
			return;
	if (period > search->unit && period % search->unit == 0 &&
	    (uint64_t)period * search->array->element_bytes < search->array->size_bytes &&
	    search->period_count < ARRAY_LENGTH(search->periods))
		search->periods[search->period_count++] = period;
}

/* The distances between neighbouring lanes give away the rows of a flat array. */
static void add_strides(struct search *search)
{
	size_t limit = search->period_count + STRIDES;

	for (size_t i = 0; i < search->sample.written_count; i++) {
		const struct bank_access *access = &search->sample.written[i].access;

		BANK_EACH_LANE (lane, access->active & access->active >> 1) {
			uint32_t stride =
				abs((int)(access->address[lane + 1] - access->address[lane]));

			if (stride >= 2 * BANK_WIDEST_BYTES && search->period_count < limit)
				add_period(search, stride / search->array->element_bytes);
		}
	}
}

static void prepare(struct search *search, uint32_t row)
{
	search->unit = 1;
	for (size_t i = 0; i < search->sample.written_count; i++)
		while (search->unit * search->array->element_bytes %
		       bank_natural_bytes(search->sample.written[i].access.bytes))
			search->unit *= 2;
	for (uint32_t rows = 1; rows <= 8; rows *= 2)
		add_period(search, row * rows);
	for (uint32_t period = 2; period <= LONGEST_PERIOD; period *= 2)
		add_period(search, period);
	if (!row)
		add_strides(search);
	bank_score(&search->sample, &(struct bank_layout){ 0 }, INFINITY, &search->plain);
}

static void crown(struct search *search, const struct bank_subject *whole,
		  const struct bank_score *plain, struct bank_fix *best)
{
	for (size_t i = 1; i <= FINALISTS && i <= search->leader_count; i++)
		challenge(whole, plain, search->leaders[search->leader_count - i].layout, best);
	free(search->leaders);
	search->leaders = NULL;
	search->leader_count = 0;
}

static bool is_scattered(const struct bank_access *access)
{
	uint32_t strides[BANK_LANES];
	size_t count = 0;

	BANK_EACH_LANE (lane, access->active & access->active >> 1) {
		size_t place = 0;

		strides[count] = access->address[lane + 1] - access->address[lane];
		while (strides[place] != strides[count])
			place++;
		count += place == count;
	}
	return count > MOST_REGULAR_STRIDES;
}

/* The passes that a layout may save on these addresses, and not on others like them. */
static double lucky_passes(const struct bank_subject *whole)
{
	double variance = 0;

	for (size_t i = 0; i < whole->written_count; i++) {
		const struct bank_pattern *pattern = &whole->written[i];

		if (is_scattered(&pattern->access))
			variance += pattern->weight * pattern->weight * SCATTERED_GROUP_VARIANCE *
				    bank_passes(whole->architecture, &pattern->access).ideal_passes;
	}
	return LUCKY_DEVIATIONS * sqrt(variance);
}

static void drop_lucky_fixes(const struct bank_subject *whole, struct bank_fixes *fixes)
{
	double most_passes = fixes->of_kind[BANK_LAYOUT_PLAIN].score.passes - lucky_passes(whole);

	for (size_t kind = BANK_LAYOUT_PAD; kind < ARRAY_LENGTH(fixes->of_kind); kind++)
		if (fixes->of_kind[kind].score.passes > most_passes)
			fixes->of_kind[kind] = (struct bank_fix){ 0 };
}

static void search_array(const struct bank_subject *whole, struct bank_fixes *fixes)
{
	const struct bank_array *array = &whole->trace->arrays[whole->array];
	const struct bank_score *plain = &fixes->of_kind[BANK_LAYOUT_PLAIN].score;
	uint32_t row =
		array->dimension_count > 1 ? array->dimensions[array->dimension_count - 1] : 0;
	struct search search = { .array = array };

	bank_subject_gather(&search.sample, whole->architecture, whole->trace, whole->array,
			    SAMPLED_PATTERNS);
	prepare(&search, row);

	/* A longer row costs no arithmetic, so it comes before any other padding. */
	try_pads(&search, row);
	crown(&search, whole, plain, &fixes->of_kind[BANK_LAYOUT_PAD]);
	if (!fixes->of_kind[BANK_LAYOUT_PAD].found) {
		for (size_t i = 0; i < search.period_count; i++)
			try_pads(&search, search.periods[i]);
		crown(&search, whole, plain, &fixes->of_kind[BANK_LAYOUT_PAD]);
	}
	for (size_t i = 0; i < search.period_count; i++)
		try_swizzles(&search, search.periods[i]);
	crown(&search, whole, plain, &fixes->of_kind[BANK_LAYOUT_XOR]);
	if (whole->trace->has_data)
		drop_lucky_fixes(whole, fixes);
	bank_subject_release(&search.sample);
}

void bank_search(const struct bank_architecture *architecture, const struct bank_trace *trace,
		 unsigned array, struct bank_fixes *fixes)
{
	struct bank_fix *plain = &fixes->of_kind[BANK_LAYOUT_PLAIN];
	struct bank_subject whole;

	bank_subject_gather(&whole, architecture, trace, array, SIZE_MAX);
	*fixes = (struct bank_fixes){ .has_runs = whole.has_runs };
	plain->found = bank_score(&whole, &plain->layout, INFINITY, &plain->score);
	if (plain->score.passes > plain->score.ideal_passes * (1 + ROUNDING))
		search_array(&whole, fixes);
	bank_subject_release(&whole);
}
