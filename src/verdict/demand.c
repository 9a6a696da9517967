/* Places the program, its regions and its functions under the slowest ceilings that a machine could
 * have, to learn which can matter; and under the measured ones, to learn which are in doubt. */
#include "verdict/demand.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "verdict/words.h"
#include "verdict/work.h"

/* Code with this share of the run may get a row in the verdict. */
#define LISTED_WEIGHT 0.005

/* Of its time, or of its FLOPs, that a ceiling must account for. */
#define LEAST_TIME_SHARE 0.05
#define LEAST_FLOPS_SHARE 0.001

/* Starting any process costs this much in cold misses. */
#define NEGLIGIBLE_SECONDS 2e-3

/* A core's clock drifts by this much, and a sampled time by twice its spread. */
#define BEATING_SHARE 1.03
#define SPREADS_OF_NOISE 2

static const struct roofs slowest = {
	.bytes_per_second = { [ROOF_L2] = 10e9, [ROOF_L3] = 5e9, [ROOF_DRAM] = 2e9 },
};

struct pieces {
	struct work *items; /* the whole program first */
	size_t count;
};

static struct pieces list_pieces(const struct counts *counts)
{
	struct pieces pieces = { 0 };

	*ARRAY_APPEND(pieces.items, pieces.count) = work_of_program(counts);
	for (size_t i = 0; i < counts->region_count; i++)
		*ARRAY_APPEND(pieces.items, pieces.count) =
			work_of_region(counts, &counts->regions[i]);
	for (size_t i = 0; i < counts->function_count; i++)
		*ARRAY_APPEND(pieces.items, pieces.count) =
			work_of_function(counts, &counts->functions[i]);
	return pieces;
}

static enum ceilings_part part_of_arithmetic(enum roof_precision precision, enum cpu_width width)
{
	return ceilings_arithmetic(precision == ROOF_FP64 ? PRECISION_FP64 : PRECISION_FP32, width);
}

