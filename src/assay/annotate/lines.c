#include "assay/annotate/lines.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/code.h"

#define LARGEST_SOURCE_BYTES (16 << 20)
#define LONGEST_LINE_BYTES 240

/* Between two lines of one nest of loops, this many with no code of their own are shown too. */
#define LONGEST_GAP 12

static const struct column columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "file", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "line", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "loop",
	  .help = "That which runs most of its instructions",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT },
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
	{ .name = "instructions",
	  .help = "Executed, of those in the table `disassembly`",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED },
	{ .name = "text", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

/* A source file, read from its start to its end. */
struct reader {
	const char *name;
	char *text;
	const char *problem; /* why there is no text */
	char *rest;
	int next_line;
};

struct line_sum {
	const struct annotate_instruction *busiest;
	double seconds;
	uint64_t instructions;
	bool shows_text;
};

struct table *annotate_lines_table(enum annotate_source source, struct document *document)
{
	static const char *const captions[] = {
		[ANNOTATE_LOOPS] = "This result holds the source text of the hot loops alone. "
				   "--source=functions adds the rest of the hot functions, and "
				   "--source=none leaves it all out.",
		[ANNOTATE_FUNCTIONS] =
			"This result holds the hot functions' source, as --source asked.",
		[ANNOTATE_NONE] = "This result holds no source text, as --source=none asked.",
	};
	struct table *table = document_add_table(document, CODE_LINES_TABLE, "Annotated source",
						 columns, ARRAY_LENGTH(columns));

	table->detail = true;
	table_set_caption(table, "%s", captions[source]);
	return table;
}

static int open_source(struct symbol_object *object, const struct annotate_instruction *item)
{
	const char *folder = symbols_build_folder(object, item->offset);
	const char *file = item->line.file;
	char *path = *file == '/' || !folder ? text_copy(file) : text_format("%s/%s", folder, file);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	free(path);
	return fd;
}

/* Lines of a file that was edited after the build would stand beside another line's time. */
static struct reader read_source(struct symbol_object *object,
				 const struct annotate_instruction *item)
{
	struct reader reader = { .name = item->line.file, .next_line = 1 };
	int fd = open_source(object, item);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		reader.problem = "the source file is not here";
	else if (file_identity_of(&status).modified_nanoseconds > symbols_built_nanoseconds(object))
		reader.problem = "the source file has changed since the program was built";
	else if (file_read_fd(fd, LARGEST_SOURCE_BYTES, &reader.text, NULL) < 0)
		reader.problem = "the source file is too large or can't be read";
	if (fd >= 0)
		close(fd);
	reader.rest = reader.text;
	return reader;
}

static void set_text(struct row *row, struct reader *reader, int line)
{
	char *text = NULL;

	for (; reader->rest && reader->next_line <= line; reader->next_line++)
		text = strsep(&reader->rest, "\n");
	if (!text || reader->next_line <= line) {
		row_set_missing(row, "text", "%s",
				reader->problem ?: "the source file has no such line");
		return;
	}
	text[MIN(strcspn(text, "\r"), LONGEST_LINE_BYTES)] = '\0';
	row_set_text(row, "text", text);
}

static int by_line(const void *left, const void *right)
{
	const struct annotate_instruction *a = *(const struct annotate_instruction *const *)left;
	const struct annotate_instruction *b = *(const struct annotate_instruction *const *)right;

	return strcmp(a->line.file, b->line.file) ?: a->line.line - b->line.line;
}

/* Takes the instructions of one line from the front of the range. */
static struct line_sum sum_line(const struct annotate_instruction ***at,
				const struct annotate_instruction **end,
				enum annotate_source source)
{
	struct line_sum sum = { .busiest = **at, .shows_text = source == ANNOTATE_FUNCTIONS };

	for (; *at < end && by_line(*at, &sum.busiest) == 0; (*at)++) {
		const struct annotate_instruction *item = **at;

		sum.busiest = item->runs > sum.busiest->runs ? item : sum.busiest;
		sum.seconds += item->seconds;
		sum.instructions += item->runs;
		sum.shows_text |= source == ANNOTATE_LOOPS && item->is_in_hot_loop;
	}
	return sum;
}

static const struct counts_loop *nest_of(const struct counts_loop *loop)
{
	while (loop && loop->outer)
		loop = loop->outer;
	return loop;
}

static bool fills_gap(const struct line_sum *above, const struct line_sum *below,
		      enum annotate_source source)
{
	return above->shows_text && below->shows_text &&
	       text_equal(above->busiest->line.file, below->busiest->line.file) &&
	       below->busiest->line.line - above->busiest->line.line - 1 <= LONGEST_GAP &&
	       (source == ANNOTATE_FUNCTIONS ||
		nest_of(above->busiest->loop) == nest_of(below->busiest->loop));
}

static struct row *add_line(struct table *table, const struct counts_function *function,
			    const struct counts_loop *loop, const char *file, int line)
{
	struct row *row = annotate_add_row(table, function, loop);

	row_set_text(row, "file", file);
	row_set_int(row, "line", line);
	return row;
}

static void add_sum(struct table *table, const struct counts_function *function,
		    const struct line_sum *sum, struct reader *reader)
{
	const struct symbol_line *line = &sum->busiest->line;
	struct row *row = add_line(table, function, sum->busiest->loop, line->file, line->line);

	row_set_real(row, "seconds", sum->seconds);
	row_set_int(row, "instructions", (int64_t)sum->instructions);
	if (!sum->shows_text)
		return;
	if (!text_equal(reader->name, line->file)) {
		free(reader->text);
		*reader = read_source(function->object, sum->busiest);
	}
	set_text(row, reader, line->line);
}

void annotate_lines_add(struct table *table, const struct annotate_listing *listing,
			enum annotate_source source)
{
	const struct annotate_instruction **items =
		memory_alloc(listing->count + 1, sizeof(*items));
	struct line_sum above = { 0 };
	struct reader reader = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < listing->count; i++)
		if (listing->items[i].line.file)
			items[count++] = &listing->items[i];
	qsort(items, count, sizeof(*items), by_line);
	for (const struct annotate_instruction **at = items; at < items + count;) {
		const struct line_sum sum = sum_line(&at, items + count, source);

		if (reader.text && fills_gap(&above, &sum, source))
			for (int line = above.busiest->line.line + 1; line < sum.busiest->line.line;
			     line++)
				set_text(
					add_line(table, listing->function, NULL, reader.name, line),
					&reader, line);
		add_sum(table, listing->function, &sum, &reader);
		above = sum;
	}
	free(reader.text);
	free(items);
}
