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

/* Whether some time has passed since the last flush. */
bool activity_flush_is_due(void);

/* Logs the records that are complete. No other thread may be loading code meanwhile: CUPTI and the
 * driver then take each other's locks in opposite orders, and the program hangs. */
void activity_flush(void);

/* Logs all the rest, and returns how many records were lost. */
uint64_t activity_stop(void);
