/* Deciding which launches to save, and counting the rest. */
#pragma once

#include "usage/gpu/opencl/objects.h"

struct capture_launch {
	cl_command_queue queue;
	cl_kernel kernel;

	/* The program's at first. If buffers are being copied, `copied`, which comes after those.
	 */
	cl_uint wait_count;
	const cl_event *wait_list;
	cl_event copied;

	struct bank_launch_shape shape;
	struct bank_launch_header *header; /* that counts it; NULL if none does */
	bool is_other;			   /* the header has another signature */
};

/* Call before the launch is enqueued. Never waits for the device, which may itself be waiting for
 * the program. */
void record_prepare(struct capture_launch *launch);

/* Call afterwards, whether or not record_prepare() was. */
void record_finish(struct capture_launch *launch, bool enqueued);
