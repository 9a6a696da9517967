/* What the CUDA collector tells hwassay. Each process appends to a log of its own in one folder,
 * and saves the code that it loads there as CHECKSUM-HASH.cubin. The checksum is CUPTI's.
 *
 * A line is a record's name, its structure's fields in decimal, and perhaps a text, all separated
 * by tabs. Times are nanoseconds of CLOCK_MONOTONIC. A log lives for one run, so it has no version.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>

/* How hwassay instructs the collector. */
#define CUDA_LOG_FOLDER "HWASSAY_CUDA_FOLDER"
#define CUDA_LOG_CUPTI "HWASSAY_CUDA_CUPTI"
#define CUDA_LOG_BUDGET "HWASSAY_CUDA_BUDGET" /* milliseconds; 0 to count nothing */
#define CUDA_LOG_WANTED "HWASSAY_CUDA_WANTED" /* a file of struct cuda_log_wanted */

#define CUDA_COLLECTOR_THREAD "hwassay"
#define CUDA_LOG_SUFFIX ".log"
#define CUDA_LOG_IMAGE_START "%s/%08" PRIx64 "-"
#define CUDA_LOG_IMAGE_FORMAT CUDA_LOG_IMAGE_START "%016" PRIx64 ".cubin"

/* A counted launch takes 8 to 690 times as long as a plain one (measured on an H100). */
#define CUDA_COUNTING_SLOWDOWN 200

/* Whether two variants of one shape may be taken to do the same work. Times are nanoseconds. */
static inline bool cuda_times_are_alike(double one, double other)
{
	const double tolerance = 0.1, jitter = 1500;

	return __builtin_fabs(one - other) <= tolerance * one + jitter;
}

/* A variant that a second run should count at its first launch. */
struct cuda_log_wanted {
	uint64_t variant;
	uint64_t nanoseconds;
};

/* What is counted for each instruction, and the end of CUPTI's name for it. */
#define CUDA_METRICS(METRIC)                                               \
	METRIC(WARPS, "inst_executed")                                     \
	METRIC(THREADS, "thread_inst_executed_pred_on")                    \
	METRIC(SECTORS, "sectors_mem_global")                              \
	METRIC(IDEAL_SECTORS, "sectors_mem_global_ideal")                  \
	METRIC(PASSES, "l1tex_pipe_lsu_wavefronts_mem_shared")             \
	METRIC(IDEAL_PASSES, "l1tex_pipe_lsu_wavefronts_mem_shared_ideal") \
	METRIC(PRESENT_THREADS, "thread_inst_executed")                    \
	METRIC(LOCAL_SECTORS, "sectors_mem_local")                         \
	METRIC(TAGS, "l1tex_tags_mem_global")                              \
	METRIC(STORES, "inst_executed_op_global_st")                       \
	METRIC(REDUCTIONS, "inst_executed_op_global_red")                  \
	METRIC(ATOMICS, "inst_executed_op_global_atom")                    \
	METRIC(BULK_COPIES, "inst_executed_op_tma")                        \
	METRIC(SPLITS, "branch_targets_threads_divergent")

#define CUDA_METRIC_CONSTANT(name, cupti_name) CUDA_METRIC_##name,
enum cuda_metric { CUDA_METRICS(CUDA_METRIC_CONSTANT) CUDA_METRIC_COUNT };

/* The first record. The text is the program. */
struct cuda_log_process {
	uint64_t pid;
};

/* The process has started the CUDA driver, and is being watched. */
struct cuda_log_start {
	uint64_t nanoseconds;
};

/* The text is its name. */
struct cuda_log_device {
	uint64_t ordinal;
	uint64_t identity; /* the same in every process */
	uint64_t major;
	uint64_t minor;
	uint64_t units;
	uint64_t kilohertz;
	uint64_t memory_bytes_per_second;
	uint64_t l2_bytes;
	uint64_t unit_threads;
	uint64_t unit_blocks;
	uint64_t unit_registers;
	uint64_t unit_shared_bytes;
	uint64_t block_reserved_bytes; /* of shared memory */
};

/* A variant is the launches of one function with one grid and block, and the same sizes among its
 * arguments. Other records may name it before this one comes. The text is the function's symbol. */
struct cuda_log_variant {
	uint64_t variant;
	uint64_t shape; /* common to the variants that differ only in their arguments */
	uint64_t grid[3];
	uint64_t block[3];
	uint64_t registers;
	uint64_t shared_bytes;
	uint64_t call;	     /* the library call that launched it, or 0 */
	uint64_t opens_call; /* it is that call's first kernel */
	uint64_t in_graph;   /* it was first seen to run in one */
};

