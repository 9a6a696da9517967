/* When the GPUs worked and when they idled, and what the host did meanwhile. Operations and samples
 * may come far out of order, and memory stays bounded however long the run is. */
#pragma once

#include "usage/gpu/timeline.h"
#include "usage/profile/feed.h"

/* A shorter gap between two operations is the time that the host takes to launch the second. */
#define GPU_LAUNCH_GAP_SECONDS 500e-6

/* An instant belongs to the first of these that is at work in it. */
enum gpu_activity { GPU_KERNEL, GPU_COPY, GPU_PAUSE, GPU_ACTIVITY_COUNT };

struct gpu_times {
	double busy_seconds[GPU_ACTIVITY_COUNT];
	double launch_gap_seconds;
	double long_gap_seconds;
	uint64_t launches;
};

/* One device's use, or that of all together. Zeroed is unused. Times are since the run's start. */
struct gpu_track {
	struct gpu_times times;
	bool is_used;
	double first_seconds;
	double covered_seconds[GPU_ACTIVITY_COUNT]; /* up to when, by it or one before it */
};

struct gpu_operation_time {
	enum gpu_activity activity;
	double start_seconds; /* as clock_seconds() */
	double end_seconds;
	struct gpu_track *track;
	struct gpu_lane_name lane;
	const void *subject; /* for the timeline */
};

/* A place where a launching thread was while no GPU worked. */
struct gpu_idle_place {
	const struct profile_leaf *leaf;
	enum profile_kind kind;
	double seconds;
	double steady_seconds;
};

struct gpu_account_result {
	double seconds; /* of the whole run */
	struct gpu_track all;

	/* Over the last half to three quarters of the launches, when a program has warmed up. */
	struct gpu_times steady;
	struct gpu_idle_place *places;
	size_t place_count;
	struct gpu_timeline timeline;
};

struct gpu_account;

struct gpu_account *gpu_account_new(double start_seconds);
void gpu_account_free(struct gpu_account *account);

void gpu_account_add(struct gpu_account *account, const struct gpu_operation_time *operation);

/* The thread that speaks for its process: the main one if that launches, and else the first. */
void gpu_account_note_launcher(struct gpu_account *account, pid_t pid, pid_t tid);

/* A listener for profile_listen(). The leaves must outlive the account. */
void gpu_account_hear(const struct profile_leaf *leaf, const struct profile_sample *sample,
		      void *context);

void gpu_account_finish(struct gpu_account *account, double end_seconds);

/* After that: a counted launch would have taken so much of its pause. */
void gpu_account_restore(struct gpu_account *account, struct gpu_track *track, double seconds);

const struct gpu_account_result *gpu_account_result(const struct gpu_account *account);

/* From the first operation to the last, without the pauses. */
double gpu_times_span(const struct gpu_times *times);
