/* likwid-bench's names for our kernels: data/cpu/likwid_bench.tsv. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "limits/cpu/kernels/stream.h"

struct likwid_kernel {
	char name[48];
	struct stream_variant variant;
	unsigned stride; /* a thread's array holds a multiple of this many elements */
};

/* Ignores case. Finds also a kernel that this CPU cannot run, if this build has it. */
int likwid_kernel_find(const char *name, struct likwid_kernel *kernel, struct error *err);

/* The output of -a and of -l. */
void likwid_kernels_list(FILE *out);
void likwid_kernel_describe(const struct likwid_kernel *kernel, FILE *out);
