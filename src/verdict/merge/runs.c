#include "verdict/merge/runs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"

#define SUMMARY_ROWS 16

/* What the table shows of each run, if it has them. */
static const char *const headline_metrics[] = {
	"seconds", "instructions", "flops", "dram_bytes", "flops_per_second",
};

void runs_add_keys(struct table *table)
{
	static const struct column keys[] = {
		{ .name = "run", .role = COLUMN_KEY, .type = TYPE_INT, .detail = true },
		{ .name = "host", .role = COLUMN_KEY, .type = TYPE_TEXT },
		{ .name = "rank", .role = COLUMN_KEY, .type = TYPE_INT },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		table_add_column(table, &keys[i]);
}

void runs_set_keys(struct row *row, const struct runs *runs, size_t index)
{
	row_set_int(row, "run", (int64_t)index + 1);
	row_set_text(row, "host", runs->items[index].host);
	if (runs->items[index].rank >= 0)
		row_set_int(row, "rank", runs->items[index].rank);
}

static void add_headline(struct table *table, struct row *row, const struct row *metric)
{
	const struct column column = {
		.name = row_text(metric, "metric"),
		.role = COLUMN_VALUE,
		.type = TYPE_ANY,
		.unit = unit_from_name(row_text(metric, "unit")),
		.better = better_from_name(row_text(metric, "better")),
		.source = row_source(metric, NULL),
	};

	table_add_column(table, &column);
	table->detail = false;
	json_object_set(row->cells, column.name, json_object_get(metric->cells, "value"));
	if (row_note(metric, NULL))
		row_add_note(row, column.name, "%s", row_note(metric, NULL));
}

static void add_row(const struct runs *runs, const struct document *result,
		    struct document *document)
{
	struct table *table = document_add_table(document, "runs", "Runs", NULL, 0);
	struct row *row = table_add_row(table);

	table->summary_rows = SUMMARY_ROWS;
	table->detail |= runs->count == 1;
	runs_add_keys(table);
	table_add_column(table, &(struct column){ .name = "file", .role = COLUMN_LABEL });
	runs_set_keys(row, runs, runs->count - 1);
	row_set_text(row, "file", runs->items[runs->count - 1].file);
	for (size_t i = 0; i < ARRAY_LENGTH(headline_metrics); i++) {
		const struct row *metric = metrics_find(document_table(result, "metrics"),
							METRICS_TOTAL, headline_metrics[i]);

		if (metric && row_has(metric, "value"))
			add_headline(table, row, metric);
	}
}

static char *copy_string(const json_t *string)
{
	return text_copy(json_is_string(string) ? json_string_value(string) : "");
}

static char *program_of(const struct document *result)
{
	char *words = text_copy("");
	bool has_begun = false;
	json_t *word;
	size_t index;

	json_array_foreach (json_object_get(result->run, "argv"), index, word) {
		if (has_begun && json_is_string(word))
			text_append(&words, "%s%s", *words ? " " : "", json_string_value(word));
		has_begun |= text_equal(json_string_value(word), "--");
	}
	return words;
}

void runs_add(struct runs *runs, const struct document *result, const char *file,
	      struct document *document)
{
	const json_t *rank = json_object_get(result->run, "rank");

	*ARRAY_APPEND(runs->items, runs->count) = (struct runs_member){
		.file = text_copy(file),
		.host = copy_string(json_object_get(result->run, "host")),
		.command = copy_string(json_array_get(json_object_get(result->run, "argv"), 1)),
		.program = program_of(result),
		.job = copy_string(document_condition(result, "job")),
		.rank = json_is_integer(rank) ? MIN(json_integer_value(rank), INT32_MAX) : -1,
		.rank_count = json_integer_value(document_condition(result, "ranks")),
	};
	add_row(runs, result, document);
}

enum aspect { ASPECT_HOST, ASPECT_COMMAND, ASPECT_JOB, ASPECT_RANK };

static size_t count_distinct(const struct runs *runs, enum aspect aspect)
{
	json_t *seen = memory_require(json_object());
	size_t count;

	for (const struct runs_member *run = runs->items; run < runs->items + runs->count; run++) {
		char *rank = text_format("%lld", (long long)run->rank);
		const char *const aspects[] = { run->host, run->command, run->job, rank };

		json_object_set_new(seen, aspects[aspect], json_true());
		free(rank);
	}
	count = json_object_size(seen);
	json_decref(seen);
	return count;
}

static void settle_ranks(struct runs *runs, struct document *document)
{
	size_t distinct = count_distinct(runs, ASPECT_RANK);
	bool all_ranked = true;
	int64_t expected = 0;

	for (const struct runs_member *run = runs->items; run < runs->items + runs->count; run++) {
		all_ranked &= run->rank >= 0;
		expected = MAX(expected, MAX(run->rank + 1, run->rank_count));
	}
	runs->are_ranks = all_ranked && distinct == runs->count && runs->are_alike;
	if (!runs->are_ranks && distinct > 1)
		document_add_remark(document, FINDING_WARNING, "not-one-launch",
				    "These are not the ranks of one launch (%s), so nothing is "
				    "summed: each figure is a median.",
				    !all_ranked	    ? "some have no rank" :
				    runs->are_alike ? "a rank occurs twice" :
						      "their commands differ");
	if (runs->are_ranks && (uint64_t)expected > runs->count)
		document_add_remark(document, FINDING_WARNING, "ranks-missing",
				    "Only %zu of %lld ranks are here, so the sums are too low.",
				    runs->count, (long long)expected);
	if (runs->are_ranks && count_distinct(runs, ASPECT_JOB) > 1)
		document_add_remark(document, FINDING_WARNING, "jobs-differ",
				    "The ranks come from different jobs. Is a file left over from "
				    "an earlier launch?");
}

static void warn_of_other_programs(const struct runs *runs, struct document *document)
{
	const struct runs_member *first = NULL;

	for (const struct runs_member *run = runs->items; run < runs->items + runs->count; run++) {
		if (!*run->program)
			continue;
		first = first ?: run;
		if (text_equal(run->program, first->program))
			continue;
		document_add_remark(document, FINDING_WARNING, "programs-differ",
				    "%s ran '%s' and %s ran '%s', so their medians describe "
				    "neither. To compare them, use 'hwassay diff'.",
				    first->file, first->program, run->file, run->program);
		return;
	}
}

void runs_settle(struct runs *runs, struct document *document)
{
	runs->host_count = count_distinct(runs, ASPECT_HOST);
	runs->are_alike = count_distinct(runs, ASPECT_COMMAND) == 1;
	settle_ranks(runs, document);
	if (!runs->are_ranks)
		warn_of_other_programs(runs, document);
	for (struct runs_member *run = runs->items; run < runs->items + runs->count; run++) {
		if (runs->host_count == runs->count)
			run->name = text_copy(run->host);
		else if (runs->are_ranks)
			run->name = text_format("rank %lld", (long long)run->rank);
		else
			run->name = text_copy(run->file);
	}
}

void runs_release(struct runs *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		free(runs->items[i].file);
		free(runs->items[i].host);
		free(runs->items[i].command);
		free(runs->items[i].program);
		free(runs->items[i].job);
		free(runs->items[i].name);
	}
	free(runs->items);
}
