#include "verdict/merge/combine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "result/metrics.h"
#include "verdict/figures.h"

enum rule { RULE_MEDIAN, RULE_SUM, RULE_MAXIMUM };

static const struct column across_columns[] = {
	{ .name = "figure", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "sum", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "minimum", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "median", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "maximum", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "imbalance",
	  .help = "How far the maximum is above the mean",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "lowest", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "highest", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "runs", .role = COLUMN_LABEL, .type = TYPE_INT, .detail = true },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

/* One value of one row, on its way from many samples to one. */
struct figure {
	struct row *row;
	const struct column *column;
	const struct pool_cell *cell;
	enum rule rule;
	size_t count; /* of the samples, and of the ranks that count as 0 for lacking the row */
	bool is_whole;
	const struct pool_sample *lowest; /* NULL if it is such a 0 */
	const struct pool_sample *highest;
	double mean;
	double median;
	double spread;
	json_t *sum; /* NULL where none is meaningful */
};

static enum rule choose_rule(const struct runs *runs, const struct row *row,
			     const struct column *column)
{
	const char *name = figures_name(row, column);

	if (!runs->are_ranks || figures_of_hardware(row->table))
		return RULE_MEDIAN;
	switch (row_unit(row, column)) {
	case UNIT_COUNT:
	case UNIT_BYTES:
	case UNIT_FLOPS:
	case UNIT_CYCLES:
	case UNIT_JOULES:
	case UNIT_PER_SECOND:
	case UNIT_BYTES_PER_SECOND:
	case UNIT_FLOPS_PER_SECOND:
	case UNIT_OPS_PER_SECOND:
	case UNIT_WATTS:
		return RULE_SUM;
	case UNIT_SECONDS:
		return strstr(name, "cpu") || strstr(name, "thread") || strstr(name, "user") ||
				       strstr(name, "system") || strstr(name, "clock") ?
			       RULE_SUM :
			       RULE_MAXIMUM;
	default:
		return RULE_MEDIAN;
	}
}

/* A rank that never entered a function or a region did none of its work. One that lacks a whole
 * table, or a metric of the whole program, did not measure it. */
static size_t count_unknown(const struct pool *pool, size_t position, const struct pool_cell *cell,
			    const struct runs *runs)
{
	const struct row *row = pool->table->rows[position];

	if (text_equal(row_text(row, "region"), METRICS_TOTAL))
		return runs->count - cell->run_count;
	return runs->count - pool->run_count + pool->rows[position].run_count - cell->run_count;
}

static json_t *to_json(const struct figure *figure, double value)
{
	if (!isfinite(value))
		return json_null();
	return figure->is_whole && fabs(value) < 0x1p63 ? json_integer(llround(value)) :
							  json_real(value);
}

/* Returns false if the samples are not all numbers. */
static bool summarise(struct figure *figure)
{
	const struct pool_cell *cell = figure->cell;
	double *numbers = pool_numbers(cell, figure->count);
	bool is_exact = true;
	double own_spread = 0;
	int64_t whole_sum = 0;
	int64_t part = 0;
	double sum = 0;

	if (!numbers)
		return false;
	figure->is_whole = true;
	figure->lowest = figure->highest = cell->samples;
	for (const struct pool_sample *s = cell->samples; s < cell->samples + cell->count; s++) {
		figure->is_whole &= s->kind == POOL_WHOLE;
		is_exact &= figure->is_whole &&
			    !__builtin_mul_overflow(s->whole, s->weight, &part) &&
			    !__builtin_add_overflow(whole_sum, part, &whole_sum);
		sum += pool_number(s) * s->weight;
		own_spread += s->spread / (double)cell->run_count;
		if (pool_number(s) < pool_number(figure->lowest))
			figure->lowest = s;
		if (pool_number(s) > pool_number(figure->highest))
			figure->highest = s;
	}
	if (figure->count > cell->run_count && pool_number(figure->lowest) > 0)
		figure->lowest = NULL;
	if (figure->rule == RULE_SUM)
		figure->sum = is_exact ? json_integer(whole_sum) : to_json(figure, sum);
	figure->mean = sum / (double)figure->count;
	figure->median = numbers[0];
	figure->spread = own_spread;
	if (figure->lowest != figure->highest)
		figure->median = statistics_median(numbers, figure->count);
	if (figure->lowest != figure->highest && figure->rule == RULE_MEDIAN)
		figure->spread = fmax(statistics_spread(numbers, figure->count), own_spread);
	free(numbers);
	return true;
}

static void drop_spread(const struct figure *figure)
{
	char *name = text_format("%s_spread", figure->column->name);

	json_object_del(figure->row->cells, name);
	free(name);
}

static void set_number(const struct figure *figure)
{
	const char *name = figure->column->name;
	json_t *cells = figure->row->cells;

	drop_spread(figure);
	if (figure->rule == RULE_SUM)
		json_object_set(cells, name, figure->sum);
	else if (figure->rule == RULE_MAXIMUM || figure->lowest == figure->highest)
		json_object_set_new(cells, name, pool_to_json(figure->highest));
	else
		json_object_set_new(cells, name, to_json(figure, figure->median));
	if (figure->rule == RULE_MEDIAN && figure->spread > 0)
		row_set_spread(figure->row, name, figure->spread);
}

static void set_text(const struct figure *figure)
{
	size_t count;
	const struct pool_sample *commonest = pool_commonest(figure->cell, &count);

	json_object_set_new(figure->row->cells, figure->column->name, pool_to_json(commonest));
	if (count < figure->cell->run_count)
		row_add_note(figure->row, figure->column->name, "the commonest; runs differ in it");
}

static struct table *across_table(const struct table *table, struct document *document)
{
	char *id = text_format("%s_across", table->id);
	char *title = text_format("%s across the runs", table->title ? table->title : table->id);
	struct table *across = document_add_table(document, id, title, NULL, 0);

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].role == COLUMN_KEY)
			table_add_column(across, &table->columns[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(across_columns); i++)
		table_add_column(across, &across_columns[i]);
	across->detail = true;
	free(title);
	free(id);
	return across;
}

