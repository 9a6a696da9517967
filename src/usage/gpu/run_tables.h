/* The tables of a recording that need no judgement. docs/cuda.md describes them. */
#pragma once

#include "result/document.h"
#include "usage/gpu/recording.h"

/* Adds `gpu_time`, `gpu_copies`, `gpu_launch_paths`, `gpu_timeline` and its chart, and `gpu_idle`
 * if the host was sampled. */
void gpu_tabulate_run(const struct gpu_recording *recording, struct document *document);

/* The place in the user's code from which most of the kernel's time was launched, or NULL. */
char *gpu_kernel_place(const struct gpu_kernel *kernel);

/* The place where the host spent most of the GPUs' steady idling, or NULL; and its share. */
char *gpu_idle_place(const struct gpu_recording *recording, double *share);
