#include "render/pen.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

/* Longer lines of prose are hard to follow, however wide the terminal. */
#define WIDEST_PROSE_CELLS 110
#define NARROWEST_PROSE_CELLS 20

static const char *const ink_codes[INK_SERIES + INK_SERIES_COUNT] = {
	NULL, "1", "2", "1;31", "1;33", "1;36", "34", "33", "32", "35", "36", "31",
};

void pen_write(struct pen *pen, enum pen_ink ink, const char *text)
{
	if (pen->options->colour && ink_codes[ink] && *text)
		fprintf(pen->out, "\033[%sm%s\033[0m", ink_codes[ink], text);
	else
		fputs(text, pen->out);
	pen->column += text_width(text);
	pen->started = true;
}

void pen_write_at(struct pen *pen, size_t column, enum pen_ink ink, const char *text)
{
	if (!text || !*text)
		return;
	for (; pen->column < column; pen->column++)
		fputc(' ', pen->out);
	pen_write(pen, ink, text);
}

void pen_end_line(struct pen *pen)
{
	fputc('\n', pen->out);
	pen->column = 0;
}

void pen_begin_block(struct pen *pen)
{
	if (pen->started)
		pen_end_line(pen);
}

/* The bytes at the start of `text` that fill at most `width` cells. */
static size_t fitting_bytes(const char *text, size_t width)
{
	size_t bytes = 0;

	while (text[bytes]) {
		char character[5] = { text[bytes] };
		size_t length = 1;
		size_t cells;

		for (; length < 4 && (text[bytes + length] & 0xc0) == 0x80; length++)
			character[length] = text[bytes + length];
		cells = length == 1 ? 1 : text_width(character);
		if (cells > width && bytes)
			break;
		width -= MIN(cells, width);
		bytes += length;
	}
	return bytes;
}

char *pen_take_line(const char **text, size_t width)
{
	const char *start = *text;
	size_t bytes = fitting_bytes(start, width);

	if (!bytes)
		return NULL;
	if (start[bytes]) {
		const char *space = memrchr(start + 1, ' ', bytes);

		bytes = space ? (size_t)(space - start) : bytes;
	}
	*text = start + bytes + strspn(start + bytes, " ");
	return memory_require(strndup(start, bytes));
}

char *pen_shorten(const char *text, size_t width)
{
	if (text_width(text) <= width)
		return text_copy(text);
	return text_format("%.*s…", width > 1 ? (int)fitting_bytes(text, width - 1) : 0, text);
}

static size_t prose_room(const struct pen *pen, size_t indent)
{
	size_t width = MIN(pen->options->width_cells, WIDEST_PROSE_CELLS);
	size_t start = MAX(indent, pen->column);

	if (!width)
		return SIZE_MAX;
	return width > start + NARROWEST_PROSE_CELLS ? width - start : NARROWEST_PROSE_CELLS;
}

void pen_paragraph(struct pen *pen, size_t indent, enum pen_ink ink, const char *text)
{
	char *copy = text_copy(text);

	for (char *rest = copy; rest;) {
		char *printable = text_to_printable(strsep(&rest, "\n"));
		const char *left = printable;
		char *line;

		while ((line = pen_take_line(&left, prose_room(pen, indent)))) {
			pen_write_at(pen, indent, ink, line);
			pen_end_line(pen);
			free(line);
		}
		free(printable);
	}
	if (pen->column)
		pen_end_line(pen);
	free(copy);
}
