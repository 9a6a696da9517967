/* Wall time, for deadlines and whole runs. Benchmarks use platform/timing/ instead. */
#pragma once

#include <time.h>

static inline double clock_seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double clock_seconds(void)
{
	return clock_seconds_of(CLOCK_MONOTONIC);
}
