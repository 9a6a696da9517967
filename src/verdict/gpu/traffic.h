/* A model of a launch's DRAM traffic. The counts tell how many sectors were asked for, but not how
 * many of them differ, nor which were in a cache already. */
#pragma once

#include "usage/gpu/recording.h"

struct gpu_traffic {
	double touched_bytes; /* the distinct ones read, and those written; NAN if it is not known
			       */
	double bytes;	      /* NAN if only the bounds are known */
	double least_bytes;
	double most_bytes;
	double likely_bytes; /* if nothing was in L2 and no spill stays there; or else the most */
	double established_bytes; /* as many as a verdict may rest on */
};

struct gpu_traffic gpu_traffic_of(const struct gpu_variant *variant,
				  const struct gpu_device *device);
