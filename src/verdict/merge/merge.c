#include "verdict/merge/merge.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/completeness.h"
#include "result/metrics.h"
#include "verdict/figures.h"
#include "verdict/merge/combine.h"
#include "verdict/merge/outliers.h"

#define NAMED_RUNS 3
#define OF_ONE_RUN ", of the first run alone"

/* Below this, ranks are called balanced. */
#define NOTABLE_IMBALANCE 0.05

/* Who had the finding at the same position in the document. */
struct witnesses {
	size_t first[NAMED_RUNS];
	size_t last;
	size_t count;
};

struct merge {
	struct document *document;
	bool keep_rows;
	struct runs runs;
	struct pool *pools;
	size_t pool_count;
	struct witnesses *witnesses;
	size_t witness_count;
	json_t *seen;	    /* findings, with their positions; charts and listings */
	json_t *summaries;  /* of every run, in turn */
	json_t *conditions; /* that all runs share */
	char *title;	    /* of the first run */
};

struct merge *merge_open(struct document *document, bool keep_rows)
{
	struct merge *merge = memory_alloc(1, sizeof(*merge));

	merge->document = document;
	merge->keep_rows = keep_rows;
	merge->seen = memory_require(json_object());
	merge->summaries = memory_require(json_array());
	return merge;
}

void merge_close(struct merge *merge)
{
	for (size_t i = 0; i < merge->pool_count; i++)
		pool_release(&merge->pools[i]);
	runs_release(&merge->runs);
	json_decref(merge->seen);
	json_decref(merge->summaries);
	json_decref(merge->conditions);
	free(merge->pools);
	free(merge->witnesses);
	free(merge->title);
	free(merge);
}

/* The column by which a table with a summary is ordered, as a new string; or NULL. */
static char *find_order(const struct table *table)
{
	for (size_t i = 0; table->summary_rows && i < table->column_count; i++) {
		const char *name = table->columns[i].name;
		size_t row = 1;

		while (row < table->row_count &&
		       row_real(table->rows[row], name) <= row_real(table->rows[row - 1], name))
			row++;
		if (row == table->row_count && table->columns[i].role == COLUMN_VALUE &&
		    row_real(table->rows[row - 1], name) < row_real(table->rows[0], name))
			return text_copy(name);
	}
	return NULL;
}

static struct pool *find_pool(struct merge *merge, const struct table *table)
{
	struct pool *pool;

	for (size_t i = 0; i < merge->pool_count; i++)
		if (text_equal(merge->pools[i].table->id, table->id))
			return &merge->pools[i];
	pool = ARRAY_APPEND(merge->pools, merge->pool_count);
	pool->table = document_add_table(merge->document, table->id, table->title, NULL, 0);
	pool->table->is_saved = true;
	pool->table->caption = text_copy(table->caption);
	pool->order = find_order(table);
	pool->table->detail = table->detail;
	pool->table->summary_rows = table->summary_rows;
	return pool;
}

static void keep_rows(struct merge *merge, const struct table *table)
{
	char *id = text_format("%s_by_run", table->id);
	char *title = text_format("%s of each run", table->title);
	struct table *kept = document_add_table(merge->document, id, title, NULL, 0);

	runs_add_keys(kept);
	for (size_t i = 0; i < table->column_count; i++)
		table_add_column(kept, &table->columns[i]);
	kept->detail = table->detail;
	for (size_t i = 0; i < table->row_count; i++)
		runs_set_keys(table_copy_row(kept, table->rows[i]), &merge->runs,
			      merge->runs.count - 1);
	free(title);
	free(id);
}

/* The position that was stored with these words when they were first seen, which may be now. */
static size_t remember(struct merge *merge, const char *kind, const char *first, const char *second,
		       const char *third, size_t position)
{
	char *key = text_format("%s\n%s\n%s\n%s", kind, first ? first : "", second ? second : "",
				third ? third : "");

	if (json_object_get(merge->seen, key))
		position = json_integer_value(json_object_get(merge->seen, key));
	else
		json_object_set_new(merge->seen, key, json_integer((json_int_t)position));
	free(key);
	return position;
}

static void add_finding(struct merge *merge, const struct finding *finding, size_t run)
{
	size_t position = remember(merge, "finding", finding->id, finding->subject, finding->query,
				   merge->witness_count);
	struct witnesses *witnesses;

	if (position == merge->witness_count) {
		document_add_finding(merge->document, finding);
		(void)ARRAY_APPEND(merge->witnesses, merge->witness_count);
	}
	witnesses = &merge->witnesses[position];
	if (witnesses->count && witnesses->last == run)
		return;
	if (witnesses->count < NAMED_RUNS)
		witnesses->first[witnesses->count] = run;
	witnesses->last = run;
	witnesses->count++;
}

/* Text can't be merged, so the first run's stands for all, and says so if they differ. */
static void add_listing(struct merge *merge, const struct listing *listing)
{
	struct document *document = merge->document;
	size_t position =
		remember(merge, "listing", listing->id, NULL, NULL, document->listing_count);
	struct listing *kept;

	if (position == document->listing_count)
		document_copy_listing(document, listing);
	kept = &document->listings[position];
	if (kept->title && !text_equal(kept->text, listing->text) &&
	    !text_ends_with(kept->title, OF_ONE_RUN))
		text_append(&kept->title, OF_ONE_RUN);
}

static void add_illustrations(struct merge *merge, const struct document *result)
{
	struct document *document = merge->document;

	for (size_t i = 0; i < result->chart_count; i++) {
		const struct chart *chart = &result->charts[i];

		if (remember(merge, "chart", chart->table, chart->title, NULL,
			     document->chart_count) == document->chart_count)
			document_add_chart(document, chart);
	}
	for (size_t i = 0; i < result->listing_count; i++)
		add_listing(merge, &result->listings[i]);
}

