/* Writing one launch to a file: see usage/gpu/opencl/launch_format.h. */
#pragma once

#include "usage/gpu/opencl/record.h"

/* Returns the header, which stays mapped so that the counts survive any end of the program, or
 * NULL. May enqueue copies of the buffers, and then makes the launch wait for them. */
struct bank_launch_header *save_launch(const char *folder, struct capture_launch *launch,
				       const struct capture_kernel *kernel, uint64_t *size_bytes);

/* New text, which is empty if the driver refuses. NULL without memory. */
char *save_query_text(const struct capture_launch *launch, enum bank_launch_text which);

size_t save_buffer_bytes(cl_mem buffer);
