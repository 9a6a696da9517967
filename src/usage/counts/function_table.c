/* The table `functions`. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "usage/counts/figures.h"
#include "usage/counts/tables.h"

#define SUMMARY_ROWS 12
#define SUMMARY_SHARE 0.001
#define FEW_ROWS 500

#define CAPTION "Each function's own work, without that of the functions it calls."

struct entry {
	const struct counts_function *function;
	double share; /* the greatest of its shares of instructions, FLOPs and DRAM traffic */
};

static const struct column columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "calls",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED,
	  .help = "Tail calls included" },
};

static void add_row(struct table *table, const struct entry *entry)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "function", entry->function->name);
	row_set_text(row, "object", entry->function->object_name);
	if (entry->function->no_calls)
		row_set_missing(row, "calls", "%s", entry->function->no_calls);
	else
		row_set_int(row, "calls", entry->function->calls);
	figures_fill_row(row, &entry->function->work);
}

static double share_of(uint64_t part, uint64_t total)
{
	return total ? (double)part / (double)total : 0;
}

static double greatest_share(const struct quantities *work, const struct quantities *total)
{
	return fmax(share_of(work->of[QUANTITY_INSTRUCTIONS], total->of[QUANTITY_INSTRUCTIONS]),
		    fmax(share_of(figures_flops(work), figures_flops(total)),
			 share_of(figures_dram_bytes(work), figures_dram_bytes(total))));
}

static int by_falling_share(const void *a, const void *b)
{
	const struct entry *first = a;
	const struct entry *second = b;

	if (first->share != second->share)
		return first->share < second->share ? 1 : -1;
	return strcmp(first->function->name, second->function->name) ?:
		       strcmp(first->function->object_name, second->function->object_name);
}

void counts_tabulate_functions(const struct counts *counts, struct document *document)
{
	struct table *table = document_add_table(document, "functions", "Functions", columns,
						 ARRAY_LENGTH(columns));
	struct entry *entries = memory_alloc(counts->function_count + 1, sizeof(*entries));
	double step_bytes = COUNTS_LINE_BYTES * counts->model.sample_rate;

	figures_add_columns(table, &counts->model, FIGURES_ALL);
	if (counts->model.is_on)
		table_set_caption(table, CAPTION " Modelled traffic comes in steps of %s.",
				  unit_format(step_bytes, UNIT_CAPACITY).text);
	else
		table_set_caption(table, CAPTION);
	for (size_t i = 0; i < counts->function_count; i++) {
		const struct counts_function *function = &counts->functions[i];

		entries[i] =
			(struct entry){ function, greatest_share(&function->work, &counts->total) };
	}
	qsort(entries, counts->function_count, sizeof(*entries), by_falling_share);
	if (counts->needs_few_rows && counts->function_count > FEW_ROWS)
		table->unlisted_rows = counts->function_count - FEW_ROWS;
	for (size_t i = 0; i < counts->function_count - table->unlisted_rows; i++) {
		add_row(table, &entries[i]);
		if (i < SUMMARY_ROWS && (entries[i].share > SUMMARY_SHARE || !i))
			table->summary_rows = i + 1;
	}
	free(entries);
}
