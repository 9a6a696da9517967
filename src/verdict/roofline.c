#include "verdict/roofline.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "verdict/advice.h"
#include "verdict/ceilings.h"
#include "verdict/roofline_table.h"

/* A function with this share of the run gets a row, and with the second a sentence. */
#define LISTED_WEIGHT 0.01
#define HOT_WEIGHT 0.05
#define MOST_SENTENCES 6

/* What would help a function with this share would help the program. */
#define SOLE_WEIGHT 0.8

/* A program is mixed if two limits each hold this share of the time in its functions. */
#define MIXED_WEIGHT 0.15

/* Time outside the program's own code is mentioned from this share on. */
#define NOTABLE_TIME_SHARE 0.1

/* In a shorter run, starting the process and the sampler's period blur every rate. */
#define SHORTEST_CLEAR_SECONDS 0.1

struct part {
	struct work work;
	struct work_placement place;
	double weight; /* its share of the time, or with no profile of the work */
	size_t position;
};

struct judgement {
	const struct counts *counts;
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

static void collect_functions(struct judgement *j)
{
	bool sampled = j->counts->is_sampled;

	for (size_t i = 0; i < j->counts->function_count; i++) {
		struct part part = { .work = work_of_function(j->counts, &j->counts->functions[i]),
				     .position = i };

		part.place = work_place(&part.work, j->roofs);
		part.weight = weigh(&part, &j->total, sampled);
		j->weights[part.place.bound] += part.weight;
		j->least_seconds += least_seconds(&part);
		if (part.weight >= LISTED_WEIGHT ||
		    (j->total.place.has_arithmetic &&
		     part.work.flops >= j->total.work.flops * LISTED_WEIGHT))
			*ARRAY_APPEND(j->functions, j->function_count) = part;
	}
	if (j->functions)
		qsort(j->functions, j->function_count, sizeof(*j->functions), by_weight);
	j->total.work.is_diluted =
		sampled && !(j->functions && j->functions->weight >= SOLE_WEIGHT);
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

static void append_time_outside(char **sentence, const struct judgement *j)
{
	const struct counts_time *time = &j->counts->time;
	double kernel = (time->fault_seconds + time->system_seconds) / j->total.work.seconds;
	double off_cpu = (time->asleep_seconds + time->queued_seconds) / j->total.work.seconds;

	if (kernel >= NOTABLE_TIME_SHARE)
		text_append(sentence,
			    "; %s of the time is in the kernel, whose work is not counted",
			    advice_percent(kernel).text);
	if (off_cpu >= NOTABLE_TIME_SHARE)
		text_append(sentence,
			    "; for %s of the time no thread ran (waiting, or a busy machine)",
			    advice_percent(off_cpu).text);
}

static bool holds_much(const struct judgement *j, enum roof roof)
{
	double all = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(j->weights); i++)
		all += j->weights[i];
	return j->weights[roof] >= fmax(all * MIXED_WEIGHT, HOT_WEIGHT);
}

/* Whether its functions meet different limits, so that no one ceiling or remedy suits it. */
static bool is_mixed(const struct judgement *j)
{
	size_t limits = 0;

	for (enum roof roof = 0; roof < ROOF_NONE; roof++)
		limits += holds_much(j, roof);
	return limits > 1;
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
	enum roof first = j->total.place.nearest;
	bool is_timed = j->counts->is_sampled;

	text_append(sentence, "; its functions meet different limits (%s", roof_name(first));
	if (is_timed)
		text_append(sentence, " for %s of the time",
			    advice_percent(j->weights[first]).text);
	for (enum roof roof = 0; roof < ROOF_NONE; roof++)
		if (roof != first && holds_much(j, roof))
			text_append(sentence, ", %s%s%s", roof_name(roof), is_timed ? " for " : "",
				    is_timed ? advice_percent(j->weights[roof]).text : "");
	text_append(sentence, "), and at those limits it would take %s",
		    unit_format(j->least_seconds, UNIT_SECONDS).text);
}

static char *advise_program(const struct judgement *j)
{
	char *remedy = advice_remedy(&j->total.work, &j->total.place, j->roofs);
	char *name;

	if (remedy || !j->total.work.is_diluted || !j->functions ||
	    j->functions->weight < HOT_WEIGHT)
		return remedy;
	name = work_name(&j->functions->work);
	remedy = text_format("start with %s", name);
	free(name);
	return remedy;
}

static void add_program_sentence(const struct judgement *j, const struct roofline_run *run)
{
	const struct part *total = &j->total;
	char *bound = advice_bound(&total->work, &total->place, j->roofs);
	char *remedy = advise_program(j);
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
	else
		text_append(&sentence, "; %s%s%s", bound, remedy ? "; " : "", remedy ? remedy : "");
	append_time_outside(&sentence, j);
	document_add_summary(j->document, "%s.", sentence);
	free(sentence);
	free(remedy);
	free(bound);
}

static void add_part_sentence(const struct judgement *j, const struct part *part)
{
	const struct work *work = &part->work;
	char *name = work_name(work);
	char *bound = advice_bound(work, &part->place, j->roofs);
	char *remedy = advice_remedy(work, &part->place, j->roofs);

	if (work->seconds > 0)
		text_append(&name, " (%s of the time)", advice_percent(part->weight).text);
	document_add_summary(j->document, "%s: %s%s%s.", name, bound, remedy ? "; " : "",
			     remedy ? remedy : "");
	free(remedy);
	free(bound);
	free(name);
}

static void add_compute_ceilings(const struct judgement *j, const struct part *part)
{
	const struct ceilings_scope scope = { "cpu", j->roofs->threads };
	double best = roofs_best_rate(j->roofs, part->place.precision);
	char *name = text_format("%s best", roof_precision_name(part->place.precision));

	ceilings_add(j->document, &scope, name, ROOF_COMPUTE, best);
	free(name);
	if (part->place.nearest != ROOF_COMPUTE || part->place.compute_ceiling > 0.95 * best)
		return;
	name = advice_arithmetic(&part->work, &part->place);
	ceilings_add(j->document, &scope, name, ROOF_COMPUTE, part->place.compute_ceiling);
	free(name);
}

/* In a run too short to sample, the arithmetic decides. */
static bool is_hot(const struct judgement *j, const struct part *parts, size_t index)
{
	const struct part *part = &parts[index];

	if (parts->weight == 0)
		return part->place.has_arithmetic &&
		       part->work.flops >= j->total.work.flops * HOT_WEIGHT;
	return part->weight >= HOT_WEIGHT &&
	       (part->work.seconds > 0 ||
		(part->place.bound != ROOF_NONE && j->total.place.bound != ROOF_NONE));
}

static void add_parts(const struct judgement *j, const struct part *parts, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		roofline_table_add(roofline_table(j->document), &parts[i].work, &parts[i].place,
				   j->roofs, j->total.work.seconds);
		if (!is_hot(j, parts, i) || i >= MOST_SENTENCES)
			continue;
		add_part_sentence(j, &parts[i]);
		if (parts[i].place.has_arithmetic)
			add_compute_ceilings(j, &parts[i]);
	}
}

