/* Load latency against working set, and the cache levels that the curve reveals. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "limits/cpu/chase.h"
#include "limits/cpu/plateaus.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define FIRST_BYTES 4096
#define FINE_UNTIL_BYTES (64 << 20) /* beyond it, points are slow to warm up */
#define RETRY_SECONDS 2
#define SPIKE 1.4

#define LATENCY_COLUMNS                                                              \
	ROWS_VALUE("seconds", "latency", UNIT_SECONDS, .better = BETTER_LOWER),      \
		ROWS_VALUE("cycles", "latency", UNIT_CYCLES, .better = BETTER_LOWER, \
			   .help = "By the core's clock, measured beside each sample")

static const struct column latency_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_WORKING_SET,
	{ .name = "level",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .help = "The level whose latency this is nearest to" },
	LATENCY_COLUMNS,
	ROWS_DISTURBED,
};

static const struct column level_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("level"),
	{ .name = "size_bytes",
	  .heading = "size found",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY,
	  .help = "The largest working set whose latency is nearer to this level's than the next" },
	{ .name = "reported_bytes",
	  .heading = "size claimed",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY,
	  .source = SOURCE_REPORTED },
	LATENCY_COLUMNS,
	{ .name = "working_set",
	  .heading = "mark",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY,
	  .detail = true,
	  .help = "Where the chart marks the level's end" },
};

struct curve {
	struct plateau_point *points;
	size_t count;
	struct table *table; /* a row a point */
};

static void list_points(uint64_t last, struct curve *curve)
{
	for (uint64_t bytes = FIRST_BYTES; bytes < last;
	     bytes = study_next_size(bytes, bytes < FINE_UNTIL_BYTES))
		ARRAY_APPEND(curve->points, curve->count)->bytes = bytes;
	ARRAY_APPEND(curve->points, curve->count)->bytes = last;
}

/* No canary shows that others have emptied a shared cache, but a larger set that is faster does. */
static void mark_spikes(struct trial_result *loads, size_t count)
{
	double least_beyond = INFINITY;

	for (size_t i = count; i--;) {
		loads[i].disturbed |= loads[i].cycles > SPIKE * least_beyond;
		least_beyond = fmin(least_beyond, loads[i].cycles);
	}
}

/* One cycle grows through the points that are unmeasured or, until the deadline, disturbed. Returns
 * whether there were any. */
static bool visit_points(const struct arena *arena, const struct curve *curve,
			 struct trial_result *loads, double deadline)
{
	struct chase chase = { .start = arena->blocks[0].start, .random = 1 };

	for (size_t i = 0; i < curve->count; i++) {
		uint64_t bytes = curve->points[i].bytes;
		struct trial_result load;

		if (loads[i].seconds > 0 && !(loads[i].disturbed && clock_seconds() < deadline))
			continue;
		progress_step(i, curve->count, "latency over %s",
			      unit_format((double)bytes, UNIT_CAPACITY).text);
		chase_grow(&chase, bytes);
		load = chase_measure(arena->team, &chase);
		if (loads[i].seconds == 0 || !load.disturbed || load.seconds < loads[i].seconds)
			loads[i] = load;
	}
	progress_clear();
	mark_spikes(loads, curve->count);
	return chase.lines > 0;
}

static void measure_curve(const struct arena *arena, struct curve *curve)
{
	struct trial_result *loads;
	double deadline;

	list_points(arena->blocks[0].bytes / CHASE_LINE_BYTES * CHASE_LINE_BYTES, curve);
	loads = memory_alloc(curve->count, sizeof(*loads));
	visit_points(arena, curve, loads, 0);
	deadline = clock_seconds() + RETRY_SECONDS;
	while (visit_points(arena, curve, loads, deadline))
		continue;
	for (size_t i = 0; i < curve->count; i++) {
		struct row *row = rows_add(curve->table);

		curve->points[i].latency = loads[i].cycles;
		row_set_int(row, "working_set", (int64_t)curve->points[i].bytes);
		row_set_real(row, "seconds", loads[i].seconds);
		row_set_spread(row, "seconds", loads[i].spread);
		row_set_real(row, "cycles", loads[i].cycles);
		row_set_bool(row, "disturbed", loads[i].disturbed);
		if (loads[i].disturbed)
			row_add_note(row, NULL, "disturbed by other work, so possibly too high");
	}
	free(loads);
}

/* The last plateau is DRAM if it reaches well beyond every cache that the machine claims. Others
 * are the next level after `previous` that could hold them, so one that shows no plateau is
 * skipped. 0 if there is none. */
static unsigned level_of(const struct team *team, const struct curve *curve,
			 const struct plateau *plateau, bool is_last, unsigned previous)
{
	unsigned by_size = workload_level(team, curve->points[plateau->typical].bytes);
	unsigned level = by_size > previous ? by_size : previous + 1;

	if (is_last && previous &&
	    curve->points[plateau->last].bytes >= 2 * team_all_cache_bytes(team))
		return WORKLOAD_DRAM;
	return level <= TOPOLOGY_CACHE_LEVELS ? level : 0;
}

