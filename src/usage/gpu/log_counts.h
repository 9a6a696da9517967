/* Gathers the records of one counted launch, from `counts` up to `pause`. */
#pragma once

#include "usage/gpu/recording.h"

/* Starts zeroed. Records that come while none is open are dropped. */
struct gpu_log_counts {
	struct gpu_counts *open;
	uint64_t variant;
};

void gpu_log_counts_open(struct gpu_log_counts *counts, const struct cuda_log_counts *record);
void gpu_log_counts_add_code(struct gpu_log_counts *counts, const char *folder,
			     const struct cuda_log_code *code, const char *symbol);
void gpu_log_counts_add_step(struct gpu_log_counts *counts, const struct cuda_log_step *step);
void gpu_log_counts_add_buffer(struct gpu_log_counts *counts, const struct cuda_log_buffer *buffer);

/* Gives them to the variant, unless that is NULL or has counts already. */
void gpu_log_counts_close(struct gpu_log_counts *counts, struct gpu_variant *variant);