static void add_findings(const struct judgement *j)
{
	const char *runtimes = j->counts->device_runtimes;

	if (runtimes)
		document_add_remark(
			j->document, FINDING_WARNING, "device-work-not-counted",
			"The program loaded %s. Work that it ran on a GPU or another "
			"device is not counted: these figures are the CPU's part alone.",
			runtimes);
	if (j->total.work.seconds < SHORTEST_CLEAR_SECONDS)
		document_add_remark(j->document, FINDING_NOTE, "short-run",
				    "The program ran for only %s. Its counts are exact, but its "
				    "rates need a longer run.",
				    unit_format(j->total.work.seconds, UNIT_SECONDS).text);
	if (!(j->roofs->bytes_per_second[ROOF_DRAM] > 0))
		document_add_remark(
			j->document, FINDING_WARNING, "no-dram-ceiling",
			"DRAM bandwidth could not be measured, so code that waits for it "
			"is judged against another limit.");
}

void roofline_judge(const struct counts *counts, const struct roofs *roofs,
		    const struct roofline_run *run, struct document *document)
{
	const struct ceilings_scope scope = { "cpu", roofs->threads };
	struct judgement j = { .counts = counts, .roofs = roofs, .document = document };

	j.total.work = work_of_program(counts);
	j.total.place = work_place(&j.total.work, roofs);
	collect_functions(&j);
	collect_regions(&j);
	if (is_mixed(&j))
		place_mixed(&j);
	add_program_sentence(&j, run);
	roofline_table_add(roofline_table(document), &j.total.work, &j.total.place, roofs,
			   j.total.work.seconds);
	if (is_mixed(&j))
		row_set_text(
			roofline_table(document)->rows[0], "advice",
			"its functions meet different limits; the share is of all of them in turn");
	/* Many regions must not push the functions out of the summary. */
	add_parts(&j, j.regions, 0, MIN(j.region_count, MOST_SENTENCES));
	add_parts(&j, j.functions, 0, j.function_count);
	add_parts(&j, j.regions, MOST_SENTENCES, j.region_count);
	if (!is_mixed(&j) || !document_table(document, "ceilings"))
		add_compute_ceilings(&j, &j.total);
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++)
		ceilings_add(document, &scope, roof_name(level), level,
			     roofs->bytes_per_second[level]);
	ceilings_add_chart(document, &scope, true);
	/* With no arithmetic there is no point to draw. */
	document->charts[document->chart_count - 1].detail = !j.total.place.has_arithmetic;
	roofline_table_feature(roofline_table(document), j.total.place.has_arithmetic);
	document_table(document, "ceilings")->detail = true;
	add_findings(&j);
	free(j.functions);
	free(j.regions);
}
