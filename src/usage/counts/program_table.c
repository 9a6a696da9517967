/* The table `programs`. */
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "usage/counts/figures.h"
#include "usage/counts/tables.h"

#define SUMMARY_ROWS 10

/* A long script starts processes without end. The totals and functions always hold them all. */
#define MOST_ROWS 1000

static const struct column columns[] = {
	{ .name = "number",
	  .heading = "no.",
	  .role = COLUMN_KEY,
	  .type = TYPE_INT,
	  .help = "In the order of starting; a process starts anew with each exec" },
	{ .name = "pid", .heading = "PID", .role = COLUMN_LABEL, .type = TYPE_INT },
	{ .name = "program", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "threads",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED,
	  .help = "All that it ever started" },
};

static void add_process_metrics(const struct counts *counts, struct document *document)
{
	struct map processes = { 0 };

	for (size_t i = 0; i < counts->program_count; i++) {
		const struct counts_program *program = &counts->programs[i];
		struct quantities *sum = map_get(&processes, program->pid);

		if (!sum)
			map_put(&processes, program->pid, sum = memory_alloc(1, sizeof(*sum)));
		quantities_add(sum, &program->work);
	}
	for (size_t i = 0, count = processes.count;
	     count > 1 && count <= MOST_ROWS && i < counts->program_count; i++) {
		const struct metrics_scope scope = { METRICS_TOTAL,
						     .pid = counts->programs[i].pid };
		struct quantities *sum = map_remove(&processes, scope.pid);

		if (sum && scope.pid)
			figures_add_metrics(metrics_table(document), &scope, sum, &counts->model,
					    FIGURES_MAIN);
		free(sum);
	}
	map_clear(&processes, free);
}

static int by_instructions(const void *a, const void *b)
{
	uint64_t first = (*(const struct counts_program *const *)a)->work.of[QUANTITY_INSTRUCTIONS];
	uint64_t second =
		(*(const struct counts_program *const *)b)->work.of[QUANTITY_INSTRUCTIONS];

	return (first < second) - (first > second);
}

void counts_tabulate_programs(const struct counts *counts, struct document *document)
{
	struct table *table = document_add_table(document, "programs", "Processes", columns,
						 ARRAY_LENGTH(columns));
	const struct counts_program **programs =
		memory_alloc(counts->program_count + 1, sizeof(*programs));

	figures_add_columns(table, &counts->model, FIGURES_MAIN);
	table->detail = counts->program_count < 2;
	table->summary_rows = SUMMARY_ROWS;
	if (counts->program_count > MOST_ROWS)
		table_set_caption(table, "The %d busiest of %zu.", MOST_ROWS,
				  counts->program_count);
	for (size_t i = 0; i < counts->program_count; i++)
		programs[i] = &counts->programs[i];
	qsort(programs, counts->program_count, sizeof(*programs), by_instructions);
	for (size_t i = 0; i < counts->program_count && i < MOST_ROWS; i++) {
		struct row *row = table_add_row(table);

		row_set_int(row, "number", programs[i]->number);
		row_set_int(row, "pid", programs[i]->pid);
		row_set_text(row, "program", programs[i]->path);
		row_set_int(row, "threads", programs[i]->threads);
		figures_fill_row(row, &programs[i]->work);
	}
	free(programs);
	add_process_metrics(counts, document);
}
