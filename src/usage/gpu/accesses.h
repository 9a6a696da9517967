/* The counted shared-memory accesses of CUDA kernels, for `banks`. */
#pragma once

#include "result/document.h"
#include "usage/gpu/recording.h"

/* Adds to `accesses` those of the kernels with that name, or of all if it is NULL, and says what
 * they come to. Returns how many kernels have the name. */
size_t gpu_tabulate_accesses(const struct gpu_recording *recording, const char *name,
			     struct document *document);
