/* A profile's paths by name: one tree, in which the places that read alike are one node. */
#pragma once

#include "base/map.h"
#include "usage/profile/names.h"

struct profile_outline_time {
	double seconds;
	double thread_seconds;
	double faults;
	uint64_t samples;
};

struct profile_outline_node {
	struct profile_outline_node *parent;
	struct profile_outline_node **children; /* the longest first */
	size_t child_count;

	char *name;
	const char *object;
	struct symbol_line line; /* that most of its time is at, or is called from */
	double line_seconds;
	size_t path_bytes; /* of its path as text */
	bool is_code;	   /* not a remark, nor a kind of time */

	struct profile_outline_time own;
	struct profile_outline_time inclusive;
};

struct profile_outline {
	struct profile_outline_node root; /* has no name */
	struct map nodes;
	struct map names;	/* struct profile_names, by frame */
	struct map hot_objects; /* whose debug files are worth reading, however slow */
};

void profile_outline_make(struct profile_outline *outline, const struct profile *profile);
void profile_outline_release(struct profile_outline *outline);

/* They last as long as the outline. */
const struct profile_names *profile_outline_names(struct profile_outline *outline,
						  const struct profile_frame *frame);

/* Adds the listing `hot_paths`: the top of the tree, in a few lines. */
struct document;
void profile_outline_describe(const struct profile_outline *outline, struct document *document);
