#include "result/repeats.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/statistics.h"

static const struct column columns[] = {
	{ .name = "program", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "run", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
	{ .name = "cpu_seconds",
	  .heading = "CPU time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .source = SOURCE_REPORTED },
	{ .name = "preemptions",
	  .help = "How often the kernel took a CPU away from it",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_REPORTED },
	{ .name = "queued_seconds",
	  .heading = "queued",
	  .help = "How long its first thread, and hwassay meanwhile, waited for a CPU",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .source = SOURCE_REPORTED },
	{ .name = "probe_seconds",
	  .heading = "probe",
	  .help = "A million NOPs, just before and after it: they slow down when the core is "
		  "shared",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
};

static const struct chart chart = {
	.kind = CHART_LINES,
	.table = REPEATS_TABLE,
	.x = "run",
	.y = "seconds",
	.series = "program",
	.detail = true,
};

void repeats_tabulate(const struct repeats *repeats, const char *program, struct document *document)
{
	struct table *table = document_add_table(document, REPEATS_TABLE, "Timed runs", columns,
						 ARRAY_LENGTH(columns));

	table->detail = true;
	if (!table->row_count)
		document_add_chart(document, &chart);
	for (size_t i = 0; i < repeats->count; i++) {
		struct row *row = table_add_row(table);

		row_set_text(row, "program", program);
		row_set_int(row, "run", (int64_t)i + 1);
		row_set_real(row, "seconds", repeats->runs[i].seconds);
		row_set_real(row, "cpu_seconds", repeats->runs[i].cpu_seconds);
		row_set_int(row, "preemptions", llround(repeats->runs[i].preemptions));
		row_set_real(row, "queued_seconds", repeats->runs[i].queued_seconds);
		row_set_real(row, "probe_seconds", repeats->runs[i].probe_seconds);
		row_set_source(row, SOURCE_TIMED);
	}
}

bool repeats_were_merged(const struct document *document)
{
	const struct table *runs = document_table(document, "runs");
	const json_t *count = document_condition(document, "merged_runs");
	struct map ranks = { 0 };
	bool are_ranks;

	if (!runs || json_integer_value(count) < 2)
		return false;
	for (size_t i = 0; i < runs->row_count; i++)
		if (row_has(runs->rows[i], "rank"))
			map_put(&ranks, row_int(runs->rows[i], "rank"), runs->rows[i]);
	are_ranks = ranks.count == runs->row_count;
	map_clear(&ranks, NULL);
	return !are_ranks;
}

struct repeats repeats_read(const struct document *document)
{
	const struct table *table =
		document_table(document, repeats_were_merged(document) ? "runs" : REPEATS_TABLE);
	struct repeats repeats = { 0 };

	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct repeats_run run = {
			row_optional_real(table->rows[i], "seconds"),
			row_optional_real(table->rows[i], "cpu_seconds"),
			row_optional_real(table->rows[i], "preemptions"),
			row_optional_real(table->rows[i], "queued_seconds"),
			row_optional_real(table->rows[i], "probe_seconds"),
		};

		if (run.seconds > 0)
			*ARRAY_APPEND(repeats.runs, repeats.count) = run;
	}
	return repeats;
}

static double *members(const struct repeats *repeats, size_t offset)
{
	double *values = memory_alloc(repeats->count + 1, sizeof(*values));

	for (size_t i = 0; i < repeats->count; i++)
		values[i] = *(const double *)((const char *)&repeats->runs[i] + offset);
	return values;
}

double *repeats_seconds(const struct repeats *repeats)
{
	return members(repeats, offsetof(struct repeats_run, seconds));
}

static double quantile_of(const struct repeats *repeats, size_t offset, double fraction)
{
	double *values = members(repeats, offset);
	double quantile = statistics_quantile(values, repeats->count, fraction);

	free(values);
	return quantile;
}

struct repeats_run repeats_quantile(const struct repeats *repeats, double fraction)
{
	return (struct repeats_run){
		quantile_of(repeats, offsetof(struct repeats_run, seconds), fraction),
		quantile_of(repeats, offsetof(struct repeats_run, cpu_seconds), fraction),
		quantile_of(repeats, offsetof(struct repeats_run, preemptions), fraction),
		quantile_of(repeats, offsetof(struct repeats_run, queued_seconds), fraction),
		quantile_of(repeats, offsetof(struct repeats_run, probe_seconds), fraction),
	};
}

struct repeats_run repeats_median(const struct repeats *repeats)
{
	return repeats_quantile(repeats, 0.5);
}
