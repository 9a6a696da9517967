/* A launch's global memory. A buffer is filled piece by piece as it is touched, so that a replay
 * costs what its work-groups use, whatever the size of the launch. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "usage/gpu/opencl/launch_format.h"

/* `fd` is the launch's file. `name` must last until buffers_close(). */
int buffers_open(int fd, const struct bank_launch_argument *argument, const char *name,
		 void **start, struct error *err);

/* For a handler of faults. Returns false, with what went wrong, if the access can't go on. */
bool buffers_serve_fault(const void *address, struct error *err);

/* Closes all of them, and returns a hash of every piece that was touched. */
uint64_t buffers_close(void);
