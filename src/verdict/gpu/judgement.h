/* The verdict on each kernel: the sum of those on its launches. */
#pragma once

#include "verdict/gpu/causes.h"

/* Work, and how much of the time it accounts for. */
struct gpu_sum {
	struct gpu_amounts amounts;
	uint64_t launches;
	double seconds;
	double counted_seconds;	 /* whose counts are known */
	double flops_seconds;	 /* whose FLOPs are */
	double modelled_seconds; /* whose DRAM traffic is more than bounds */
	double dram_bytes;	 /* of those */
	double likely_dram_bytes;
	double least_dram_bytes;
	double most_dram_bytes;
};

struct gpu_kernel_cause {
	double saved_seconds;
	struct gpu_launch_case worst; /* the launches that would save most */
	double worst_saved_seconds;
};

struct gpu_kernel_verdict {
	const struct gpu_kernel *kernel;
	const struct gpu_roofs *roofs;
	struct gpu_sum sum;

	const struct gpu_variant *longest;
	const char *no_counts; /* the reasons of the longest launches that lack them */
	const char *no_flops;
	double estimated_seconds; /* whose counts are scaled, or are those of an uneven variant */
	double derived_seconds;	  /* whose FLOPs are from library calls */
	double occupancy;

	enum gpu_bound bound; /* that holds the most time */
	double seconds_by_bound[GPU_BOUND_COUNT];
	double least_seconds;	 /* of the launches that have a bound */
	double doubtful_seconds; /* the same, if DRAM served all that it may have */
	struct gpu_kernel_cause causes[GPU_CAUSE_COUNT];
};

struct gpu_judgement {
	const struct gpu_recording *recording;
	struct gpu_roofs *roofs;	    /* as its devices */
	struct gpu_kernel_verdict *kernels; /* as its kernels */
	struct gpu_sum *ranges;		    /* as its ranges, each with those inside it */
	struct gpu_sum total;
};

/* `limits` may be NULL, and the devices' claims are then the ceilings. */
struct gpu_judgement gpu_judge(const struct gpu_recording *recording,
			       const struct document *limits);
void gpu_judgement_release(struct gpu_judgement *judgement);

/* Whether so much of the time is enough for a sum to stand for all of it. */
bool gpu_sum_covers(const struct gpu_sum *sum, double seconds);

/* Whether a cause is worth telling. */
bool gpu_cause_matters(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause);
double gpu_cause_gain(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause);

/* Where to mend it: a line of the kernel, or where it is launched. A new string, or NULL. */
char *gpu_cause_place(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause);

double gpu_share_of_limit(const struct gpu_kernel_verdict *verdict);