/* The widest too, since the verdict says what the machine could do at that precision. */
static unsigned arithmetic_parts(const struct work *work, enum cpu_width widest)
{
	unsigned parts = 0;

	for (enum roof_precision precision = 0; precision < ROOF_PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			if (work->flops_by_kind[precision][width] > work->flops * LEAST_FLOPS_SHARE)
				parts |= 1U << part_of_arithmetic(precision, width) |
					 1U << part_of_arithmetic(precision, widest);
	return parts;
}

static unsigned level_parts(const struct work_placement *place, double seconds)
{
	unsigned parts = 0;

	for (enum roof level = ROOF_L2; level < ROOF_LEVEL_COUNT; level++)
		if (place->least_seconds[level] >
		    fmax(NEGLIGIBLE_SECONDS, seconds * LEAST_TIME_SHARE))
			parts |= 1U << (CEILINGS_L1 + level);
	return parts;
}

unsigned demand_parts(const struct counts *counts, enum cpu_width widest)
{
	struct pieces pieces = list_pieces(counts);
	const struct work *total = pieces.items;
	struct work_placement whole = work_place(total, &slowest);
	unsigned parts = 1U << CEILINGS_L1;

	for (const struct work *work = total; work < total + pieces.count; work++) {
		struct work_placement place = work_place(work, &slowest);
		double weight = fmax(work->seconds / total->seconds,
				     work->instructions / total->instructions);

		if (whole.has_arithmetic)
			weight = fmax(weight, work->flops / total->flops);
		if (weight < LISTED_WEIGHT)
			continue;
		if (place.has_arithmetic)
			parts |= arithmetic_parts(work, widest);
		parts |= level_parts(&place,
				     place.seconds > 0 ? place.seconds : weight * whole.seconds);
	}
	free(pieces.items);
	return parts;
}

static void weigh_doubt(const struct work *work, const struct work_placement *place,
			struct demand_doubts *doubts)
{
	enum ceilings_part part = place->bound == ROOF_COMPUTE ?
					  part_of_arithmetic(place->precision, place->width) :
					  CEILINGS_L1 + place->bound;
	double noise = SPREADS_OF_NOISE * fmax(work->seconds_spread, 0);
	bool beats = place->share > BEATING_SHARE + noise &&
		     place->seconds >= WORK_SHORTEST_CLEAR_SECONDS;
	bool is_unsure = place->is_disturbed && place->share >= WORK_HELD_SHARE;

	doubts->beaten |= beats << part;
	doubts->disturbed |= is_unsure << part;
	if (beats || is_unsure)
		doubts->shares[part] = fmax(doubts->shares[part], place->share);
}

struct demand_doubts demand_doubts(const struct counts *counts, const struct roofs *roofs)
{
	struct pieces pieces = list_pieces(counts);
	double seconds = work_place(pieces.items, roofs).seconds;
	struct demand_doubts doubts = { 0 };

	for (const struct work *work = pieces.items; work < pieces.items + pieces.count; work++) {
		struct work_placement place = work_place(work, roofs);

		if (place.bound != ROOF_NONE && place.seconds >= seconds * WORK_HOT_WEIGHT)
			weigh_doubt(work, &place, &doubts);
	}
	free(pieces.items);
	return doubts;
}

unsigned demand_disturbed_parts(const struct roofs *roofs)
{
	unsigned parts = 0;

	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++)
		parts |= roofs->is_disturbed[level] << (CEILINGS_L1 + level);
	for (enum roof_precision precision = 0; precision < ROOF_PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			parts |= roofs->rates[precision][width].is_disturbed
				 << part_of_arithmetic(precision, width);
	return parts;
}

/* "117% of the DRAM limit and 104% of the fp64 512-bit limit" */
static char *describe_shares(const struct demand_doubts *doubts, unsigned parts)
{
	char *text = NULL;

	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++) {
		unsigned kind = part - CEILINGS_ARITHMETIC;

		if (!(parts >> part & 1))
			continue;
		text_append(&text, "%s%s of the ", text ? " and " : "",
			    words_percent(doubts->shares[part]).text);
		if (part < CEILINGS_ARITHMETIC)
			text_append(&text, "%s limit", roof_name(ROOF_L1 + part));
		else
			text_append(&text, "%s %s limit", precision_name(kind / CPU_WIDTH_COUNT),
				    roof_width_words(kind % CPU_WIDTH_COUNT));
	}
	return text;
}

static const char *explain_beating(unsigned parts, const struct roofs *roofs, bool is_remeasured)
{
	if (parts & CEILINGS_SHARED && roofs->sharing_ranks > 1)
		return "A rank gets more than its even share while the others leave memory alone";
	if (!is_remeasured)
		return "That limit may be too low: run with --fresh, and no --limits-from, to "
		       "measure it";
	return "Measuring it again did not close the gap, so either the machine gave the program "
	       "more than it gave the benchmark, or the traffic or the time is misjudged";
}

void demand_warn(const struct counts *counts, const struct roofs *roofs, bool is_remeasured,
		 struct document *document)
{
	struct demand_doubts doubts = demand_doubts(counts, roofs);
	char *beaten = describe_shares(&doubts, doubts.beaten);
	char *disturbed = describe_shares(&doubts, doubts.disturbed);

	if (beaten)
		document_add_remark(document, FINDING_WARNING, "ceiling-beaten",
				    "The program reaches %s. %s.", beaten,
				    explain_beating(doubts.beaten, roofs, is_remeasured));
	if (disturbed)
		document_add_remark(document, FINDING_WARNING, "disturbed",
				    "The program reaches %s, which other work may have held down. "
				    "It may have more room than that: run with --fresh when the "
				    "machine is quiet.",
				    disturbed);
	if (!(roofs->bytes_per_second[ROOF_DRAM] > 0) &&
	    demand_parts(counts, CPU_WIDTH_SCALAR) >> CEILINGS_DRAM & 1)
		document_add_remark(
			document, FINDING_WARNING, "no-dram-ceiling",
			"DRAM bandwidth could not be measured, so code that waits for it "
			"is judged against another limit.");
	free(disturbed);
	free(beaten);
}
