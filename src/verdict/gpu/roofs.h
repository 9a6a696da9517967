/* The ceilings of a GPU that a program used. */
#pragma once

#include "result/document.h"
#include "usage/gpu/recording.h"

/* Each rate is 0 if it is not known. */
struct gpu_roofs {
	const struct gpu_device *device;
	const char *measured_as; /* the OpenCL device in the limits; NULL if these are its claims */
	double plain_flops_per_second[CUDA_PRECISION_COUNT];
	double tensor_flops_per_second[CUDA_PRECISION_COUNT];
	double dram_bytes_per_second;
	double l2_bytes_per_second;

	/* Always claims, at the highest clock. Instructions are those of warps. */
	double unit_cycles_per_second; /* of all units together */
	double instructions_per_second;
	double special_instructions_per_second;

	/* The part of that clock which is left while the tensor cores work, and draw power. */
	double clock_share_under_load;
};

/* The id of a device of that name whose limits are in `limits`, or NULL. `limits` may be NULL. */
const char *gpu_roofs_measured_as(const struct document *limits, const char *name);

/* What `limits` lacks is taken from the device's claims. */
struct gpu_roofs gpu_roofs_of(const struct gpu_device *device, const struct document *limits);
