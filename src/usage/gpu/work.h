/* The work of a launch: its counts times what each instruction does, or what its library call's
 * arguments say. */
#pragma once

#include <stdbool.h>

#include "platform/cuda/precision.h"

#define GPU_WARP 32
#define GPU_FLOPS_OF_FMA 2
#define GPU_SECTOR_BYTES 32
#define GPU_SECTORS_A_CYCLE 4 /* L1 moves one line of 128 bytes */

struct cuda_log_step;
struct gpu_code;
struct gpu_recording;
struct gpu_variant;

enum gpu_amount {
	/* From the counts alone. */
	GPU_WARP_INSTRUCTIONS,
	GPU_THREAD_INSTRUCTIONS, /* of the threads that were present, whatever their predicates */
	GPU_SPLITS,		 /* branches at which a warp's threads parted */
	GPU_LOAD_SECTORS,
	GPU_STORE_SECTORS,
	GPU_IDEAL_LOAD_SECTORS, /* had each warp's addresses been packed together */
	GPU_IDEAL_STORE_SECTORS,
	GPU_REPEATED_LOAD_SECTORS, /* that a neighbouring instruction of the thread touches too */
	GPU_REPEATED_STORE_SECTORS,
	GPU_ATOMIC_SECTORS, /* which are among both the loads and the stores */
	GPU_LOCAL_SECTORS,
	GPU_LOCAL_INSTRUCTIONS,
	GPU_L1_CYCLES, /* for global and local memory */
	GPU_PASSES,
	GPU_IDEAL_PASSES,
	GPU_FILL_PASSES, /* of copies from global memory, which pass the unit of L1 by */
	GPU_BULK_COPIES, /* whose bytes are in none of the above */

	/* These need the instructions too. A slot is what an FMA would have done in that place. */
	GPU_SPECIAL_INSTRUCTIONS, /* by warps */
	GPU_FP64_CONVERSIONS,	  /* likewise; a part of those */
	GPU_PLAIN_FLOPS,
	GPU_TENSOR_FLOPS = GPU_PLAIN_FLOPS + CUDA_PRECISION_COUNT,
	GPU_PLAIN_SLOTS = GPU_TENSOR_FLOPS + CUDA_PRECISION_COUNT,
	GPU_AMOUNT_COUNT = GPU_PLAIN_SLOTS + CUDA_PRECISION_COUNT,
};

struct gpu_amounts {
	double of[GPU_AMOUNT_COUNT];
};

struct gpu_work {
	struct gpu_amounts amounts;

	/* Each is NULL if those amounts are known, and else the reason. */
	const char *no_counts;
	const char *no_flops;

	/* The variant whose counted launch stands for this one's, and by how much it is scaled. */
	const struct gpu_variant *counted;
	double scale;

	bool is_library;
	bool is_uneven;	      /* its launches differ in time, and so perhaps in work */
	double reach_bytes;   /* from its pointers to the ends of their allocations; 0 if unknown */
	double operand_bytes; /* of its library call, if it does nearly all of that; or 0 */
};

/* Disassembles what may be, and sets each variant's work. `nvdisasm` may be NULL. `no_counting` is
 * why nothing was counted, or NULL; it must outlive the recording. */
void gpu_work_resolve(struct gpu_recording *recording, const char *nvdisasm,
		      const char *no_counting);

/* Adds the amounts of one instruction, times `scale`. */
void gpu_amounts_add_step(struct gpu_amounts *sum, const struct gpu_code *code,
			  const struct cuda_log_step *step, double scale);
void gpu_amounts_add(struct gpu_amounts *sum, const struct gpu_amounts *part, double scale);

/* Over the floating-point formats, from GPU_PLAIN_FLOPS or GPU_TENSOR_FLOPS on. */
double gpu_amounts_sum(const struct gpu_amounts *amounts, enum gpu_amount first);
double gpu_amounts_flops(const struct gpu_amounts *amounts);
