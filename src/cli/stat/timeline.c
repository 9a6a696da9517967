#include "cli/stat/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define NARROWEST_COLUMN 13
#define SAVING_SHARE 0.02 /* of the time, at most, however long the timeline has grown */

static const struct column columns[] = {
	{ .name = "elapsed_seconds",
	  .heading = "time",
	  .role = COLUMN_KEY,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .help = "When the interval ended" },
	{ .name = "metric", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "value", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static bool is_rate(enum unit unit)
{
	return unit == UNIT_FLOPS_PER_SECOND || unit == UNIT_BYTES_PER_SECOND ||
	       unit == UNIT_WATTS || unit == UNIT_HERTZ;
}

/* Where a group has rates, its amounts would only repeat them. */
static bool is_shown(const struct pmu_figure *figures, size_t count, size_t index)
{
	enum unit unit = figures[index].is.unit;
	bool has_rates = false;

	for (size_t i = 0; i < count; i++)
		has_rates |= is_rate(figures[i].is.unit) && !figures[i].value.has_no_events;
	if (figures[index].value.has_no_events)
		return false;
	return figures[index].is_event || !has_rates ||
	       (unit != UNIT_COUNT && unit != UNIT_BYTES && unit != UNIT_FLOPS &&
		unit != UNIT_JOULES);
}

static char *format_figure(const struct pmu_figure *figure)
{
	const struct pmu_value *value = &figure->value;

	if (value->missing)
		return text_copy("-");
	return text_format("%s%s%s", value->is_lower_bound ? ">=" : "",
			   value->missed_share > 0 ? "~" : "",
			   unit_format(value->value, figure->is.unit).text);
}

static void print_line(double seconds, const struct pmu_figure *figures, size_t count,
		       bool is_heading)
{
	char *line = is_heading ? text_format("%10s", "time [s]") : text_format("%10.3f", seconds);

	for (size_t i = 0; i < count; i++) {
		char *name = text_to_printable(figures[i].is.name);
		char *cell = format_figure(&figures[i]);
		int width = strlen(name) > NARROWEST_COLUMN ? (int)strlen(name) : NARROWEST_COLUMN;

		if (is_shown(figures, count, i))
			text_append(&line, "  %*s", width, is_heading ? name : cell);
		free(cell);
		free(name);
	}
	fprintf(stderr, "%s\n", line);
	free(line);
}

static void add_charts(struct document *document, const struct pmu_figure *figures, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_shown(figures, count, i))
			document_add_chart(document, &(struct chart){
							     .kind = CHART_LINES,
							     .title = figures[i].is.name,
							     .table = "timeline",
							     .x = "elapsed_seconds",
							     .y = "value",
							     .filter_column = "metric",
							     .filter_value = figures[i].is.name,
							     .detail = true,
						     });
}

static void save_regular_files(struct stat_timeline *timeline)
{
	double started = clock_seconds();

	if (started < timeline->next_save_seconds)
		return;
	output_save_interim(&timeline->call->output, timeline->call->document);
	timeline->next_save_seconds = started + (clock_seconds() - started) / SAVING_SHARE;
}

/* Takes over `figures`. */
static void add_interval(struct stat_timeline *timeline, double seconds, struct pmu_figure *figures,
			 size_t count)
{
	const struct invocation *call = timeline->call;
	struct table *table = document_add_table(call->document, "timeline", "Timeline", columns,
						 ARRAY_LENGTH(columns));
	bool is_first = table->row_count == 0;

	table->detail = true;
	if (is_first)
		add_charts(call->document, figures, count);
	for (size_t i = 0; i < count; i++) {
		struct row *row;

		if (figures[i].value.has_no_events)
			continue;
		row = table_add_row(table);
		row_set_real(row, "elapsed_seconds", seconds);
		row_set_text(row, "metric", figures[i].is.name);
		row_set_text(row, "unit", unit_name(figures[i].is.unit));
		row_set_source(row, figures[i].value.source);
		pmu_value_store(&figures[i].value, figures[i].is.unit, row, "value");
	}
	/* With a program, standard error also carries the result, which a --format must keep clean.
	 */
	if (!call->program || !call->output.format) {
		if (is_first)
			print_line(seconds, figures, count, true);
		print_line(seconds, figures, count, false);
	}
	free(figures);
	save_regular_files(timeline);
}

void stat_timeline_count(void *context, double seconds, struct pmu_counts *interval)
{
	struct stat_timeline *timeline = context;
	size_t count;
	struct pmu_figure *figures = pmu_wanted_evaluate(timeline->wanted, interval, &count);

	add_interval(timeline, seconds, figures, count);
}

void stat_timeline_translate(void *context, double seconds, const struct table *totals)
{
	struct stat_timeline *timeline = context;
	const struct table *table = pmu_translated_interval(&timeline->translated, seconds, totals);
	struct pmu_translated interval = { table->rows, table->row_count };
	const struct pmu_supplier supplier = pmu_translated_supplier(&interval);
	size_t count;
	struct pmu_figure *figures = pmu_wanted_figures(timeline->wanted, &supplier, NULL, &count);

	add_interval(timeline, seconds, figures, count);
}

void stat_timeline_finish(struct stat_timeline *timeline)
{
	const struct table *totals = document_table(timeline->call->document, "metrics");
	double seconds = metrics_value(totals, METRICS_TOTAL, "translated_seconds");

	if (seconds > timeline->translated.seconds)
		stat_timeline_translate(timeline, seconds, totals);
	pmu_translated_ticks_release(&timeline->translated);
}
