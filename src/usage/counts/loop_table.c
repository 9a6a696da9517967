/* The table `loops`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "usage/counts/tables.h"

#define MOST_ROWS 50
#define NAME_CELLS 72
#define SUMMARY_ROWS 12
#define SMALLEST_SHARE 0.001
#define NOTABLE_SHARE 0.05

static const struct column columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "offset",
	  .heading = "at",
	  .detail = true,
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "Of the loop's first instruction, in the object's file" },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "line",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .detail = true,
	  .help = "At which the loop begins" },
	{ .name = "place", .heading = "loop at", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "iterations",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .help = "Of the compiled loop, which may be unrolled" },
	{ .name = "instructions",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .better = BETTER_LOWER,
	  .detail = true },
	{ .name = "share",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .help = "Of all the program's instructions" },
	{ .name = "flops",
	  .heading = "FLOPs",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_FLOPS },
	{ .name = "widest", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "vectorised", .role = COLUMN_LABEL, .type = TYPE_BOOL },
};

struct table *counts_loop_table(struct document *document)
{
	struct table *table = document_add_table(document, "loops", "Hottest loops", columns,
						 ARRAY_LENGTH(columns));

	table_set_caption(table, "Each loop's own work, without inner loops and called functions. "
				 "Source lines need debug information (-g).");
	table->summary_rows = SUMMARY_ROWS;
	return table;
}

static void set_place(struct row *row, const struct counts_loop *loop)
{
	const struct counts_function *function = loop->function;
	char *text = text_format("%#" PRIx64, loop->offset);
	struct symbol_line line;

	row_set_text(row, "function", function->name);
	row_set_text(row, "object", function->object_name);
	row_set_text(row, "offset", text);
	row_set_text(row, "place", text);
	free(text);
	if (!counts_loop_line(loop, &line))
		return;
	text = text_format("%s:%d", basename(line.file), line.line);
	row_set_text(row, "file", line.file);
	row_set_int(row, "line", line.line);
	row_set_text(row, "place", text);
	free(text);
}

static double share_of(const struct counts_loop *loop, const struct counts *counts)
{
	return (double)loop->work.of[QUANTITY_INSTRUCTIONS] /
	       (double)counts->total.of[QUANTITY_INSTRUCTIONS];
}

struct row *counts_add_loop_row(struct table *table, const struct counts *counts,
				const struct counts_loop *loop)
{
	struct row *row = table_add_row(table);

	set_place(row, loop);
	row_set_int(row, "iterations", loop->iterations);
	row_set_real(row, "share", share_of(loop, counts));
	figures_fill_row(row, &loop->work);
	row_set_text(row, "widest", x86_width_name(loop->width));
	row_set_bool(row, "vectorised", loop->is_vectorised);
	row_set_source(row, SOURCE_COUNTED);
	return row;
}

static void remark_if_scalar(struct document *document, const struct row *row,
			     const struct counts_loop *loop, double share)
{
	char *function = function_name_brief(row_text(row, "function"), NAME_CELLS);
	uint64_t flops = figures_flops(&loop->work);

	if (!loop->is_vectorised && share >= NOTABLE_SHARE && flops)
		document_add_remark(document, FINDING_NOTE, "loop-not-vectorised",
				    "The loop at %s in %s is not vectorised. It runs %s of all "
				    "instructions, and does %s.",
				    row_text(row, "place"), function,
				    unit_format(share, UNIT_SHARE).text,
				    unit_format(flops, UNIT_FLOPS).text);
	free(function);
}

static int by_instructions(const void *a, const void *b)
{
	uint64_t first = (*(const struct counts_loop *const *)a)->work.of[QUANTITY_INSTRUCTIONS];
	uint64_t second = (*(const struct counts_loop *const *)b)->work.of[QUANTITY_INSTRUCTIONS];

	return (first < second) - (first > second);
}

void counts_tabulate_loops(const struct counts *counts, struct document *document)
{
	const struct counts_loop **loops = memory_alloc(counts->loop_count + 1, sizeof(*loops));
	struct table *table = counts_loop_table(document);

	for (size_t i = 0; i < counts->loop_count; i++)
		loops[i] = &counts->loops[i];
	qsort(loops, counts->loop_count, sizeof(*loops), by_instructions);
	for (size_t i = 0; i < counts->loop_count && i < MOST_ROWS; i++) {
		double share = share_of(loops[i], counts);

		if (share >= SMALLEST_SHARE)
			remark_if_scalar(document, counts_add_loop_row(table, counts, loops[i]),
					 loops[i], share);
	}
	free(loops);
}
