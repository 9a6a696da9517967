/* The least time that each of a GPU's resources needs for a launch, and which of them limits it. */
#pragma once

#include "verdict/gpu/roofs.h"
#include "verdict/gpu/traffic.h"

enum gpu_bound {
	GPU_BOUND_DRAM,
	GPU_BOUND_L2,
	GPU_BOUND_L1,
	GPU_BOUND_SHARED, /* the same unit as L1, mostly at work on shared memory */
	GPU_BOUND_TENSOR,
	GPU_BOUND_COMPUTE,
	GPU_BOUND_SPECIAL,
	GPU_BOUND_ISSUE,

	GPU_BOUND_MEMORY, /* L2 or DRAM: the data fit in L2, or are spills, and may come from either
			   */
	GPU_BOUND_NONE,
	GPU_BOUND_UNKNOWN,
	GPU_BOUND_COUNT,
};

#define GPU_RESOURCE_COUNT GPU_BOUND_MEMORY

struct gpu_floors {
	double seconds[GPU_RESOURCE_COUNT];
	enum gpu_bound nearest;
	bool lacks_roof; /* it does arithmetic whose ceiling is not known */
};

struct gpu_floors gpu_floors_of(const struct gpu_amounts *amounts, double dram_bytes,
				const struct gpu_roofs *roofs);

struct gpu_launch_verdict {
	struct gpu_traffic traffic;
	struct gpu_floors floors; /* those that are established */
	enum gpu_bound bound;
	double least_seconds;	 /* by its nearest established limit */
	double doubtful_seconds; /* by DRAM, if all that may have come from there did */
};

struct gpu_launch_verdict gpu_judge_launch(const struct gpu_variant *variant,
					   const struct gpu_roofs *roofs);

/* As documents spell it; NULL for GPU_BOUND_UNKNOWN. */
const char *gpu_bound_name(enum gpu_bound bound);

/* The blocks that fit on one unit at a time, and the share of its warps that those fill. */
double gpu_resident_blocks(const struct gpu_variant *variant, const struct gpu_device *device);
double gpu_occupancy(const struct gpu_variant *variant, const struct gpu_device *device);
