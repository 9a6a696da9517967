/* The part of a log that tells where kernels were launched from. */
#pragma once

#include "usage/gpu/recording.h"

/* Zeroed but for `profile`, it is ready. */
struct gpu_log_origins {
	struct profile *profile;
	pid_t pid;
	struct map sites;
	struct gpu_log_site *open_site;
	struct gpu_log_sample *waiting;
	size_t waiting_count;
};

void gpu_log_origins_start(struct gpu_log_origins *origins, pid_t pid, const char *program);
void gpu_log_origins_map(struct gpu_log_origins *origins, const struct cuda_log_mapping *mapping,
			 const char *path);
void gpu_log_origins_open_site(struct gpu_log_origins *origins, uint64_t key);
void gpu_log_origins_add_frame(struct gpu_log_origins *origins, const struct cuda_log_frame *frame);

/* `python` is in hexadecimal. Finding a path reads symbols, which would hold up the sampler, so the
 * variant gets it only later: from gpu_log_origins_release() at the latest. */
void gpu_log_origins_add(struct gpu_log_origins *origins, struct gpu_variant *variant,
			 const struct cuda_log_origin *origin, const char *python);
void gpu_log_origins_release(struct gpu_log_origins *origins);