static void add_across(struct table *across, const struct figure *figure, const struct runs *runs)
{
	struct row *row = table_add_row(across);
	double maximum = pool_number(figure->highest);

	for (size_t i = 0; i < across->column_count; i++)
		if (across->columns[i].role == COLUMN_KEY &&
		    row_has(figure->row, across->columns[i].name))
			json_object_set(
				row->cells, across->columns[i].name,
				json_object_get(figure->row->cells, across->columns[i].name));
	if (figures_name(figure->row, figure->column) == figure->column->name)
		row_set_text(row, "figure", figure->column->name);
	json_object_set(row->cells, "sum", figure->sum ? figure->sum : json_null());
	json_object_set_new(row->cells, "minimum",
			    figure->lowest ? pool_to_json(figure->lowest) : to_json(figure, 0));
	json_object_set_new(row->cells, "median", to_json(figure, figure->median));
	json_object_set_new(row->cells, "maximum", pool_to_json(figure->highest));
	if (figure->mean > 0)
		row_set_real(row, "imbalance", fmax(maximum / figure->mean - 1, 0));
	if (figure->lowest != figure->highest) {
		row_set_text(row, "lowest",
			     figure->lowest ? runs->items[figure->lowest->run].name : NULL);
		row_set_text(row, "highest", runs->items[figure->highest->run].name);
	}
	row_set_int(row, "runs", (int64_t)figure->cell->run_count);
	row_set_text(row, "unit", unit_name(row_unit(figure->row, figure->column)));
	row_set_source(row, row_source(figure->row, figure->column));
	if (figure->column->unit == UNIT_OF_ROW && row_note(figure->row, NULL))
		row_add_note(row, NULL, "%s", row_note(figure->row, NULL));
}

/* Such counters see a whole socket, so every rank on it reports the same traffic or energy. */
static bool is_shared_counter(const struct figure *figure, const struct runs *runs)
{
	const char *name = figures_name(figure->row, figure->column);
	const char *note = row_note(figure->row, NULL);
	enum unit unit = row_unit(figure->row, figure->column);

	return runs->host_count < runs->count &&
	       (unit == UNIT_JOULES || unit == UNIT_WATTS ||
		(note && strstr(note, METRICS_SHARED_NOTE)) ||
		(strstr(name, "dram_") && row_source(figure->row, figure->column) == SOURCE_PMU));
}

static void combine_value(struct figure *figure, size_t unknown, struct table *across,
			  const struct runs *runs)
{
	const char *name = figure->column->name;
	bool is_shared = figure->rule == RULE_SUM && is_shared_counter(figure, runs);
	bool is_partial = figure->rule != RULE_MEDIAN && unknown;

	if (is_shared || is_partial)
		figure->rule = RULE_MEDIAN;
	figure->count = figure->rule == RULE_MEDIAN ? figure->cell->run_count : runs->count;
	if (!summarise(figure)) {
		set_text(figure);
		return;
	}
	set_number(figure);
	if (is_shared || is_partial) {
		drop_spread(figure);
		row_set_missing(figure->row, name, "%s",
				is_shared ? "no sum: ranks on one host may count the same socket" :
					    "no total: some ranks lack this figure");
	}
	if (!figure->column->detail && (figure->mean != 0 || figure->lowest != figure->highest))
		add_across(across, figure, runs);
	json_decref(figure->sum);
}

void combine_pool(const struct pool *pool, const struct runs *runs, struct document *document)
{
	struct table *table = pool->table;
	struct table *across;

	if (pool->run_count == 1 && !runs->are_ranks)
		return;
	across = across_table(table, document);
	for (size_t i = 0; i < pool->row_count; i++) {
		for (size_t j = 0; j < table->column_count; j++) {
			struct figure figure = {
				.row = table->rows[i],
				.column = &table->columns[j],
				.cell = pool_cell(pool, i, j),
			};

			if (!figure.cell)
				continue;
			figure.rule = choose_rule(runs, figure.row, figure.column);
			combine_value(&figure, count_unknown(pool, i, figure.cell, runs), across,
				      runs);
		}
	}
	table_set_caption(table, "%s",
			  runs->are_ranks && !figures_of_hardware(table) ?
				  "Over the ranks: work and rates are sums, a wall time is the "
				  "longest, and the rest are medians." :
				  "Medians over the runs.");
}
