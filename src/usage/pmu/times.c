/* Names from Linux 6.12's tools/perf/util/parse-events.l; CPU times from /proc. */
#include "usage/pmu/times.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/host/sysfs.h"

/* utime, stime, cutime and cstime, counted from the field after the name: see proc_pid_stat(5). */
enum { USER_FIELD = 11, SYSTEM_FIELD, CHILDREN_USER_FIELD, CHILDREN_SYSTEM_FIELD, FIELD_COUNT };

const char *pmu_time_name(enum pmu_time time)
{
	static const char *const names[PMU_TIME_KINDS] = { [PMU_DURATION_TIME] = "duration_time",
							   [PMU_USER_TIME] = "user_time",
							   [PMU_SYSTEM_TIME] = "system_time" };

	return names[time];
}

enum pmu_time pmu_time_named(const char *name)
{
	for (enum pmu_time time = PMU_DURATION_TIME; time < PMU_TIME_KINDS; time++)
		if (strcasecmp(name, pmu_time_name(time)) == 0)
			return time;
	return PMU_NO_TIME;
}

bool pmu_cpu_time_read(pid_t pid, struct pmu_cpu_time *used)
{
	double seconds[FIELD_COUNT];
	char *text = NULL;
	char *rest = sysfs_read(sysfs_root(), &text, "proc/%d/stat", pid) == 0 ?
			     strrchr(text, ')') :
			     NULL;
	size_t count = 0;

	for (strsep(&rest, " "); rest && count < FIELD_COUNT; count++)
		seconds[count] = strtod(strsep(&rest, " "), NULL) / (double)sysconf(_SC_CLK_TCK);
	free(text);
	if (count < FIELD_COUNT)
		return false;
	used->user_seconds = seconds[USER_FIELD] + seconds[CHILDREN_USER_FIELD];
	used->system_seconds = seconds[SYSTEM_FIELD] + seconds[CHILDREN_SYSTEM_FIELD];
	return true;
}