static void add_hidden_level(struct table *levels, const struct team *team, unsigned level)
{
	struct row *row = rows_add(levels);

	row_set_text(row, "level", workload_level_name(level));
	row_set_int(row, "reported_bytes", (int64_t)team_cache_bytes(team, level));
	row_set_missing(row, "seconds",
			"the curve has no plateau for it: others may be using it all");
}

static void note_smaller_cache(const struct row *row, struct document *document)
{
	if (row_real(row, "size_bytes") < 0.5 * row_real(row, "reported_bytes"))
		document_add_remark(
			document, FINDING_NOTE, "cache-smaller",
			"%s claims %s, but one thread gets about %s of it: the rest is in use by "
			"others, or out of this guest's reach.",
			row_text(row, "level"),
			unit_format(row_real(row, "reported_bytes"), UNIT_CAPACITY).text,
			unit_format(row_real(row, "size_bytes"), UNIT_CAPACITY).text);
}

static struct row *add_level(struct table *levels, const struct team *team,
			     const struct curve *curve, const struct plateau *plateau,
			     unsigned level)
{
	const struct row *typical = curve->table->rows[plateau->typical];
	int64_t end = (int64_t)curve->points[plateau->last].bytes;
	struct row *row = rows_add(levels);

	row_set_text(row, "level", workload_level_name(level));
	row_set_real(row, "seconds", row_real(typical, "seconds"));
	row_set_spread(row, "seconds", row_spread(typical, "seconds"));
	row_set_real(row, "cycles", row_real(typical, "cycles"));
	if (row_note(typical, NULL))
		row_add_note(row, NULL, "%s", row_note(typical, NULL));
	if (level == WORKLOAD_DRAM)
		return row;
	if (team_cache_bytes(team, level))
		row_set_int(row, "reported_bytes", (int64_t)team_cache_bytes(team, level));
	if (plateau->last + 1 == curve->count) {
		row_set_missing(row, "size_bytes", "the largest working set still fits");
	} else {
		row_set_int(row, "size_bytes", end);
		row_set_int(row, "working_set", end);
	}
	return row;
}

static void add_levels(const struct team *team, const struct curve *curve,
		       struct document *document)
{
	struct table *levels = document_add_table(document, "cache_levels", "Levels found",
						  level_columns, ARRAY_LENGTH(level_columns));
	struct plateau plateaus[WORKLOAD_DRAM + 2];
	size_t count = plateaus_find(curve->points, curve->count, plateaus, ARRAY_LENGTH(plateaus));
	char *text = NULL;

	for (unsigned i = 0, previous = 0; i < count; i++) {
		unsigned level = level_of(team, curve, &plateaus[i], i + 1 == count, previous);
		const struct row *row;

		for (size_t point = plateaus[i].first; point <= plateaus[i].last; point++)
			row_set_text(curve->table->rows[point], "level",
				     workload_level_name(level));
		if (!level)
			continue;
		while (++previous < level)
			if (team_cache_bytes(team, previous))
				add_hidden_level(levels, team, previous);
		row = add_level(levels, team, curve, &plateaus[i], level);
		note_smaller_cache(row, document);
		text_append(&text, "%s%s from %s", text ? ", " : "",
			    unit_format(row_real(row, "seconds"), UNIT_SECONDS).text,
			    workload_level_name(level));
	}
	if (text)
		document_add_summary(document, "A load takes %s.", text);
	curve->table->detail = count > 0;
	free(text);
}

static void measure(const struct arena *arena, struct document *document)
{
	struct curve curve = {
		.table = document_add_table(document, "latency", "Load latency", latency_columns,
					    ARRAY_LENGTH(latency_columns)),
	};

	measure_curve(arena, &curve);
	add_levels(arena->team, &curve, document);
	document_add_chart(document, &(struct chart){ .kind = CHART_LINES,
						      .title = "Latency against working set",
						      .table = "latency",
						      .x = "working_set",
						      .y = "seconds",
						      .series = "device",
						      .label = "level",
						      .guides = "cache_levels",
						      .filter_column = "device",
						      .filter_value = "cpu",
						      .x_logarithmic = true,
						      .y_logarithmic = true });
	rows_describe_pages(document);
	if (rows_any_disturbed(curve.table))
		rows_warn_disturbed(document);
	free(curve.points);
}

int study_latency(const struct study_request *request, struct document *document, struct error *err)
{
	struct arena arena = { 0 };
	struct team *team;
	int rc;

	if (request->cpus.count > 1)
		return error_set(err, EINVAL, "latency is measured on one thread, not %zu",
				 request->cpus.count);
	if (request->size_bytes && request->size_bytes < FIRST_BYTES)
		return error_set(err, EINVAL, "the size is too small: the curve starts at %d B",
				 FIRST_BYTES);
	rc = study_start_team(request, 1, document, &team, err);
	if (rc == 0)
		rc = arena_map(team, study_size(request, team, document), &arena, err);
	if (rc == 0)
		measure(&arena, document);
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}
