#include "assay/compare.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "assay/repeat.h"
#include "base/clock.h"
#include "base/statistics.h"
#include "base/text.h"
#include "result/completeness.h"
#include "result/metrics.h"
#include "usage/gpu/capture.h"
#include "usage/run.h"
#include "verdict/diff/speedup.h"

/* An interval is tight if it is within the first; or if the change is plain, within both others.
 * Stopping as soon as it excludes "no change" would find changes that are not there. */
#define TIGHT_MARGIN 0.015
#define TIGHT_SHARE_OF_CHANGE 0.4
#define WIDEST_TIGHT_MARGIN 0.05

/* Fewer can agree closely by chance. */
#define PAIRS_BEFORE_TIGHT 10

/* A first run that is this much slower than the rest has more than cold caches against it. */
#define SLOW_FIRST_FACTOR 3
#define SLOW_FIRST_SECONDS 0.5

enum { BEFORE, AFTER, SIDES };

static const char *const side_names[SIDES] = { "before", "after" };

struct side {
	const struct process_spec *program;
	struct process_end first;
	struct repeats times;
	struct document *result;
};

struct comparison {
	const struct compare_request *request;
	struct side sides[SIDES];
	struct rerun_inputs inputs;
	struct document *document;
	struct process_end *end;
};

static int run_once(struct comparison *c, struct side *side, bool is_first, struct error *err)
{
	const struct process_spec program =
		is_first ? *side->program : repeat_silence(side->program);
	int rc = run_program(&program, &(struct run_observers){ 0 }, c->end, err);

	if (rc < 0)
		return rc;
	if (is_first)
		side->first = *c->end;
	else
		repeat_record(&side->times, c->end, NAN);
	return repeat_check_run(&program, &c->inputs, &side->first, c->end, err);
}

/* These runs show the programs' output, and warm the caches of their files. */
static int run_first(struct comparison *c, struct error *err)
{
	int rc = run_once(c, &c->sides[BEFORE], true, err);
	int before = c->sides[BEFORE].first.status;

	if (rc == 0)
		rc = run_once(c, &c->sides[AFTER], true, err);
	if (rc == 0 && c->end->status != before) {
		rc = error_set(err, ECANCELED,
			       "the first program ended with status %d and the second with %d, so "
			       "their times can't be compared",
			       before, c->end->status);
		c->end->status = c->end->status ?: before;
	}
	if (rc == 0 && before)
		document_add_remark(c->document, FINDING_WARNING, "programs-failed",
				    "Both programs ended with status %d, so they may not have done "
				    "their work.",
				    before);
	return rc;
}

static struct estimate estimate_of(const struct comparison *c)
{
	return diff_speedup_of_pairs(&c->sides[BEFORE].times, &c->sides[AFTER].times);
}

static bool is_tight(const struct comparison *c)
{
	struct estimate estimate = estimate_of(c);

	return estimate_margin(estimate) <=
	       fmax(TIGHT_MARGIN,
		    fmin(TIGHT_SHARE_OF_CHANGE * fabs(estimate.value), WIDEST_TIGHT_MARGIN));
}

/* A pair is not begun if it would end past the limit. */
static bool needs_more(const struct comparison *c, size_t pairs, double seconds)
{
	double limit_seconds = c->request->limit_seconds ?: COMPARE_USUAL_SECONDS;

	if (pairs < (c->request->limit_seconds ? 1 : COMPARE_FEWEST_PAIRS))
		return true;
	return pairs < REPEAT_MOST_RUNS && seconds + seconds / (double)pairs <= limit_seconds &&
	       (pairs < PAIRS_BEFORE_TIGHT || !is_tight(c));
}

/* Each two pairs run as ABBA or as BAAB, by chance. A fixed order would favour one program on a
 * machine that drifts, that has a neighbour with a rhythm, or that takes its CPUs in turn. */
static int run_pairs(struct comparison *c, struct error *err)
{
	double started = clock_seconds();
	uint64_t chance = (uint64_t)(started * 1e9);
	size_t leader = BEFORE;
	int rc = 0;

	for (size_t pairs = 0; rc == 0 && needs_more(c, pairs, clock_seconds() - started);
	     pairs++) {
		leader = pairs % 2 ? !leader : statistics_random(&chance) % SIDES;
		rc = run_once(c, &c->sides[leader], false, err);
		if (rc == 0)
			rc = run_once(c, &c->sides[!leader], false, err);
	}
	return rc;
}

static struct document *new_result(const struct comparison *c)
{
	struct document *result = document_new(NULL);

	json_object_update(json_object_get(result->run, "conditions"),
			   json_object_get(c->document->run, "conditions"));
	return result;
}

