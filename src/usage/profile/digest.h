/* An outline without what a reader of a few lines can't use. The code that starts a thread is left
 * out, a function that calls itself is one frame, and so is a run of nameless functions, which
 * takes their file's name, or of Python's import machinery. Waits for a CPU are no path's doing, so
 * they are summed at the top. */
#pragma once

#include "usage/profile/outline.h"

struct profile_digest {
	struct profile_digest *parent;
	struct profile_digest **children; /* the longest first */
	size_t child_count;

	char *name;		 /* NULL at the root */
	struct symbol_line line; /* unless the name has it */
	double line_seconds;
	bool is_code;

	double own_seconds;
	double seconds; /* with its children's */
};

struct profile_digest *profile_digest_new(const struct profile_outline *outline);
void profile_digest_free(struct profile_digest *digest);
