/* Which code of one program is which of the other, whatever was renamed, moved or inlined. */
#pragma once

#include "verdict/diff/parts.h"

struct diff_join {
	struct diff_parts before;
	struct diff_parts after;
	json_t *objects; /* from the earlier name to the later, where they differ */
};

/* Reads the parts of both and sets their partners. See diff_parts_read() for the times. */
void diff_join_open(struct diff_join *join, const struct document *before, double before_seconds,
		    const struct document *after, double after_seconds);
void diff_join_close(struct diff_join *join);

/* As figures_key() for a row of the earlier result, but with the later one's names for its code. */
char *diff_join_key(const struct diff_join *join, const struct row *row, bool with_variant);
