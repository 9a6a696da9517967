/* Bandwidth against working set. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define FIRST_BYTES 4096 /* of each array on each thread */
#define PATIENCE_SECONDS 0.15
#define RETRY_UNTIL_SECONDS 8

static const struct column cache_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("level"),
	{ .name = "working_set",
	  .heading = "size",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY,
	  .source = SOURCE_REPORTED,
	  .help = "Over all the caches of this level that the threads use" },
};

static void add_chart(const struct team *team, struct document *document)
{
	struct table *caches = document_add_table(document, "cache_sizes", "Caches in use",
						  cache_columns, ARRAY_LENGTH(cache_columns));

	caches->detail = true;
	for (unsigned level = 1; level <= TOPOLOGY_CACHE_LEVELS; level++) {
		struct row *row;

		if (!team_cache_bytes(team, level))
			continue;
		row = rows_add(caches);
		row_set_source(row, SOURCE_REPORTED);
		row_set_text(row, "level", workload_level_name(level));
		row_set_int(row, "working_set", (int64_t)team_cache_bytes(team, level));
	}
	document_add_chart(document, &(struct chart){ .kind = CHART_LINES,
						      .title = "Bandwidth against working set",
						      .table = "bandwidth",
						      .x = "working_set",
						      .y = "bytes_per_second",
						      .series = "kernel",
						      .label = "level",
						      .guides = "cache_sizes",
						      .filter_column = "device",
						      .filter_value = "cpu",
						      .x_logarithmic = true,
						      .y_logarithmic = true });
}

/* For each level, the point nearest to the size that isolates it. */
static void summarise(const struct team *team, const struct table *table, struct document *document)
{
	char *text = NULL;

	for (unsigned level = 1; level <= WORKLOAD_DRAM; level++) {
		const struct row *chosen = NULL;

		for (size_t i = 0; i < table->row_count; i++)
			if (text_equal(row_text(table->rows[i], "level"),
				       workload_level_name(level)) &&
			    (!chosen || (uint64_t)row_int(table->rows[i], "working_set") <=
						workload_size_for(team, level)))
				chosen = table->rows[i];
		if (chosen)
			text_append(
				&text, "%s%s at %s (%s)", text ? ", " : "",
				unit_format(row_real(chosen, "bytes_per_second"),
					    UNIT_BYTES_PER_SECOND)
					.text,
				unit_format(row_real(chosen, "working_set"), UNIT_CAPACITY).text,
				workload_level_name(level));
	}
	if (text)
		document_add_summary(document, "%s on %s: %s.", row_text(table->rows[0], "kernel"),
				     study_threads_text(team->size).text, text);
	free(text);
}

struct point {
	uint64_t size_bytes;
	struct race race;
};

/* `last` is the largest length of one array on one thread, of which there are `pieces`. */
static size_t list_points(uint64_t last, uint64_t pieces, struct point **points)
{
	size_t count = 0;

	for (uint64_t next = FIRST_BYTES, bytes = 0; bytes < last;
	     next = study_next_size(next, false)) {
		bytes = next + next / 8 < last ? next : last;
		ARRAY_APPEND(*points, count)->size_bytes = bytes * pieces;
	}
	return count;
}

static int race_points(const struct race_rules *rules, struct race_course *course,
		       struct point *points, size_t count, struct error *err)
{
	double deadline = clock_seconds() + RETRY_UNTIL_SECONDS;
	int rc = 0;

	for (bool raced = true; raced;) {
		raced = false;
		for (size_t i = 0; rc == 0 && i < count; i++) {
			if (!race_is_due(&points[i].race, deadline))
				continue;
			course->size_bytes = points[i].size_bytes;
			progress_step(i, count, "%s over %s", rules->kernel->name,
				      unit_format((double)course->size_bytes, UNIT_CAPACITY).text);
			rc = race_improve(rules, course, &points[i].race, err);
			raced = true;
		}
	}
	progress_clear();
	return rc;
}

static int sweep(const struct study_request *request, const struct arena *arena,
		 uint64_t last_bytes, struct document *document, struct error *err)
{
	const struct team *team = arena->team;
	struct race_rules rules = study_rules(request, request->kernel);
	struct race_course course = { arena, study_precision(request), 0,
				      .patience_seconds = PATIENCE_SECONDS };
	unsigned arrays = rules.kernel->arrays;
	struct point *points = NULL;
	size_t count = list_points(workload_share_bytes(last_bytes, team->size, arrays),
				   team->size * arrays, &points);
	int rc = workload_check_size(last_bytes, team->size, arrays, err);

	/* Unasked, non-temporal stores would bypass the very caches that the curve is to show. */
	rules.stores[STORES_NON_TEMPORAL] = request->stores[STORES_NON_TEMPORAL];
	if (rc == 0)
		rc = race_points(&rules, &course, points, count, err);
	for (size_t i = 0; i < count; i++) {
		if (rc == 0)
			rows_add_bandwidth(document, team, &points[i].race, points[i].race.winner);
		race_release(&points[i].race);
	}
	free(points);
	return rc;
}

int study_sweep(const struct study_request *request, struct document *document, struct error *err)
{
	struct table *table = rows_bandwidth_table(document);
	struct arena arena = { 0 };
	uint64_t last_bytes = 0;
	struct team *team;
	int rc = study_start_team(request, 1, document, &team, err);

	if (rc == 0) {
		last_bytes = study_size(request, team, document);
		rc = arena_map(team, last_bytes, &arena, err);
	}
	if (rc == 0)
		rc = sweep(request, &arena, last_bytes, document, err);
	if (rc == 0) {
		summarise(team, table, document);
		add_chart(team, document);
		rows_describe_pages(document);
		if (rows_any_disturbed(table))
			rows_warn_disturbed(document);
	}
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}
