#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/translate/figures.h"
#include "usage/translate/tables.h"

#define SUMMARY_ROWS 12
#define SUMMARY_SHARE 0.001

#define CAPTION "Each function's own work, without that of the functions it calls."

struct function {
	const char *name;
	const char *object;
	struct quantities work;
	double share; /* the greatest of its shares of instructions, FLOPs and DRAM traffic */
	int64_t calls;
	bool was_entered;    /* at its first instruction */
	bool loops_to_start; /* by a branch whose outcomes were not counted */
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

/* The calls are the runs of the first instruction, less the function's own branches to it. */
static void count_calls(struct function *function, const struct piece *piece, uint64_t start)
{
	enum session_site_kind kind = piece->site.kind;

	if (piece_is_run(piece) && piece->site.size_bytes && piece->site.offset == start) {
		function->calls += piece->runs;
		function->was_entered = true;
	}
	if (kind == SITE_PLAIN || kind == SITE_ELEMENTS || piece_target(piece) != start)
		return;
	function->calls += kind == SITE_NOT_TAKEN ? piece->runs : -piece->runs;
	function->loops_to_start |= kind == SITE_CONDITIONAL && !piece->site.paired && piece->runs;
}

static int by_name(const void *a, const void *b)
{
	const struct function *first = a;
	const struct function *second = b;

	return strcmp(first->name, second->name) ?: strcmp(first->object, second->object);
}

static struct function *gather(const struct harvest *harvest, size_t *count)
{
	const struct symbol_function *last = NULL;
	struct function *functions = NULL;

	for (size_t i = 0; i < harvest->piece_count; i++) {
		const struct piece *piece = harvest->pieces[i];
		struct symbol_function *symbol =
			symbols_function(piece->object, piece->site.offset);

		if (!functions || symbol != last)
			*ARRAY_APPEND(functions, *count) = (struct function){
				.name = symbols_function_name(symbol),
				.object = symbols_object_name(piece->object),
			};
		last = symbol;
		quantities_add(&functions[*count - 1].work, &piece->work);
		count_calls(&functions[*count - 1], piece, symbols_function_offset(symbol));
	}
	if (functions)
		qsort(functions, *count, sizeof(*functions), by_name);
	return functions;
}

static void merge(struct function *sum, const struct function *part)
{
	quantities_add(&sum->work, &part->work);
	sum->calls += part->calls;
	sum->was_entered |= part->was_entered;
	sum->loops_to_start |= part->loops_to_start;
}

static void add_row(struct table *table, const struct function *function)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "function", function->name);
	row_set_text(row, "object", function->object);
	if (!function->was_entered || text_equal(function->name, SYMBOLS_UNKNOWN) ||
	    text_equal(function->name, SYMBOLS_JIT))
		row_set_missing(row, "calls", "no known start of a function was passed");
	else if (function->loops_to_start || function->calls < 0)
		row_set_missing(row, "calls", "its calls can't be told from its loops");
	else
		row_set_int(row, "calls", function->calls);
	figures_fill_row(row, &function->work);
}

/* Of functions sorted by name. Returns how many are left. */
static size_t merge_namesakes(struct function *functions, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (kept && by_name(&functions[kept - 1], &functions[i]) == 0)
			merge(&functions[kept - 1], &functions[i]);
		else
			functions[kept++] = functions[i];
	return kept;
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
	const struct function *first = a;
	const struct function *second = b;

	return (first->share < second->share) - (first->share > second->share) ?: by_name(a, b);
}

void functions_add_table(const struct harvest *harvest, const struct session_settings *settings,
			 struct document *document)
{
	struct table *table = document_add_table(document, "functions", "Functions", columns,
						 ARRAY_LENGTH(columns));
	size_t count = 0;
	struct function *functions = gather(harvest, &count);

	figures_add_columns(table, settings, FIGURES_ALL);
	if (settings->models)
		table_set_caption(
			table, CAPTION " Modelled traffic comes in steps of %s.",
			unit_format(CACHE_LINE_BYTES * settings->sample_rate, UNIT_CAPACITY).text);
	else
		table_set_caption(table, CAPTION);
	count = merge_namesakes(functions, count);
	for (size_t i = 0; i < count; i++)
		functions[i].share = greatest_share(&functions[i].work, &harvest->total);
	if (functions)
		qsort(functions, count, sizeof(*functions), by_falling_share);
	for (size_t i = 0; i < count; i++) {
		add_row(table, &functions[i]);
		if (i < SUMMARY_ROWS && functions[i].share > SUMMARY_SHARE)
			table->summary_rows = i + 1;
	}
	free(functions);
}
