/* What every run gave for each value of one table. */
#pragma once

#include "base/map.h"
#include "result/document.h"

enum pool_sample_kind { POOL_WHOLE, POOL_REAL, POOL_OTHER };

struct pool_sample {
	union {
		int64_t whole;
		double real;
		json_t *other; /* text or a truth value, which the pool owns */
	};
	float spread;	   /* 0 if none was recorded */
	unsigned weight;   /* the runs in a row that gave it */
	unsigned run : 29; /* the first of them */
	unsigned kind : 2;
	unsigned disturbed : 1;
};

/* Only the runs that had a value. Where outliers are sought, each run has a sample of its own. */
struct pool_cell {
	struct pool_sample *samples;
	size_t count;
	size_t run_count; /* the sum of their weights */
	bool in_last_row;
};

struct pool_row {
	struct pool_cell *cells; /* by column; those added since may be lacking */
	size_t cell_count;
	size_t run_count; /* that have the row */
	size_t last_run;
	json_t *last_cells;
	unsigned repeats; /* of those, not yet in the samples */
};

struct pool {
	/* In the merged document: each row as first seen, less the labels that runs disagree on. */
	struct table *table;
	char *order; /* the column that it is sorted by in the end, or NULL */
	struct pool_row *rows;
	size_t row_count;
	json_t *index;	     /* from a row's key to its position */
	struct map by_cells; /* from a row's last_cells to its number in `index` */
	size_t run_count;
};

/* Rows for which figures_are_fleeting() are left out. */
void pool_add(struct pool *pool, const struct table *table, size_t run);

/* Call it after the last pool_add(). */
void pool_settle(struct pool *pool);
void pool_release(struct pool *pool);

/* Whether its figures can tell a slow machine. */
bool pool_can_have_outliers(const struct table *table);

/* NULL if no run had a value there. */
const struct pool_cell *pool_cell(const struct pool *pool, size_t row, size_t column);

/* NAN for a sample that is no number. */
double pool_number(const struct pool_sample *sample);

/* A new array of the cell's numbers, one a run, with zeroes after them up to `count`. NULL if one
 * is none. */
double *pool_numbers(const struct pool_cell *cell, size_t count);

/* Of a cell that holds text: the commonest sample, and in `*count` how many runs gave it. */
const struct pool_sample *pool_commonest(const struct pool_cell *cell, size_t *count);
json_t *pool_to_json(const struct pool_sample *sample);
