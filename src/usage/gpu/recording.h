/* What a run did on its GPUs: the kernels, their times and counts, and who launched them.
 *
 * A log_reader fills it, gpu_recording_finish() ends that, and gpu_work_resolve() then gives each
 * variant its work. Everything lives until gpu_recording_free(). docs/cuda.md has the method. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "platform/cuda/kernel_name.h"
#include "platform/cuda/listing.h"
#include "usage/gpu/account.h"
#include "usage/gpu/log_format.h"
#include "usage/gpu/work.h"

struct gpu_copies {
	uint64_t count;
	double bytes;
	double seconds;
};

struct gpu_device {
	char *id; /* "cuda:0", in order of first use where processes number them differently */
	char *name;
	struct cuda_log_device facts; /* zeroes if it ran no kernel */
	struct gpu_track track;
	struct gpu_copies copies[CUDA_COPY_KIND_COUNT][2]; /* pinned, and pageable */
};

/* All launches of one symbol on one device. */
struct gpu_kernel {
	struct gpu_device *device;
	const char *symbol;
	char *name; /* unique on its device */
	struct cuda_kernel_traits traits;
	struct gpu_batch **batches;
	size_t batch_count;
	uint64_t launches;
	double seconds;
};

/* A function that ran in a counted launch. */
struct gpu_code {
	char *image; /* how the path of its cubin starts, while the run's folder lasts */
	char *symbol;
	struct cuda_log_step *steps;
	size_t step_count;
	const struct sass_code *decoded; /* or NULL, and then */
	const char *failure;
};

struct gpu_counts {
	uint64_t metrics; /* a bit for each that was had */
	struct gpu_code *codes;
	size_t code_count;
	struct cuda_log_buffer *buffers;
	size_t buffer_count;
};

struct gpu_call {
	char *function;
	struct cuda_log_call facts;

	/* Over its kernels. */
	uint64_t calls;
	double seconds;
	double working_seconds; /* without the helpers */
};

struct gpu_origin {
	const struct profile_path *path;
	uint64_t launches; /* estimated */
};

/* See struct cuda_log_variant. Each process has its own. */
struct gpu_variant {
	struct cuda_log_variant facts;
	char *symbol;		   /* NULL if no launch of it was timed */
	struct gpu_kernel *kernel; /* likewise; the first, if it ran on several devices */
	struct gpu_call *call;	   /* or NULL */
	struct gpu_counts *counts; /* or NULL */
	enum cuda_skip_reason skipped;
	bool ends_alone;
	struct gpu_origin *origins;
	size_t origin_count;

	uint64_t launches;
	uint64_t timed_launches; /* all but the counted one */
	double timed_seconds;
	double timed_squares;

	double seconds;	      /* of one launch, from gpu_recording_finish() */
	struct gpu_work work; /* of one launch, from gpu_work_resolve() */
};

struct gpu_range {
	char *name; /* with those around it: "step/forward" */
	struct gpu_range *parent;
	size_t index;
	uint64_t passes;
	double host_seconds;
};

/* The launches of one variant on one device within one range. */
struct gpu_batch {
	struct gpu_variant *variant;
	struct gpu_device *device;
	struct gpu_range *range;   /* or NULL */
	struct gpu_kernel *kernel; /* NULL until the variant's symbol is known */
	uint64_t launches;
	uint64_t timed_launches;
	double seconds; /* the counted launch is taken to last as long as the others */
};

struct gpu_problem {
	char *cause;	/* NULL if there was none */
	double seconds; /* since the start */
};

struct gpu_recording {
	struct gpu_device **devices;
	size_t device_count;
	struct gpu_kernel **kernels; /* once it is finished, the longest first */
	size_t kernel_count;
	struct gpu_variant **variants;
	size_t variant_count;
	struct gpu_batch **batches;
	size_t batch_count;
	struct gpu_call **calls;
	size_t call_count;
	struct gpu_range **ranges;
	size_t range_count;
	struct sass_code **decoded;
	size_t decoded_count;

	struct gpu_account *account;
	struct profile *origins; /* holds the paths of launches, and no time */

	unsigned processes;	       /* that started the driver */
	unsigned unfinished_processes; /* whose last records are missing */
	uint64_t lost_records;
	struct gpu_problem problems[CUDA_PROBLEM_COUNT];
	double start_seconds;

	/* For finding what several processes share. */
	struct map kernels_by_name;
	struct map ranges_by_key;
	struct map variants_by_key; /* the first of each */
};

/* `symbols` must outlive it. Times are as clock_seconds(). */
struct gpu_recording *gpu_recording_new(struct symbols *symbols, double start_seconds);
void gpu_recording_free(struct gpu_recording *recording);
void gpu_recording_finish(struct gpu_recording *recording, double end_seconds);

/* Finds it or adds it. */
struct gpu_device *gpu_recording_device(struct gpu_recording *recording,
					const struct cuda_log_device *facts, const char *name);

void gpu_counts_free(struct gpu_counts *counts);

static inline double gpu_variant_blocks(const struct gpu_variant *variant)
{
	const uint64_t *grid = variant->facts.grid;

	return (double)grid[0] * (double)grid[1] * (double)grid[2];
}

static inline double gpu_variant_block_warps(const struct gpu_variant *variant)
{
	const uint64_t *block = variant->facts.block;

	return __builtin_ceil((double)block[0] * (double)block[1] * (double)block[2] / GPU_WARP);
}
