/* The devices as one process numbers them. Only those that it uses enter the recording. */
#pragma once

#include "usage/gpu/recording.h"

/* Starts zeroed. */
struct gpu_log_devices {
	struct map by_ordinal;
};

void gpu_log_devices_describe(struct gpu_log_devices *devices, const struct cuda_log_device *facts,
			      const char *name);
struct gpu_device *gpu_log_devices_use(struct gpu_log_devices *devices, uint64_t ordinal,
				       struct gpu_recording *recording);
void gpu_log_devices_release(struct gpu_log_devices *devices);
