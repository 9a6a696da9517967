/* The operations that `insn` times on an OpenCL device: the rows of operations.def. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "limits/gpu/scalar.h"
#include "platform/gpu/architecture.h"

#define OPERATION_SEEDS 31

enum operation_flag {
	OP_APPROXIMATE = 1 << 0, /* OpenCL allows it an error */
	OP_LONG = 1 << 1,	 /* many instructions, so fewer of it fill a loop */
	OP_FOLDS = 1 << 2,	 /* a compiler that sees the whole chain shortens it */
	OP_LOCAL = 1 << 3,	 /* uses `table` or `cell` */
	OP_GLOBAL = 1 << 4,	 /* uses `far_cell` */
	OP_WHOLE_GROUP = 1 << 5, /* its latency is that of a work-group */
	OP_SHUFFLES = 1 << 6,	 /* needs PTX, or cl_khr_subgroup_shuffle */
	OP_SWAPS = 1 << 7,	 /* neighbouring lanes end with each other's values */
	OP_PTX_ONLY = 1 << 8,
	OP_INDICES = 1 << 9,	  /* the seeds are small indices into themselves */
	OP_OFFSETS = 1 << 10,	  /* or byte offsets */
	OP_FLOAT_SEEDS = 1 << 11, /* an integer chain starts from the bits of floats */
	OP_SMALL_SEEDS = 1 << 12, /* 23 bits */
	OP_NEEDS_FP64 = 1 << 13,  /* though its chain is of another type */
	OP_LIBRARY = 1 << 14,	  /* dozens of instructions */
};

/* Everything is in bits. */
struct operation_state {
	uint64_t x; /* the last result */
	uint64_t y; /* the one before it */
	uint64_t a;
	uint64_t b;
	uint32_t cell;
	const uint32_t *table;
};

struct operation_definition {
	const char *form;
	enum gpu_scalar scalar;
	const char *code;				 /* one step, in OpenCL C */
	uint64_t (*step)(struct operation_state *state); /* the same text, as the host's C */
	const char *ptx;				 /* used instead on NVIDIA; may be NULL */
	const char *nvidia_note; /* what its assembler makes of the step; may be NULL */
	unsigned since_sm;
	unsigned flags;
	double a;
	double b;
	int vendor_rate; /* an enum gpu_operation plus 1, or 0 */
};

extern const struct operation_definition gpu_operations[];
extern const size_t gpu_operation_count;

/* A pattern is a glob in any letter case. It may fit the whole form, or each of its words may fit a
 * word of the form: "fma", "fp64", "native_*", "mul int*". NULL patterns take in everything. */
bool gpu_operation_is_chosen(const struct operation_definition *operation, char *const *patterns);

/* Fills OPERATION_SEEDS of them. */
void gpu_operation_seeds(const struct operation_definition *operation, uint64_t *seeds);

/* The end of a chain that starts from seeds `first` and `first` + 1. */
uint64_t gpu_operation_follow(const struct operation_definition *operation, const uint64_t *seeds,
			      size_t first, uint64_t steps);

/* Whether a device may have `actual` after so many steps. */
bool gpu_operation_agrees(const struct operation_definition *operation, uint64_t actual,
			  uint64_t expected, uint64_t steps);
