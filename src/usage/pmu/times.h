/* The times that perf offers as events, though no counter gives them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum pmu_time { PMU_NO_TIME, PMU_DURATION_TIME, PMU_USER_TIME, PMU_SYSTEM_TIME, PMU_TIME_KINDS };

/* "duration_time" and so on; NULL for PMU_NO_TIME. */
const char *pmu_time_name(enum pmu_time time);
enum pmu_time pmu_time_named(const char *name);

struct pmu_cpu_time {
	double user_seconds;
	double system_seconds;
};

/* Of all of a process's threads and the children that it has waited for, to the nearest clock tick.
 * Returns false, with `*used` as it was, if the process has gone. */
bool pmu_cpu_time_read(pid_t pid, struct pmu_cpu_time *used);
