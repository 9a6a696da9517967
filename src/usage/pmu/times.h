/* The times that perf offers as events, though no counter gives them. */
#pragma once

enum pmu_time { PMU_NO_TIME, PMU_DURATION_TIME, PMU_USER_TIME, PMU_SYSTEM_TIME, PMU_TIME_KINDS };

enum pmu_time pmu_time_named(const char *name);
