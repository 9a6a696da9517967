/* Names from Linux 6.12's tools/perf/util/parse-events.l. */
#include "usage/pmu/times.h"

#include <strings.h>

static const char *const names[PMU_TIME_KINDS] = {
	[PMU_DURATION_TIME] = "duration_time",
	[PMU_USER_TIME] = "user_time",
	[PMU_SYSTEM_TIME] = "system_time",
};

enum pmu_time pmu_time_named(const char *name)
{
	for (enum pmu_time time = PMU_DURATION_TIME; time < PMU_TIME_KINDS; time++)
		if (strcasecmp(name, names[time]) == 0)
			return time;
	return PMU_NO_TIME;
}
