#include "verdict/merge/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "verdict/figures.h"

#define FEWEST_RUNS 3
#define LEAST_DEVIATION 0.1
#define SPREADS_OF_NOISE 3

/* Iglewicz and Hoaglin's rule: 3.5 σ, with σ estimated as the median deviation over 0.6745. */
#define MEDIAN_DEVIATIONS (3.5 / 0.6745)

/* A claim stands out only if this share of the runs agree on another. */
#define CONSENSUS 0.66

#define MOST_SENTENCES 10
#define SUMMARY_ROWS 20

static const struct column columns[] = {
	{ .name = "table", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "position", .role = COLUMN_KEY, .type = TYPE_INT, .detail = true },
	{ .name = "row", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "figure", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "value", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "median", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "deviation",
	  .heading = "worse by",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

struct search {
	const struct runs *runs;
	struct document *document;
	const struct row *row;
	size_t position;
	const struct column *column;
	const struct pool_cell *cell;
};

/* Takes over `usual`. */
static struct row *add_outlier(const struct search *s, const struct pool_sample *sample,
			       json_t *usual)
{
	struct table *table = document_add_table(s->document, "outliers", "Outliers", NULL, 0);
	char *words = figures_describe(s->row, false);
	struct row *row = table_add_row(table);

	runs_add_keys(table);
	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		table_add_column(table, &columns[i]);
	table->summary_rows = SUMMARY_ROWS;
	runs_set_keys(row, s->runs, sample->run);
	row_set_text(row, "table", s->row->table->id);
	row_set_int(row, "position", (int64_t)s->position);
	row_set_text(row, "row", words);
	row_set_text(row, "figure", figures_name(s->row, s->column));
	json_object_set_new(row->cells, "value", pool_to_json(sample));
	json_object_set_new(row->cells, "median", usual);
	row_set_text(row, "unit", unit_name(row_unit(s->row, s->column)));
	row_set_source(row, SOURCE_DERIVED);
	if (sample->disturbed)
		row_add_note(row, NULL, "disturbed by other work");
	free(words);
	return row;
}

static void find_slow(const struct search *s, double *numbers)
{
	const struct pool_cell *cell = s->cell;
	double sign = figures_better(s->row, s->column) == BETTER_LOWER ? 1 : -1;
	double median = statistics_median(numbers, cell->count);
	double threshold;

	if (!(median > 0))
		return;
	for (size_t i = 0; i < cell->count; i++)
		numbers[i] = fabs(numbers[i] / median - 1);
	threshold =
		fmax(LEAST_DEVIATION, MEDIAN_DEVIATIONS * statistics_median(numbers, cell->count));
	for (const struct pool_sample *one = cell->samples; one < cell->samples + cell->count;
	     one++) {
		double deviation = sign * (pool_number(one) / median - 1);

		if (deviation > fmax(threshold, SPREADS_OF_NOISE * one->spread))
			row_set_real(add_outlier(s, one, json_real(median)), "deviation",
				     deviation);
	}
}

static void find_odd(const struct search *s)
{
	const struct pool_cell *cell = s->cell;
	size_t count;
	json_t *usual = pool_to_json(pool_commonest(cell, &count));

	for (size_t i = 0; (double)count >= CONSENSUS * (double)cell->count && i < cell->count;
	     i++) {
		json_t *value = pool_to_json(&cell->samples[i]);

		if (!json_equal(value, usual))
			add_outlier(s, &cell->samples[i], json_incref(usual));
		json_decref(value);
	}
	json_decref(usual);
}

static void search_row(struct search *s, const struct pool *pool)
{
	for (size_t i = 0; i < pool->table->column_count; i++) {
		double *numbers;

		s->column = &pool->table->columns[i];
		s->cell = pool_cell(pool, s->position, i);
		if (!s->cell || s->cell->count < FEWEST_RUNS || s->column->detail)
			continue;
		if (figures_better(s->row, s->column) == BETTER_NEITHER) {
			if (row_source(s->row, s->column) == SOURCE_REPORTED)
				find_odd(s);
			continue;
		}
		if (figures_restates(s->row, s->column))
			continue;
		numbers = pool_numbers(s->cell, s->cell->count);
		if (numbers)
			find_slow(s, numbers);
		free(numbers);
	}
}

void outliers_find(const struct pool *pool, const struct runs *runs, struct document *document)
{
	struct search search = { .runs = runs, .document = document };

	/* Ranks differ in their work; runs of a program on many machines, in their time alone. */
	if (runs->host_count < FEWEST_RUNS || !pool_can_have_outliers(pool->table) ||
	    (runs->are_ranks && !figures_of_hardware(pool->table)))
		return;
	for (; search.position < pool->row_count; search.position++) {
		search.row = pool->table->rows[search.position];
		search_row(&search, pool);
	}
}

static void add_sentence(struct document *document, const struct row *row, size_t others)
{
	char *text = text_format("%s: %s", row_text(row, "host"), row_text(row, "row"));

	if (text_equal(row_text(row, "table"), "metrics"))
		text_append(&text, " %s", row_text(row, "figure"));
	if (row_has(row, "deviation"))
		text_append(&text, " %.0f%% %s the median", row_real(row, "deviation") * 100,
			    row_real(row, "value") < row_real(row, "median") ? "below" : "above");
	else
		text_append(&text, " differs from the others'");
	if (others)
		text_append(&text, ", and %zu more figure%s out", others,
			    others == 1 ? " stands" : "s stand");
	document_add_summary(document, "%s.", text);
	free(text);
}

void outliers_describe(struct document *document)
{
	struct table *table = document_table(document, "outliers");
	json_t *counts = memory_require(json_object());
	size_t sentences = 0;

	if (table)
		table_sort_descending(table, "deviation");
	for (size_t i = 0; table && i < table->row_count; i++) {
		const char *host = row_text(table->rows[i], "host");

		json_object_set_new(
			counts, host,
			json_integer(json_integer_value(json_object_get(counts, host)) + 1));
	}
	for (size_t i = 0; table && i < table->row_count && sentences < MOST_SENTENCES; i++) {
		const char *host = row_text(table->rows[i], "host");
		json_int_t count = json_integer_value(json_object_get(counts, host));

		if (count) {
			add_sentence(document, table->rows[i], count - 1);
			json_object_del(counts, host);
			sentences++;
		}
	}
	if (json_object_size(counts))
		document_add_summary(document, "%zu more hosts stand out.",
				     json_object_size(counts));
	json_decref(counts);
}
