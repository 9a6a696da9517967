/* Events that the kernel raises from code: tracepoints, and breakpoints on an address. */
#pragma once

#include "usage/pmu/event.h"

/* "sched:sched_switch". Returns false if there is none. */
bool pmu_tracepoint_parse(const struct pmu_machine *machine, const char *text,
			  struct pmu_events *events);
bool pmu_tracepoints_are_visible(const struct pmu_machine *machine);

/* Whether it is a tracepoint with wildcards, as in "sched:*" or "sys*:sys_enter_?ead:u". */
bool pmu_tracepoint_is_pattern(const char *text);

/* Those that it matches, each with its modifiers. Release with sysfs_list_free(). */
char **pmu_tracepoints_matching(const struct pmu_machine *machine, const char *pattern);

#define PMU_BREAKPOINT_PREFIX "mem:"

/* "mem:ADDRESS[/BYTES][:rwx]". Returns 0 or -EINVAL. */
int pmu_breakpoint_parse(const struct pmu_machine *machine, const char *text,
			 struct pmu_events *events, struct error *err);
