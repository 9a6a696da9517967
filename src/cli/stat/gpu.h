/* `stat` on a CUDA program. */
#pragma once

#include "cli/stat/options.h"

/* Fails if -d and the other options don't go together. */
int stat_gpu_check(const struct invocation *call, const struct stat_options *options,
		   struct error *err);

/* The whole of `stat -d gpu`. */
int stat_gpu(struct invocation *call, const struct stat_options *options,
	     const struct process_spec *program, struct error *err);

/* For -d all: as stat_translate(), and watches the GPUs in the same run. */
int stat_gpu_and_host(struct invocation *call, const struct stat_options *options,
		      struct error *err);
