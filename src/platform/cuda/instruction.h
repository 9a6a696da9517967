/* What one of NVIDIA's machine instructions does, from the text that nvdisasm gives for it. */
#pragma once

#include <stdbool.h>

#include "platform/cuda/precision.h"

enum sass_kind {
	SASS_OTHER,
	SASS_ARITHMETIC,
	SASS_MATRIX,
	SASS_MATRIX_OF_UNKNOWN_SHAPE, /* Blackwell's, whose shape is in a register */
	SASS_SPECIAL,		      /* on the unit for transcendentals and conversions */
	SASS_FP64_CONVERSION,	      /* between fp32 and fp64, on that unit too */
	SASS_GLOBAL_LOAD,
	SASS_GLOBAL_STORE,
	SASS_SHARED_LOAD,
	SASS_SHARED_STORE,
	SASS_SHARED_ATOMIC,
};

struct sass_meaning {
	enum sass_kind kind;
	enum cuda_precision precision;
	double flops;	/* for each thread that executes it */
	unsigned bytes; /* of shared memory, likewise */
	bool is_fused;	/* a multiply and an add */

	/* The address of a global access. */
	unsigned base_register;
	long displacement;
};

/* "@P0 FFMA R0, R1, R2, R0" */
struct sass_meaning sass_classify(const char *text);
