#include "assay/annotate/annotate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "assay/annotate/lines.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/code.h"

/* Of the run's time in user code. */
#define HOT_FUNCTION_SHARE 0.01
#define MOST_FUNCTIONS 30

/* Instructions, so that a page stays small. Each function gets some, and more by its time. */
#define ROOM_OF_EACH 50
#define ROOM_BY_TIME 6000
#define MOST_ROOM 2000

static const struct column columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "offset", .role = COLUMN_KEY, .type = TYPE_TEXT, .help = "In the object's file" },
	{ .name = "loop", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "line", .role = COLUMN_LABEL, .type = TYPE_INT },
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
	{ .name = "runs",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED },
	{ .name = "instruction", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "bytes", .role = COLUMN_LABEL, .type = TYPE_INT, .help = "Its length" },
};

static const struct chart chart = {
	.kind = CHART_CODE,
	.title = "Hot code",
	.table = CODE_INSTRUCTIONS_TABLE,
	.guides = CODE_LINES_TABLE,
	.y = "seconds",
	.detail = true,
};

static struct table *add_table(struct document *document)
{
	struct table *table = document_add_table(document, CODE_INSTRUCTIONS_TABLE, "Hot code",
						 columns, ARRAY_LENGTH(columns));

	table->detail = true;
	table_set_caption(table, "The instructions of the hot loops, and others that samples met. "
				 "A CPU runs many at once, so an instruction's time may belong to "
				 "one just before it.");
	return table;
}

static void add_instructions(struct table *table, const struct annotate_listing *listing)
{
	for (const struct annotate_instruction *item = listing->items;
	     item < listing->items + listing->count; item++) {
		struct row *row = annotate_add_row(table, listing->function, item->loop);
		char *offset = text_format("%#" PRIx64, item->offset);

		row_set_text(row, "offset", offset);
		row_set_text(row, "file", item->line.file);
		if (item->line.file)
			row_set_int(row, "line", item->line.line);
		row_set_real(row, "seconds", item->seconds);
		row_set_int(row, "runs", (int64_t)item->runs);
		row_set_text(row, "instruction", item->text);
		row_set_int(row, "bytes", item->size_bytes);
		free(offset);
	}
}

static int by_falling_time(const void *left, const void *right)
{
	double a = (*(const struct counts_function *const *)left)->time.seconds;
	double b = (*(const struct counts_function *const *)right)->time.seconds;

	return (a < b) - (a > b);
}

static const struct counts_function **find_hot(const struct counts *counts, size_t *count,
					       double *seconds)
{
	const struct counts_function **hot = memory_alloc(counts->function_count + 1, sizeof(*hot));

	*count = 0;
	*seconds = 0;
	for (size_t i = 0; i < counts->function_count; i++)
		*seconds += counts->functions[i].time.seconds;
	for (size_t i = 0; i < counts->function_count; i++)
		if (counts->functions[i].time.seconds > HOT_FUNCTION_SHARE * *seconds)
			hot[(*count)++] = &counts->functions[i];
	qsort(hot, *count, sizeof(*hot), by_falling_time);
	*count = MIN(*count, MOST_FUNCTIONS);
	return hot;
}

void annotate_code(const struct counts *counts, const struct profile *profile,
		   enum annotate_source source, struct document *document)
{
	struct annotate_run run = { .counts = counts, .source = source };
	struct profile_site *sites = profile_sites(profile, &run.site_count);
	double seconds;
	size_t count;
	const struct counts_function **hot = find_hot(counts, &count, &seconds);

	run.sites = sites;
	for (size_t i = 0; i < count; i++) {
		size_t room =
			ROOM_OF_EACH + (size_t)(ROOM_BY_TIME * hot[i]->time.seconds / seconds);
		struct annotate_listing listing = annotate_list(&run, hot[i], MIN(room, MOST_ROOM));

		add_instructions(add_table(document), &listing);
		annotate_lines_add(annotate_lines_table(source, document), &listing, source);
		free(listing.items);
	}
	if (count)
		document_add_chart(document, &chart);
	free(sites);
	free(hot);
}