/* The calls of a library function with the same sizes. The text is the function. */
struct cuda_log_call {
	uint64_t call;
	uint64_t flops;
	uint64_t operand_bytes;
	uint64_t precision; /* enum cuda_precision */
	uint64_t is_product;
};

struct cuda_log_kernel {
	uint64_t device;
	uint64_t stream;
	uint64_t start;
	uint64_t end;
	uint64_t variant;
	uint64_t range; /* or 0 */
};

enum cuda_copy_kind {
	CUDA_COPY_TO_DEVICE,
	CUDA_COPY_TO_HOST,
	CUDA_COPY_ON_DEVICE,
	CUDA_COPY_TO_PEER,
	CUDA_COPY_FILL,
	CUDA_COPY_KIND_COUNT,
};

struct cuda_log_copy {
	uint64_t device;
	uint64_t stream;
	uint64_t start;
	uint64_t end;
	uint64_t kind;
	uint64_t is_pageable;
	uint64_t bytes;
};

/* A launch of it ended by itself, so it is safe to wait for. */
struct cuda_log_probe {
	uint64_t variant;
};

/* Opens the counts of one launch. `code`, `step` and `buffer` records follow, and then `pause`. */
struct cuda_log_counts {
	uint64_t variant;
	uint64_t metrics; /* a bit for each that this GPU has */
};

/* An argument that points into an allocation. */
struct cuda_log_buffer {
	uint64_t address;
	uint64_t end; /* of the allocation */
};

/* The function that the next steps are in. The text is its symbol. */
struct cuda_log_code {
	uint64_t image; /* the checksum of its cubin */
};

/* An instruction that was executed. They come in order. */
struct cuda_log_step {
	uint64_t offset;
	uint64_t counts[CUDA_METRIC_COUNT];
};

/* The program was held up to count a launch, which has no `kernel` record. */
struct cuda_log_pause {
	uint64_t device;
	uint64_t start;
	uint64_t end;
	uint64_t variant; /* 0 if the launch failed */
	uint64_t range;
	uint64_t shape;
};

enum cuda_skip_reason {
	CUDA_SKIP_NONE,
	CUDA_SKIP_BUDGET,
	CUDA_SKIP_UNFINISHED, /* its first launch did not end by itself in time */
	CUDA_SKIP_BUSY,	      /* other work on the GPU did not end in time */
	CUDA_SKIP_COOPERATIVE,
	CUDA_SKIP_COMMUNICATES,
	CUDA_SKIP_REASON_COUNT,
};

/* Why a variant was not counted, unless it is counted later. */
struct cuda_log_skip {
	uint64_t variant;
	uint64_t reason;
};

/* An NVTX range. The text is its name. */
struct cuda_log_range {
	uint64_t range;
	uint64_t parent; /* or 0 */
};

struct cuda_log_pass {
	uint64_t range;
	uint64_t nanoseconds;
};

/* Code that frames lie in. The text is its file. */
struct cuda_log_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
};

/* Opens a native call path. Its frames follow, the innermost first. */
struct cuda_log_site {
	uint64_t site;
};

struct cuda_log_frame {
	uint64_t return_address;
	uint64_t stack_end;
};

/* A sample of where a variant is launched from. The text is python_walk()'s record, in hexadecimal.
 */
struct cuda_log_origin {
	uint64_t variant;
	uint64_t site;
	uint64_t thread;
	uint64_t launches;	    /* that it stands for */
	uint64_t python_is_of_main; /* the thread works for the main one, whose frames these are */
};

enum cuda_problem {
	CUDA_PROBLEM_NO_TIMES,
	CUDA_PROBLEM_NO_COUNTS,
	CUDA_PROBLEM_YIELDED, /* to the program's own use of CUPTI */
	CUDA_PROBLEM_COUNT,
};

/* The text is the cause. */
struct cuda_log_problem {
	uint64_t problem;
	uint64_t nanoseconds;
};

/* The last record, unless the process was killed. */
struct cuda_log_end {
	uint64_t lost_records;
};

#define CUDA_LOG_RECORDS(RECORD) \
	RECORD(kernel)           \
	RECORD(step)             \
	RECORD(copy)             \
	RECORD(pass)             \
	RECORD(origin)           \
	RECORD(frame)            \
	RECORD(mapping)          \
	RECORD(site)             \
	RECORD(buffer)           \
	RECORD(variant)          \
	RECORD(call)             \
	RECORD(probe)            \
	RECORD(counts)           \
	RECORD(code)             \
	RECORD(pause)            \
	RECORD(skip)             \
	RECORD(range)            \
	RECORD(process)          \
	RECORD(start)            \
	RECORD(device)           \
	RECORD(problem)          \
	RECORD(end)
