/* What ran in each stream when, in a bounded number of spans: neighbours merge as a run grows. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct gpu_device;

#define GPU_NO_STREAM UINT64_MAX

struct gpu_lane_name {
	const struct gpu_device *device;
	pid_t pid;	 /* 0 in the lane that takes the streams which found no room */
	uint64_t stream; /* or GPU_NO_STREAM */
};

struct gpu_span {
	double start_seconds;
	double end_seconds;
	double busy_seconds;
	uint64_t operations;
	const void *subject; /* what most of it went to, if anything did */
	double lead_seconds; /* of that over the rest */
};

struct gpu_lane {
	struct gpu_lane_name name;
	struct gpu_span *spans;
	size_t span_count;
};

/* Zeroed is empty. */
struct gpu_timeline {
	struct gpu_lane *lanes;
	size_t lane_count;
	size_t span_count;
	double grain_seconds; /* operations that start within this of a span's start are in it */
};

/* Operations come in order of their starts. */
void gpu_timeline_add(struct gpu_timeline *timeline, const struct gpu_lane_name *name,
		      double start_seconds, double end_seconds, const void *subject);
void gpu_timeline_release(struct gpu_timeline *timeline);
