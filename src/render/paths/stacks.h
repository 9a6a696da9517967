/* The table `call_paths` as other profilers think of it: a list of frames, and weighted stacks. */
#pragma once

#include "result/document.h"

struct stacks_frame {
	char *name;
	const char *file; /* may be NULL */
	int64_t line;
};

struct stacks_stack {
	const char *path; /* as the table has it */
	size_t *frames;	  /* indices, the outermost first */
	size_t frame_count;
	double seconds;
	double thread_seconds;
	double faults;
};

/* It points into the document. */
struct stacks {
	struct stacks_frame *frames;
	size_t frame_count;
	struct stacks_stack *items; /* those with any weight */
	size_t count;
};

struct stacks stacks_read(const struct document *document);
void stacks_release(struct stacks *stacks);
