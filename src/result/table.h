/* A table of results. Commands add rows; renderers format them. Values are in base units, and one
 * that could not be had is null with a reason, never 0. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

enum column_role {
	COLUMN_KEY, /* the keys identify a row; null stands for "doesn't apply" or "the sum" */
	COLUMN_VALUE,
	COLUMN_LABEL, /* describes the row, but neither identifies it nor is compared */
};

enum column_type { TYPE_TEXT, TYPE_INT, TYPE_REAL, TYPE_BOOL, TYPE_ANY };
enum better { BETTER_NEITHER, BETTER_HIGHER, BETTER_LOWER };

enum source {
	SOURCE_UNSTATED,
	SOURCE_REPORTED,
	SOURCE_TIMED,
	SOURCE_COUNTED,
	SOURCE_PMU,
	SOURCE_SAMPLED,
	SOURCE_MODELLED,
	SOURCE_DERIVED,
};

struct column {
	const char *name;
	const char *heading; /* for people; the name when NULL */
	const char *help;
	enum column_role role;
	enum column_type type;
	enum unit unit;
	enum better better;
	enum source source; /* overrides the row's */
	bool detail;	    /* left out of the terminal summary */
};

struct table {
	char *id;
	char *title;
	char *caption; /* what the figures mean and how they were had; may be NULL */
	struct column *columns;
	size_t column_count;
	struct row **rows;
	size_t row_count;
	bool detail;	      /* left out of the terminal summary */
	size_t summary_rows;  /* the terminal summary shows this many; 0 for all */
	size_t unlisted_rows; /* were never made, because only that summary will be shown */
	bool is_saved;	      /* its rows come from a file, which may be of another release */
	struct row_index *index;
};

struct row {
	const struct table *table;
	json_t *cells; /* as the document stores them; an absent cell is null */
};

struct row_list {
	struct row **rows;
	size_t count;
};

/* Copies the columns. Usually reached through document_add_table(). */
struct table *table_new(const char *id, const char *title, const struct column *columns,
			size_t column_count);
void table_free(struct table *table);

/* Does nothing if the table has a column of that name. Pointers to columns become stale. */
void table_add_column(struct table *table, const struct column *column);
const struct column *table_column(const struct table *table, const char *name);
void table_set_caption(struct table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The row stays where it is for the life of the table. */
struct row *table_add_row(struct table *table);

/* Adds a row that shares these cells. */
struct row *table_adopt_row(struct table *table, json_t *cells);

/* Adds a row with the cells of `original` that this table has columns for. */
struct row *table_copy_row(struct table *table, const struct row *original);

/* The rows with that text in a column whose cells no longer change, without a search of the table.
 * The list lasts until rows are added or moved, or another column is asked for. `table` may be
 * NULL. */
struct row_list table_rows_with(const struct table *table, const char *column, const char *text);

/* For whoever has changed the order of `rows`. */
void table_rows_moved(struct table *table);

/* Largest first, nulls last, ties in their present order. */
void table_sort_descending(struct table *table, const char *column);

/* Setting a column that the table lacks is a bug and aborts. Text may hold any bytes. NULL text and
 * numbers that aren't finite are stored as null. */
void row_set_text(struct row *row, const char *column, const char *text);
void row_set_int(struct row *row, const char *column, int64_t value);
void row_set_real(struct row *row, const char *column, double value);
void row_set_bool(struct row *row, const char *column, bool value);
void row_set_spread(struct row *row, const char *column, double relative_spread);
void row_set_source(struct row *row, enum source source);

/* Qualifies one value, or the whole row when `column` is NULL. Adds to an earlier note. */
void row_add_note(struct row *row, const char *column, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Makes the value null and gives the reason, in the row's note. */
void row_set_missing(struct row *row, const char *column, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For columns that only some tables have: an absent one is null, and null is NULL, NAN or false. */
bool row_has(const struct row *row, const char *column);
const char *row_optional_text(const struct row *row, const char *column);
double row_optional_real(const struct row *row, const char *column);
bool row_is_marked(const struct row *row, const char *column);

/* A null cell reads as NULL, NAN, 0 or false. Reading a column that the table lacks is a bug and
 * aborts, unless the table was saved: a release before that column gave no value for it. */
const char *row_text(const struct row *row, const char *column);
double row_real(const struct row *row, const char *column);
int64_t row_int(const struct row *row, const char *column);
bool row_bool(const struct row *row, const char *column);
double row_spread(const struct row *row, const char *column);

/* The note on one value, or on the row when `column` is NULL. */
const char *row_note(const struct row *row, const char *column);

/* These take the column's declaration and the row's cells into account. */
enum source row_source(const struct row *row, const struct column *column);
enum unit row_unit(const struct row *row, const struct column *column);

/* As documents spell them; NULL for the first value of each enum, which unknown names map to. */
const char *source_name(enum source source);
enum source source_from_name(const char *name);
const char *better_name(enum better better);
enum better better_from_name(const char *name);
