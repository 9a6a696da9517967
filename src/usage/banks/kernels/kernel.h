/* A kernel to analyse: its source, how that is built, and its saved launches. */
#pragma once

#include "usage/banks/index.h"
#include "usage/gpu/opencl/launch_format.h"

#define BANK_LIMIT_SOURCE_BYTES (64U << 20)

struct bank_launch {
	int fd;
	uint64_t signature;
	uint64_t count; /* of launches like it */
	uint64_t items;
};

struct bank_kernel {
	char *name;
	char *label;  /* the name, with #2 and so on for other builds of it */
	char *device; /* that ran it, or NULL */
	char *path;   /* of the source, or NULL if no file is known to hold it */
	char *source;
	char *folder;		   /* where relative paths start */
	struct bank_words options; /* clang's */

	struct bank_launch *launches;
	size_t launch_count;
	uint64_t all_launches; /* saved or not */
	uint64_t all_items;
	enum bank_launch_state unsaved; /* why, if none is saved */
};

struct bank_kernels {
	struct bank_kernel *items;
	size_t count;
};

void bank_kernel_add_option(struct bank_kernel *kernel, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void bank_kernels_release(struct bank_kernels *kernels);
