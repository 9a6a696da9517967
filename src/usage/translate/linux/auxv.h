/* The auxiliary vector, and the rest of what the kernel notes at an exec, as they would be if it
 * had loaded the program itself. */
#pragma once

#include "usage/translate/linux/loader.h"
#include "usage/translate/x86/cpu.h"

struct auxv_start {
	char **argv;
	char **additions; /* from launch_receive() */
	const char *path; /* which has to last */
	size_t segment_count;
	struct loader_result program;
	struct loader_result interpreter;
};

/* Moves the vector down over the additions, describes the program in it, and tells the kernel. */
void auxv_describe(const struct auxv_start *start);

/* A kernel without checkpointing can't be told, so the next two have to answer for it. */
bool auxv_is_unknown_to_kernel(void);

/* A descriptor that reads as /proc/self/auxv, or a negative errno. `flags` may be O_CLOEXEC. */
long auxv_open(int flags);

/* PR_GET_AUXV. */
long auxv_serve_get(const struct system_call *call);