static void keep_common_conditions(struct merge *merge, const struct document *result)
{
	const char *name;
	json_t *value;
	void *next;

	if (!merge->conditions)
		merge->conditions = json_copy(json_object_get(result->run, "conditions"));
	json_object_foreach_safe (merge->conditions, next, name, value) {
		if (!json_equal(value, document_condition(result, name)))
			json_object_del(merge->conditions, name);
	}
}

int merge_add(struct merge *merge, const struct document *result, const char *file,
	      struct error *err)
{
	size_t run = merge->runs.count;

	for (size_t i = 0; i < result->table_count; i++)
		if (figures_of_merge(result->tables[i]))
			return error_set(err, EINVAL,
					 "'%s' is a merge itself; name the files that it came from",
					 file);
	if (!run)
		merge->title = text_copy(result->title);
	runs_add(&merge->runs, result, file, merge->document);
	for (size_t i = 0; i < result->table_count; i++) {
		pool_add(find_pool(merge, result->tables[i]), result->tables[i], run);
		if (merge->keep_rows)
			keep_rows(merge, result->tables[i]);
	}
	for (size_t i = 0; i < result->finding_count; i++)
		add_finding(merge, &result->findings[i], run);
	for (size_t i = 0; i < result->summary_count; i++)
		json_array_append_new(merge->summaries, json_string(result->summary[i]));
	add_illustrations(merge, result);
	keep_common_conditions(merge, result);
	return 0;
}

static void name_witnesses(struct merge *merge)
{
	for (size_t i = 0; i < merge->witness_count; i++) {
		const struct witnesses *witnesses = &merge->witnesses[i];
		char *message = (char *)merge->document->findings[i].message;

		if (witnesses->count == merge->runs.count) {
			text_append(&message, " (Every run.)");
		} else {
			for (size_t j = 0; j < witnesses->count && j < NAMED_RUNS; j++)
				text_append(&message, "%s%s", j ? ", " : " (In ",
					    merge->runs.items[witnesses->first[j]].name);
			if (witnesses->count > NAMED_RUNS)
				text_append(&message, " and %zu more",
					    witnesses->count - NAMED_RUNS);
			text_append(&message, ".)");
		}
		merge->document->findings[i].message = message;
	}
}

/* Instructions would not do for a program with arithmetic: a rank that waits spins. */
static void describe_ranks(struct document *document)
{
	const struct table *across = document_table(document, "metrics_across");
	bool has_flops =
		metrics_value(document_table(document, "metrics"), METRICS_TOTAL, "flops") > 0;
	const struct row *work =
		metrics_find(across, METRICS_TOTAL, has_flops ? "flops" : "instructions");
	char *text;

	if (!work || !row_has(work, "sum"))
		return;
	text = text_format(
		"In all, %s%s",
		unit_format(row_real(work, "sum"), has_flops ? UNIT_FLOPS : UNIT_COUNT).text,
		has_flops ? "" : " instructions");
	if (row_real(work, "imbalance") >= NOTABLE_IMBALANCE)
		text_append(&text, "; %s does %.0f%% more than the mean", row_text(work, "highest"),
			    row_real(work, "imbalance") * 100);
	else
		text_append(&text, ", evenly shared");
	document_add_summary(document, "%s.", text);
	free(text);
}

static void describe(struct merge *merge)
{
	const struct runs *runs = &merge->runs;
	struct document *document = merge->document;
	json_t *sentence;
	size_t index;

	document_set_title(document, "%zu %s on %zu host%s%s%s", runs->count,
			   runs->are_ranks ? "ranks" : "runs", runs->host_count,
			   runs->host_count == 1 ? "" : "s",
			   runs->are_alike && merge->title ? ": " : "",
			   runs->are_alike && merge->title ? merge->title : "");
	if (runs->are_ranks)
		describe_ranks(document);
	outliers_describe(document);
	json_array_foreach (runs->are_alike ? NULL : merge->summaries, index, sentence)
		document_add_summary(document, "%s", json_string_value(sentence));
	json_object_set(document->run, "conditions", merge->conditions);
	json_object_set_new(document->run, "rank", json_null());
	json_object_set_new(document->run, "host",
			    runs->host_count == 1 ? json_string(runs->items[0].host) : json_null());
	document_set_condition_int(document, "merged_runs", (int64_t)runs->count);
}

/* Summed rates don't belong under the ceilings of one rank. */
static void drop_rooflines(struct document *document)
{
	for (size_t i = document->chart_count; i--;)
		if (text_equal(document->charts[i].table, "roofline"))
			document_remove_chart(document, i);
}

void merge_finish(struct merge *merge)
{
	struct document *document = merge->document;
	struct table *across;

	runs_settle(&merge->runs, document);
	for (size_t i = 0; i < merge->pool_count; i++) {
		pool_settle(&merge->pools[i]);
		outliers_find(&merge->pools[i], &merge->runs, document);
		combine_pool(&merge->pools[i], &merge->runs, document);
		if (merge->pools[i].order)
			table_sort_descending(merge->pools[i].table, merge->pools[i].order);
	}
	across = document_table(document, "metrics_across");
	if (across && merge->runs.are_ranks) {
		across->detail = document_table(document, "metrics")->detail;
		document_table(document, "metrics")->detail = true;
		drop_rooflines(document);
	}
	name_witnesses(merge);
	describe(merge);
	completeness_mark(document);
}
