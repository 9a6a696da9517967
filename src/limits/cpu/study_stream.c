/* STREAM's four kernels under the rules in the header of its stream.c, version 5.10. The code is
 * not STREAM's, so by the same rules the figures must be labelled: they are "STREAM-style". */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define ARRAYS 3
#define CACHE_FACTOR 4
#define LEAST_ELEMENTS 1e6
#define PASSES 10
#define LEAST_TICKS 20
#define PATIENCE_SECONDS 0.2

static const enum stream_kernel_id kernels[] = { STREAM_COPY, STREAM_SCALE, STREAM_ADD,
						 STREAM_TRIAD };

static const struct column pass_columns[] = {
	ROWS_VALUE("best_seconds", "best pass", UNIT_SECONDS, .better = BETTER_LOWER,
		   .detail = true),
	ROWS_VALUE("mean_seconds", "mean pass", UNIT_SECONDS, .better = BETTER_LOWER,
		   .detail = true),
	ROWS_VALUE("worst_seconds", "worst pass", UNIT_SECONDS, .detail = true),
};

struct run {
	struct workload workload;
	struct race races[ARRAY_LENGTH(kernels)];
	double seconds[ARRAY_LENGTH(kernels)][PASSES];
};

/* The last-level caches, which is what the rule names. */
static uint64_t least_array_bytes(const struct team *team, enum precision precision)
{
	uint64_t cache = 0;

	for (unsigned level = TOPOLOGY_CACHE_LEVELS; level && !cache; level--)
		cache = team_cache_bytes(team, level);
	return (uint64_t)fmax(CACHE_FACTOR * (double)cache,
			      LEAST_ELEMENTS * precision_bytes(precision));
}

static uint64_t choose_size(const struct study_request *request, const struct team *team)
{
	uint64_t granules = team->size * STREAM_GRANULE_BYTES;
	uint64_t by_rule = ARRAYS * (least_array_bytes(team, study_precision(request)) + granules);
	double wanted = fmax((double)by_rule, (double)workload_size_for(team, WORKLOAD_DRAM));

	if (request->size_bytes)
		return request->size_bytes;
	return (uint64_t)fmax(fmin(wanted, (double)arena_budget_bytes(team)),
			      (double)(ARRAYS * granules));
}

/* The kernels take turns, as in STREAM, and the first pass of each is dropped. */
static void run_passes(struct run *run)
{
	struct team *team = run->workload.team;
	struct race_passes passes[ARRAY_LENGTH(kernels)];
	struct trial trials[ARRAY_LENGTH(kernels)];

	for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++) {
		passes[k] = (struct race_passes){ &run->workload, &run->races[k].winner->variant };
		trials[k] = race_trial(&passes[k]);
		trials[k].contended = true;
		trials[k].warms_up = false;
		trials[k].repeats = 1;
	}
	for (size_t pass = 0; pass < PASSES; pass++) {
		progress_step(pass, PASSES, "STREAM passes");
		for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++)
			run->seconds[k][pass] = trial_sample(team, &trials[k], 0);
	}
	for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++) {
		struct trial_result *result = &run->races[k].winner->pass;

		*result = trial_result(team, &trials[k]);
		result->disturbed = result->spoiled;
		result->spread = statistics_spread(run->seconds[k] + 1, PASSES - 1);
		result->seconds = statistics_quantile(run->seconds[k] + 1, PASSES - 1, 0);
		result->cycles = result->seconds * result->hertz;
		trial_release(&trials[k]);
	}
}

