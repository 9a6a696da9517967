/* What a kernel's symbol tells: data/gpu/cuda_kernel_names.tsv, and a name for people. */
#pragma once

#include <stdbool.h>

struct cuda_kernel_traits {
	bool library;
	bool helper;
	bool tensor;
	bool plain;
};

struct cuda_kernel_traits cuda_kernel_traits(const char *symbol);

/* A new printable string. Long template arguments are cut down to the few names that tell one
 * instance from another: "vectorized_elementwise_kernel<CUDAFunctor_add, float>". */
char *cuda_kernel_name(const char *symbol);
