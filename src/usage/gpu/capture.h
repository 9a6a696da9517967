/* Watches a program's use of CUDA: an observer that puts the collector into it, and reads the logs
 * while it runs. */
#pragma once

#include "platform/cuda/tools.h"
#include "usage/gpu/recording.h"
#include "usage/run.h"

#define GPU_DEFAULT_BUDGET_SECONDS 10.0

struct gpu_capture;

/* Whether there is a collector to inject and a driver to load it. */
bool gpu_capture_is_possible(void);

/* `program` is a path. Counting may add about `budget_seconds`, and a twentieth of the run. */
int gpu_capture_open(const char *program, double budget_seconds, struct symbols *symbols,
		     struct gpu_capture **opened, struct error *err);
void gpu_capture_close(struct gpu_capture *capture);

/* Its `collect` finishes the recording. */
struct run_observer gpu_capture_observer(struct gpu_capture *capture);

/* After a run: whether a second one could count kernels that this one could not. If so, the
 * observer will do only that. */
bool gpu_capture_prepare_second_run(struct gpu_capture *capture);

/* There from the observer's `attach` on. */
struct gpu_recording *gpu_capture_recording(const struct gpu_capture *capture);

double gpu_capture_budget_seconds(const struct gpu_capture *capture);
const struct cuda_tools *gpu_capture_tools(const struct gpu_capture *capture);