static void add_rows(struct run *run, struct document *document)
{
	struct table *table = rows_bandwidth_table(document);
	char *rates = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(pass_columns); i++)
		table_add_column(table, &pass_columns[i]);
	for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++) {
		const struct race *race = &run->races[k];
		struct row *row =
			rows_add_bandwidth(document, run->workload.team, race, race->winner);
		double *kept = run->seconds[k] + 1, total = 0;

		for (size_t pass = 0; pass < PASSES - 1; pass++)
			total += kept[pass];
		row_set_real(row, "best_seconds", race->winner->pass.seconds);
		row_set_real(row, "mean_seconds", total / (PASSES - 1));
		row_set_real(row, "worst_seconds", statistics_quantile(kept, PASSES - 1, 1));
		text_append(
			&rates, "%s%s %s", k ? ", " : "", row_text(row, "kernel"),
			unit_format(row_real(row, "bytes_per_second"), UNIT_BYTES_PER_SECOND).text);
	}
	table_set_caption(table, "The best of %d passes after a first, over arrays of %s each.",
			  PASSES - 1,
			  unit_format((double)run->workload.array_bytes, UNIT_CAPACITY).text);
	document_add_summary(document, "STREAM-style on %s: %s.",
			     study_threads_text(run->workload.team->size).text, rates);
	document_add_chart(document, &(struct chart){ .kind = CHART_BARS,
						      .title = "STREAM-style bandwidth",
						      .table = "bandwidth",
						      .y = "bytes_per_second",
						      .series = "kernel",
						      .filter_column = "device",
						      .filter_value = "cpu" });
	if (rows_any_disturbed(table))
		rows_warn_disturbed(document);
	free(rates);
}

static void judge_rules(const struct run *run, bool size_was_given, struct document *document)
{
	uint64_t least = least_array_bytes(run->workload.team, run->workload.precision);
	bool large_enough = run->workload.array_bytes >= least, long_enough = true;

	for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++)
		long_enough &= run->races[k].winner->pass.seconds * core_clock_ticks_per_second() >=
			       LEAST_TICKS;
	if (!large_enough)
		document_add_remark(
			document, FINDING_WARNING, "stream-arrays-small",
			"STREAM's rule is not met: each array should hold %s (four times the "
			"last-level cache, and a million elements), but %s allows only %s.",
			unit_format((double)least, UNIT_CAPACITY).text,
			size_was_given ? "--size" : "the memory that can be spared",
			unit_format((double)run->workload.array_bytes, UNIT_CAPACITY).text);
	if (!long_enough)
		document_add_remark(document, FINDING_WARNING, "stream-passes-short",
				    "STREAM's rule is not met: a pass took under %d timer ticks.",
				    LEAST_TICKS);
	document_set_condition_bool(document, "stream_rules_met", large_enough && long_enough);
	document_add_summary(document, large_enough && long_enough ?
					       "STREAM's rules on size and timing are met, and the "
					       "results were checked." :
					       "These figures break STREAM's rules: see below.");
}

static int run_stream(const struct study_request *request, const struct arena *arena,
		      struct document *document, struct error *err)
{
	struct run run = { 0 };
	int rc = 0;

	workload_lay_out(&run.workload, arena, ARRAYS, study_precision(request), 0);
	workload_fill(&run.workload);
	for (size_t k = 0; rc == 0 && k < ARRAY_LENGTH(kernels); k++) {
		const struct race_rules rules = study_rules(request, &stream_kernels[kernels[k]]);

		progress_step(k, ARRAY_LENGTH(kernels), "racing %s", rules.kernel->name);
		rc = race_run(&rules, &run.workload, PATIENCE_SECONDS, &run.races[k], err);
		if (rc == 0)
			rc = workload_check(&run.workload, &run.races[k].winner->variant, err);
	}
	if (rc == 0) {
		run_passes(&run);
		add_rows(&run, document);
		judge_rules(&run, request->size_bytes, document);
		rows_describe_pages(document);
	}
	progress_clear();
	for (size_t k = 0; k < ARRAY_LENGTH(kernels); k++)
		race_release(&run.races[k]);
	workload_release(&run.workload);
	return rc;
}

int study_stream(const struct study_request *request, struct document *document, struct error *err)
{
	struct arena arena = { 0 };
	struct team *team;
	int rc = study_start_team(request, 0, document, &team, err);

	if (rc == 0)
		rc = workload_check_size(choose_size(request, team), team->size, ARRAYS, err);
	if (rc == 0)
		rc = arena_map(team, choose_size(request, team), &arena, err);
	if (rc == 0)
		rc = run_stream(request, &arena, document, err);
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}
