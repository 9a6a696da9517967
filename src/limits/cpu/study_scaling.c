/* Bandwidth against the number of threads, over one working set. */
#include <stdlib.h>

#include "base/progress.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define PATIENCE_SECONDS 0.5
#define SATURATED_SHARE 0.9

static const struct column speedup_column =
	ROWS_VALUE("speedup", NULL, UNIT_RATIO, .better = BETTER_HIGHER, .source = SOURCE_DERIVED,
		   .help = "Over one thread");

/* Every count up to 8, then four in each doubling. */
static size_t next_count(size_t threads, size_t most)
{
	size_t next = threads < 8 ? threads + 1 : study_next_size(threads, true);

	return next > most && threads < most ? most : next;
}

static int measure_point(const struct study_request *request, const struct cpu_list *cpus,
			 struct document *document, struct error *err)
{
	const struct race_rules rules = study_rules(request, request->kernel);
	struct arena arena = { 0 };
	const struct race_course course = { &arena, study_precision(request), request->size_bytes,
					    .patience_seconds = PATIENCE_SECONDS };
	struct race race = { 0 };
	struct team *team;
	int rc = team_start(request->topology, cpus, &team, err);

	if (rc == 0)
		rc = arena_map(team, course.size_bytes, &arena, err);
	if (rc == 0)
		rc = race_whole(&rules, &course, &race, err);
	if (rc == 0) {
		rows_add_bandwidth(document, team, &race, race.winner);
		rows_describe_pages(document);
	}
	race_release(&race);
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}

static void summarise(struct table *table, struct document *document)
{
	const char *const rate = "bytes_per_second";
	const struct row *first = table->rows[0], *best = first;
	size_t enough = 0;

	table_add_column(table, &speedup_column);
	for (size_t i = 0; i < table->row_count; i++) {
		struct row *row = table->rows[i];

		row_set_real(row, "speedup", row_real(row, rate) / row_real(first, rate));
		if (row_real(row, rate) > row_real(best, rate))
			best = row;
	}
	document_add_summary(document, "%s: %s on 1 thread, and at best %s on %s.",
			     row_text(first, "kernel"),
			     unit_format(row_real(first, rate), UNIT_BYTES_PER_SECOND).text,
			     unit_format(row_real(best, rate), UNIT_BYTES_PER_SECOND).text,
			     study_threads_text((size_t)row_int(best, "threads")).text);
	while (row_real(table->rows[enough], rate) < SATURATED_SHARE * row_real(best, rate))
		enough++;
	if (enough + 1 < table->row_count)
		document_add_summary(
			document, "It takes %s to reach %.0f%% of that.",
			study_threads_text((size_t)row_int(table->rows[enough], "threads")).text,
			100 * SATURATED_SHARE);
	document_add_chart(document, &(struct chart){ .kind = CHART_LINES,
						      .title = "Bandwidth against threads",
						      .table = "bandwidth",
						      .x = "threads",
						      .y = rate,
						      .series = "kernel",
						      .filter_column = "device",
						      .filter_value = "cpu" });
	if (rows_any_disturbed(table))
		rows_warn_disturbed(document);
}

int study_scaling(const struct study_request *request, struct document *document, struct error *err)
{
	struct study_request fixed = *request;
	struct cpu_list cpus;
	struct team *all;
	size_t most;
	int rc = study_start_team(request, 0, document, &all, err);

	if (rc < 0)
		return rc;
	fixed.size_bytes = study_size(request, all, document);
	most = all->size;
	team_stop(all);
	rc = workload_check_size(fixed.size_bytes, most, request->kernel->arrays, err);

	cpus = topology_place(request->topology, most);
	for (size_t threads = 1; rc == 0 && threads <= most; threads = next_count(threads, most)) {
		const struct cpu_list some = { request->cpus.count ? request->cpus.ids : cpus.ids,
					       threads };

		progress_step(threads - 1, most, "%s", study_threads_text(threads).text);
		rc = measure_point(&fixed, &some, document, err);
	}
	progress_clear();
	free(cpus.ids);
	if (rc == 0)
		summarise(rows_bandwidth_table(document), document);
	return rc;
}
