/* The times of kernels and copies, from CUPTI's activity records. */
#pragma once

#include "usage/gpu/collector/variants.h"

/* What a launch's record can't tell. */
struct activity_tag {
	struct launch_variant *variant; /* NULL for a graph */
	uint64_t range;
};

CUptiResult activity_start(void);

/* `correlation` is that of the driver call. */
void activity_tag(uint32_t correlation, const struct activity_tag *tag);

/* Timing and counting both patch a kernel, and together they count nothing. */
void activity_time_kernels(bool is_on);

/* Logs the records that are complete. */
void activity_flush(void);

/* Logs all the rest, and returns how many records were lost. */
uint64_t activity_stop(void);