static struct document *describe_times(const struct comparison *c, const struct side *side)
{
	static const struct metric metric = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metrics_scope total = { .region = METRICS_TOTAL };
	struct document *timed = new_result(c);
	struct row *row = metrics_add(metrics_table(timed), &total, &metric, SOURCE_TIMED);

	row_set_real(row, "value", repeats_median(&side->times).seconds);
	document_set_condition_int(timed, "exit_status", side->first.status);
	return timed;
}

static void pass_on(struct comparison *c, size_t which, const struct finding *finding)
{
	struct finding copy = *finding;

	copy.subject = side_names[which];
	document_add_finding(c->document, &copy);
}

static void pass_on_warnings(struct comparison *c, size_t which, const struct document *result)
{
	for (size_t i = 0; i < result->finding_count; i++)
		if (&result->findings[i] == completeness_gap(result) ||
		    text_matches_any("runs-differ device-work-not-counted", result->findings[i].id,
				     0))
			pass_on(c, which, &result->findings[i]);
}

/* The times are worth having even if the counts can't be had. */
static void count_side(struct comparison *c, size_t which)
{
	struct side *side = &c->sides[which];
	const struct process_spec silent = repeat_silence(side->program);
	struct report_request request = c->request->report;
	struct document *result = new_result(c);
	struct error err = { "it was interrupted" };
	int rc;

	request.program = &silent;
	request.gpu_budget_seconds = GPU_DEFAULT_BUDGET_SECONDS;
	/* Watching only the GPU leaves the host native, with times of its own. */
	request.saved_time = request.devices.kind == DEVICE_GPU ? NULL : side->result;
	rc = c->end->interrupted ? -ECANCELED : report_make(&request, result, c->end, &err);
	rerun_inputs_rewind(&c->inputs);
	if (rc < 0 || c->end->interrupted) {
		document_add_remark(c->document, FINDING_WARNING, "not-explained",
				    "%s was not counted, so the change is not explained: %s.",
				    side->program->argv[0], err.message);
		document_free(result);
		return;
	}
	pass_on_warnings(c, which, result);
	document_free(side->result);
	side->result = result;
}

static void warn_of_doubts(struct comparison *c)
{
	for (const struct side *side = c->sides; side < c->sides + SIDES; side++) {
		double usual = repeats_median(&side->times).seconds;

		if (side->first.seconds > SLOW_FIRST_FACTOR * usual + SLOW_FIRST_SECONDS)
			document_add_remark(
				c->document, FINDING_WARNING, "first-run-slower",
				"The first run of %s took %s, and the timed ones %s. If it keeps "
				"results from one run to the next, they did not do its work.",
				side->program->argv[0],
				unit_format(side->first.seconds, UNIT_SECONDS).text,
				unit_format(usual, UNIT_SECONDS).text);
	}
	if (!is_tight(c) && fabs(estimate_of(c).value) < estimate_margin(estimate_of(c)))
		document_add_remark(
			c->document, FINDING_NOTE, "interval-wide",
			"The runs ended before the interval was tight. A quieter machine "
			"or a longer --time-limit would narrow it.");
}

static int explain(struct comparison *c, struct error *err)
{
	const struct diff_options options = { .tolerance = c->request->tolerance,
					      .paired_before = &c->sides[BEFORE].times,
					      .paired_after = &c->sides[AFTER].times };
	int rc;

	warn_of_doubts(c);
	for (size_t i = 0; i < SIDES; i++) {
		c->sides[i].result = describe_times(c, &c->sides[i]);
		if (!c->request->only_times)
			count_side(c, i);
	}
	rc = diff_compare(c->sides[BEFORE].result, c->sides[AFTER].result, &options, c->document,
			  err);
	for (size_t i = 0; i < SIDES; i++)
		repeats_tabulate(&c->sides[i].times, side_names[i], c->document);
	return rc;
}

int compare_programs(const struct compare_request *request, struct document *document,
		     struct process_end *end, struct error *err)
{
	struct comparison c = {
		.request = request,
		.sides = { { .program = &request->programs[BEFORE] },
			   { .program = &request->programs[AFTER] } },
		.document = document,
		.end = end,
	};
	int rc;

	rerun_inputs_open(&c.inputs);
	rc = run_first(&c, err);
	if (rc == 0)
		rc = run_pairs(&c, err);
	if (rc == 0)
		rc = explain(&c, err);
	rerun_inputs_close(&c.inputs);
	for (size_t i = 0; i < SIDES; i++) {
		document_free(c.sides[i].result);
		free(c.sides[i].times.runs);
	}
	return rc;
}
