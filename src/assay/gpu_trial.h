/* Tries each step of watching a CUDA program, on two small kernels of our own. */
#pragma once

#include "base/error.h"

enum gpu_trial_step { GPU_TRIAL_DRIVER, GPU_TRIAL_TIMING, GPU_TRIAL_COUNTING, GPU_TRIAL_DECODING };

/* Fails with "cause; remedy". The trial runs once, at the first call. */
int gpu_trial(enum gpu_trial_step step, struct error *err);
