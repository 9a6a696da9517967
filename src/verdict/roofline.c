#include "verdict/roofline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/profile/profile.h"
#include "verdict/advice.h"
#include "verdict/ceilings.h"
#include "verdict/roofline_table.h"
#include "verdict/words.h"

/* A function with this share of the run gets a row. */
#define LISTED_WEIGHT 0.01
#define MOST_CEILINGS 6
#define FIRST_REGIONS 3
#define NOTABLE_FAULT_SHARE 0.1

/* A program is mixed if two limits each hold this share of the time in its functions. */
#define MIXED_WEIGHT 0.15

struct part {
	const struct counts_function *function; /* NULL for the program and for regions */
	struct work work;
	struct work_placement place;
	double weight; /* its share of the time, or with no profile of the work */
	size_t position;
};

struct judgement {
	const struct counts *counts;
	struct explanation *explanation;
	const struct roofs *roofs;
	struct document *document;
	struct part total;
	struct part *functions; /* weightiest first */
	size_t function_count;
	struct part *regions;
	size_t region_count;

	/* Over all functions: the weight of those that meet each limit, and their least times. */
	double weights[ROOF_NONE + 1];
	double least_seconds;
};

static double least_seconds(const struct part *part)
{
	return part->place.nearest == ROOF_NONE ? 0 :
						  part->place.least_seconds[part->place.nearest];
}

static int by_weight(const void *left, const void *right)
{
	const struct part *a = left;
	const struct part *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	if (a->work.flops != b->work.flops && !a->work.region)
		return a->work.flops > b->work.flops ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static double weigh(const struct part *part, const struct part *total, bool has_samples)
{
	if (has_samples)
		return fmax(part->work.seconds / total->work.seconds, 0);
	return fmax(fmax(part->work.instructions / total->work.instructions,
			 least_seconds(part) / least_seconds(total)),
		    0);
}

static bool is_too_brief(const struct judgement *j)
{
	return j->total.work.seconds < PROFILE_LEAST_SECONDS;
}

/* A function's causes include its page faults, but its time and its rates don't. 0 if they are too
 * few to mention. */
static double fault_share(const struct judgement *j, const struct part *part)
{
	double seconds =
		part->function && !is_too_brief(j) ? part->function->time.fault_seconds : 0;
	double unqueued_seconds = j->total.work.seconds - j->counts->time.queued_seconds;

	return seconds > NOTABLE_FAULT_SHARE * unqueued_seconds ? seconds / j->total.work.seconds :
								  0;
}

static void collect_functions(struct judgement *j)
{
	bool sampled = j->counts->is_sampled;

	for (size_t i = 0; i < j->counts->function_count; i++) {
		struct part part = { .function = &j->counts->functions[i],
				     .work = work_of_function(j->counts, &j->counts->functions[i]),
				     .position = i };

		part.place = work_place(&part.work, j->roofs);
		part.weight = weigh(&part, &j->total, sampled);
		j->weights[part.place.bound] += part.weight;
		j->least_seconds += least_seconds(&part);
		part.weight += fault_share(j, &part);
		if (part.weight >= LISTED_WEIGHT ||
		    (j->total.place.has_arithmetic &&
		     part.work.flops >= j->total.work.flops * LISTED_WEIGHT))
			*ARRAY_APPEND(j->functions, j->function_count) = part;
	}
	if (j->functions)
		qsort(j->functions, j->function_count, sizeof(*j->functions), by_weight);
}

static void collect_regions(struct judgement *j)
{
	for (size_t i = 0; i < j->counts->region_count; i++) {
		struct part part = { .work = work_of_region(j->counts, &j->counts->regions[i]),
				     .position = i };

		part.place = work_place(&part.work, j->roofs);
		part.weight = weigh(&part, &j->total, part.work.seconds > 0);
		*ARRAY_APPEND(j->regions, j->region_count) = part;
	}
	if (j->regions)
		qsort(j->regions, j->region_count, sizeof(*j->regions), by_weight);
}

static bool holds_much(const struct judgement *j, enum roof roof)
{
	double all = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(j->weights); i++)
		all += j->weights[i];
	return j->weights[roof] >= fmax(all * MIXED_WEIGHT, WORK_HOT_WEIGHT);
}

/* Whether its functions meet different limits, so that no one ceiling or remedy suits it. */
static bool is_mixed(const struct judgement *j)
{
	size_t limits = 0;

	for (enum roof roof = 0; roof < ROOF_NONE; roof++)
		limits += holds_much(j, roof);
	return limits > 1 && !work_is_mostly_idle(&j->total.work);
}

/* Its functions take turns, so their least times add up: more than any one ceiling implies. */
static void place_mixed(struct judgement *j)
{
	struct work_placement *place = &j->total.place;

	for (enum roof roof = 0; roof < ROOF_NONE; roof++)
		if (place->nearest == ROOF_NONE || j->weights[roof] > j->weights[place->nearest])
			place->nearest = roof;
	place->bound = place->nearest;
	place->least_seconds[place->nearest] = j->least_seconds;
	place->share = j->least_seconds / place->seconds;
}

static void append_mixed(char **sentence, const struct judgement *j)
{
	text_append(sentence, "; with each function at its own limit, it would take %s",
		    unit_format(j->least_seconds, UNIT_SECONDS).text);
}

static void append_bound(char **sentence, const struct judgement *j)
{
	const struct part *total = &j->total;
	char *bound = advice_bound(&total->work, &total->place, j->roofs);
	char *remarks = advice_remarks(&total->work, &total->place, j->roofs);

	text_append(sentence, "; %s%s%s", bound, remarks ? "; " : "", remarks ?: "");
	free(remarks);
	free(bound);
}

