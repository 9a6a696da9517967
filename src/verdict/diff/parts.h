/* A program's result as parts that don't overlap: loops, functions without those loops, GPU
 * kernels, and the time outside its own code. */
#pragma once

#include "result/document.h"

enum diff_part_kind { DIFF_PART_FUNCTION, DIFF_PART_LOOP, DIFF_PART_KERNEL };

enum diff_count {
	DIFF_INSTRUCTIONS,
	DIFF_FLOPS,
	DIFF_PASSES, /* calls, iterations or launches */
	DIFF_LOAD_BYTES,
	DIFF_STORE_BYTES,
	DIFF_L2_BYTES,
	DIFF_DRAM_BYTES,
	DIFF_SHARED_PASSES,
	DIFF_FAULTS,
	DIFF_COUNT_KINDS,
};

/* Its strings point into the result, but for `name`. */
struct diff_part {
	enum diff_part_kind kind;
	char *name;	      /* of its function or kernel, without a compiler's suffixes */
	const char *function; /* as the result has it; of the first, if several have that name */
	const char *object;   /* a kernel's device; NULL for the time outside the program's code */
	const char *offset;   /* of a loop */
	const char *file;     /* may be NULL */
	int64_t line;

	double seconds;
	double counts[DIFF_COUNT_KINDS]; /* NAN where the result has none */
	double width_bits;		 /* of its arithmetic: 0 for scalar, NAN if not known */
	json_t *causes;			 /* from each name to its seconds */
	const char *bound;		 /* of a kernel */

	/* Of a function: its counts before those of its loops were taken out. */
	double whole_counts[DIFF_COUNT_KINDS];
	bool has_loops;

	struct diff_part *owner;   /* a loop's function */
	struct diff_part *partner; /* in the other result, or NULL */
};

struct diff_parts {
	const struct document *result;
	struct diff_part **items; /* in the order of the result's tables */
	size_t count;
	json_t *index; /* from the keys of a row to its part's position */
	bool are_timed;
	double time_scale; /* what the result's times of parts were multiplied by */
};

/* Times are scaled to add up to `seconds`, unless that is NAN. */
struct diff_parts diff_parts_read(const struct document *result, double seconds, bool with_loops);
void diff_parts_release(struct diff_parts *parts);

/* Whether the result's loops can be set against those of another: they have times if its functions
 * do. */
bool diff_parts_have_loops(const struct document *result);

/* The part that a row of the result belongs to, or NULL. `offset` is NULL for a function. */
struct diff_part *diff_parts_find(const struct diff_parts *parts, const char *object,
				  const char *function, const char *offset);
