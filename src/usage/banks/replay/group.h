/* Runs one work-group. Each work-item has a stack of its own and runs until its next barrier. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "usage/gpu/opencl/launch_format.h"

/* Where the running work-item is. */
struct group_position {
	struct bank_launch_shape shape;
	uint64_t group_counts[3];
	uint64_t group[3];
	uint64_t size[3]; /* less than the launch's at an edge that it does not divide */
	uint64_t item[3];
	uint64_t number; /* of the work-item in its group */
	uint64_t line;	 /* of its latest access outside local memory, or 0 */
};

extern struct group_position group_position;

/* `shape` must have a work-group size. Follow with group_end_launch(), unless it fails. */
int group_begin_launch(const struct bank_launch_shape *shape, size_t stack_bytes,
		       struct error *err);
void group_end_launch(void);

/* Work-groups are numbered with x running fastest. */
void group_run(uint64_t number, void (*entry)(void **arguments), void **arguments);

/* For a work-item: returns when all others have reached a barrier or ended. */
void group_barrier(void);

/* For a work-item: returns when no lane beside it waits at a lower step, which counts from 1. */
void group_keep_step(uint64_t step);
