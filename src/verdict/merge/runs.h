/* The runs of a merge: who they are, and how they stand to each other. */
#pragma once

#include "result/document.h"

struct runs_member {
	char *file;
	char *host; /* "" where the result doesn't say; likewise the next three */
	char *command;
	char *program; /* with its arguments */
	char *job;
	int64_t rank;	    /* -1 outside a parallel launch */
	int64_t rank_count; /* of its launch; 0 if unknown */
	char *name;	    /* "rank 3", "node17" or the file; set by runs_settle() */
};

struct runs {
	struct runs_member *items;
	size_t count;

	/* Set by runs_settle(). */
	size_t host_count;
	bool are_ranks; /* parts of one launch, whose work adds up */
	bool are_alike; /* made by one command */
};

/* Also adds its row to the table `runs` of `document`. */
void runs_add(struct runs *runs, const struct document *result, const char *file,
	      struct document *document);

/* Also warns of ranks that are missing, repeated or from another job. */
void runs_settle(struct runs *runs, struct document *document);
void runs_release(struct runs *runs);

/* Adds the keys `run`, `host` and `rank` to a table, and sets them in a row. */
void runs_add_keys(struct table *table);
void runs_set_keys(struct row *row, const struct runs *runs, size_t index);
