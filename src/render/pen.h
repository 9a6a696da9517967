/* Writes lines of terminal text: colours, padding that never trails, and wrapping. */
#pragma once

#include "render/render.h"

enum pen_ink {
	INK_PLAIN,
	INK_BOLD,
	INK_DIM,
	INK_VIOLATION,
	INK_WARNING,
	INK_NOTE,
	INK_SERIES, /* the first of INK_SERIES_COUNT */
};

#define INK_SERIES_COUNT 6

struct pen {
	FILE *out;
	const struct render_options *options;
	size_t column; /* cells written on this line */
	bool started;  /* something has been written */
};

/* `text` must be printable. */
void pen_write(struct pen *pen, enum pen_ink ink, const char *text);

/* Starts `text` at `column`, or where the line has got to if that is further. */
void pen_write_at(struct pen *pen, size_t column, enum pen_ink ink, const char *text);
void pen_end_line(struct pen *pen);

/* An empty line, unless this is the top. */
void pen_begin_block(struct pen *pen);

/* Any text, wrapped if there is a terminal, each line starting at `indent`. Ends the line. */
void pen_paragraph(struct pen *pen, size_t indent, enum pen_ink ink, const char *text);

/* Takes from the printable `*text` a new line of at most `width` cells, broken between words where
 * it can be. NULL when nothing is left. */
char *pen_take_line(const char **text, size_t width);

/* A new copy of printable text, cut to `width` cells with an ellipsis. */
char *pen_shorten(const char *text, size_t width);
