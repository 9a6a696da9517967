/* A table arranged for people. Empty and constant columns are folded away, each figure's grade is
 * stated once, and notes become footnotes. The terminal, Markdown and HTML all show this. */
#pragma once

#include "render/cell.h"

struct view_column {
	const struct column *column; /* NULL in the column of the rows' sources */
	char *heading;
	char *unit;	    /* when it stands in the heading instead of in every cell */
	enum source source; /* when the columns differ in it */
	bool is_numeric;
	bool holds_names; /* of code, made short */
	struct cell *cells;
};

struct view_note {
	char *text;
	size_t number;	  /* 0 when it holds for every row, which then needs no mark */
	size_t row_count; /* that it holds for */
};

struct view_row {
	const struct row *row;
	char *marks; /* "[1][3]", or NULL */
};

/* Every string is printable. */
struct view {
	char *title;
	char *constants;    /* "device cpu, precision fp64", or NULL */
	enum source source; /* when all figures share it */
	struct view_column *columns;
	size_t column_count;
	struct view_row *rows;
	size_t row_count;
	struct view_note *notes;
	size_t note_count;
};

enum view_flag {
	VIEW_DETAILS = 1 << 0,	   /* detail columns, and rows past summary_rows */
	VIEW_EXACT = 1 << 1,	   /* every digit of counts */
	VIEW_NO_TAIL = 1 << 2,	   /* but only a few hundred such rows */
	VIEW_SHORT_NAMES = 1 << 3, /* of functions and kernels, as they are without details */
	VIEW_FEW_NOTES = 1 << 4,   /* no footnote says why a detail is missing */
};

void view_open(struct view *view, const struct table *table, unsigned flags);

/* Makes the names in a column that holds them at most this wide, and keeps them distinct. */
void view_shorten_names(const struct view *view, const struct view_column *shown, size_t cells);
void view_close(struct view *view);