static void add_program_sentence(const struct judgement *j, const struct roofline_run *run)
{
	const struct part *total = &j->total;
	char *sentence = text_format("%s: ", run->name);

	if (total->place.has_arithmetic)
		text_append(&sentence, "%s", unit_format(total->work.flops, UNIT_FLOPS).text);
	else
		text_append(&sentence, "%s instructions",
			    unit_format(total->work.instructions, UNIT_COUNT).text);
	if (total->work.seconds > 0)
		text_append(&sentence, " in %s",
			    unit_format(total->work.seconds, UNIT_SECONDS).text);
	if (j->roofs->threads < run->usable_threads)
		text_append(&sentence, " on %u of %u CPUs", j->roofs->threads, run->usable_threads);
	else
		text_append(&sentence, " on %u CPU%s", j->roofs->threads,
			    j->roofs->threads == 1 ? "" : "s");
	if (is_mixed(j))
		append_mixed(&sentence, j);
	else if (!is_too_brief(j))
		append_bound(&sentence, j);
	document_add_summary(j->document, "%s.", sentence);
	free(sentence);
}

static void add_compute_ceilings(const struct judgement *j, const struct part *part)
{
	const struct work_placement *place = &part->place;
	char *name;

	ceilings_add_best(j->document, j->roofs, place->precision);
	if (place->nearest != ROOF_COMPUTE ||
	    place->compute_ceiling > 0.95 * roofs_best_rate(j->roofs, place->precision))
		return;
	name = advice_arithmetic(&part->work, place);
	ceilings_add_mix(j->document, j->roofs, name, place->precision, place->width,
			 place->compute_ceiling);
	free(name);
}

/* In a run too short to sample, the arithmetic decides. */
static bool is_hot(const struct judgement *j, const struct part *parts, size_t index)
{
	const struct part *part = &parts[index];

	if (parts->weight == 0)
		return part->place.has_arithmetic &&
		       part->work.flops >= j->total.work.flops * WORK_HOT_WEIGHT;
	return part->weight >= WORK_HOT_WEIGHT &&
	       (part->work.seconds > 0 ||
		(part->place.bound != ROOF_NONE && j->total.place.bound != ROOF_NONE));
}

static struct row *add_row(const struct judgement *j, const struct part *part)
{
	struct row *row = roofline_table_add(roofline_table(j->document), &part->work, &part->place,
					     j->roofs, j->total.work.seconds);
	double faults = fault_share(j, part);
	bool has_causes =
		!part->work.region && (part->work.seconds > 0 || faults) && !is_too_brief(j);
	const struct split_part *causes =
		has_causes ? explanation_part(j->explanation, part->function) : NULL;

	if (causes)
		roofline_table_explain(row, j->explanation, causes);
	if (faults)
		row_add_note(row, "time_share", "its page faults take another %s of the run",
			     words_percent(faults).text);
	return row;
}

static void add_parts(const struct judgement *j, const struct part *parts, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		add_row(j, &parts[i]);
		if (is_hot(j, parts, i) && i < MOST_CEILINGS && parts[i].place.has_arithmetic)
			add_compute_ceilings(j, &parts[i]);
	}
}

/* Code without arithmetic has no place on it. */
static void add_chart(const struct judgement *j)
{
	const struct table *table = roofline_table(j->document);
	bool has_points = false;

	for (size_t i = 0; i < table->row_count; i++)
		has_points |= row_has(table->rows[i], "flops_per_second");
	if (!has_points)
		return;
	ceilings_add_chart(j->document, &(struct roofs_scope){ "cpu", j->roofs->threads }, true);
	j->document->charts[j->document->chart_count - 1].detail = true;
}

static void add_findings(const struct judgement *j)
{
	advice_warn_of_devices(j->counts, j->document);
	if (j->total.work.seconds < WORK_SHORTEST_CLEAR_SECONDS)
		document_add_remark(
			j->document, FINDING_NOTE, "short-run",
			"The counts are exact, but %s is too short a run for good rates "
			"and causes.",
			unit_format(j->total.work.seconds, UNIT_SECONDS).text);
}

void roofline_judge(const struct explanation_input *input, const struct roofs *roofs,
		    const struct roofline_run *run, struct document *document)
{
	struct judgement j = { .counts = input->counts,
			       .explanation = explanation_new(input),
			       .roofs = roofs,
			       .document = document };
	size_t leading = 0;
	struct row *total;

	j.total.work = work_of_program(j.counts);
	j.total.place = work_place(&j.total.work, roofs);
	collect_functions(&j);
	collect_regions(&j);
	if (is_mixed(&j))
		place_mixed(&j);
	explanation_add_priorities(j.explanation, document);
	add_program_sentence(&j, run);
	explanation_add_overview(j.explanation, document);
	total = add_row(&j, &j.total);
	if (is_mixed(&j))
		row_add_note(total, "share_of_limit",
			     "of all its functions in turn, each against its own");
	/* Many regions must not push the functions out of the summary. */
	while (leading < MIN(j.region_count, FIRST_REGIONS) &&
	       j.regions[leading].weight >= WORK_HOT_WEIGHT)
		leading++;
	add_parts(&j, j.regions, 0, leading);
	add_parts(&j, j.functions, 0, j.function_count);
	add_parts(&j, j.regions, leading, j.region_count);
	if (!is_mixed(&j) || !document_table(document, "ceilings"))
		add_compute_ceilings(&j, &j.total);
	ceilings_add_levels(document, roofs);
	add_chart(&j);
	roofline_table_feature(roofline_table(document), j.total.place.has_arithmetic);
	document_table(document, "ceilings")->detail = true;
	explanation_tabulate(j.explanation, document);
	add_findings(&j);
	explanation_free(j.explanation);
	free(j.functions);
	free(j.regions);
}
