/* Counts a launch's instructions with CUPTI's SASS metrics, which patch every kernel that is
 * launched while they are on. The caller must keep all other launches away meanwhile. */
#pragma once

#include "usage/gpu/collector/api.h"

/* False after the first refusal, which is logged. */
bool patching_is_possible(void);

bool patching_begin(CUcontext context, CUdevice device);

/* Once the kernel has ended. Logs the counts for `variant`, or drops them if that is 0. */
void patching_end(CUcontext context, CUdevice device, uint64_t variant);

/* Saves a cubin that is being loaded, unless it is one of NVIDIA's. */
void patching_save_image(const void *cubin, size_t size_bytes);
