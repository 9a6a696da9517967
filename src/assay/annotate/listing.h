/* The instructions of one hot function that are worth showing. */
#pragma once

#include "assay/annotate/annotate.h"

#define ANNOTATE_TEXT_BYTES 128

struct annotate_instruction {
	uint64_t offset;
	uint8_t size_bytes;
	uint64_t runs;
	double seconds;
	const struct counts_loop *loop; /* the innermost, or NULL */
	bool is_in_hot_loop;
	struct symbol_line line; /* `file` is NULL if it is not known */
	char text[ANNOTATE_TEXT_BYTES];
};

struct annotate_listing {
	const struct counts_function *function;
	struct annotate_instruction *items; /* by offset */
	size_t count;
};

struct annotate_run {
	const struct counts *counts;
	const struct profile_site *sites;
	size_t site_count;
	enum annotate_source source;
};

/* At most `room` instructions, the hottest first served. The caller frees `items`. */
struct annotate_listing annotate_list(const struct annotate_run *run,
				      const struct counts_function *function, size_t room);

/* A new row with the keys of the function, and the loop if there is one. */
struct row *annotate_add_row(struct table *table, const struct counts_function *function,
			     const struct counts_loop *loop);
