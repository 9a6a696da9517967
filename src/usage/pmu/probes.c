/* Finds tracepoints in tracefs, and encodes breakpoints. */
#include "usage/pmu/probes.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"

#define TRACEPOINTS "kernel/tracing/events"

bool pmu_tracepoint_parse(const struct pmu_machine *machine, const char *text,
			  struct pmu_events *events)
{
	const char *colon = strchr(text, ':');
	struct pmu_event *event;
	uint64_t id;

	if (!colon || sysfs_read_u64(machine->sysfs_fd, &id, TRACEPOINTS "/%.*s/%s/id",
				     (int)(colon - text), text, colon + 1) < 0)
		return false;
	event = pmu_events_add(events, pmu_machine_find(machine, "tracepoint"));
	event->config[0] = id;
	event->needs_kernel_mode = true;
	snprintf(event->spelling, sizeof(event->spelling), "%s", text);
	return true;
}

bool pmu_tracepoints_are_visible(const struct pmu_machine *machine)
{
	return faccessat(machine->sysfs_fd, TRACEPOINTS, R_OK, 0) == 0;
}

bool pmu_tracepoint_is_pattern(const char *text)
{
	return strchr(text, ':') && strpbrk(text, "*?[") && !strchr(text, '/');
}

char **pmu_tracepoints_matching(const struct pmu_machine *machine, const char *pattern)
{
	char *copy = text_copy(pattern);
	char *modifiers = copy;
	const char *system_pattern = strsep(&modifiers, ":");
	const char *name_pattern = strsep(&modifiers, ":");
	char **systems = sysfs_list(machine->sysfs_fd, TRACEPOINTS);
	char **found = NULL;
	size_t count = 0;
	uint64_t id;

	for (char **system = systems; *system; system++) {
		char **names;

		if (fnmatch(system_pattern, *system, 0) != 0)
			continue;
		names = sysfs_list(machine->sysfs_fd, TRACEPOINTS "/%s", *system);
		for (char **name = names; *name; name++)
			if (fnmatch(name_pattern, *name, 0) == 0 &&
			    sysfs_read_u64(machine->sysfs_fd, &id, TRACEPOINTS "/%s/%s/id", *system,
					   *name) == 0)
				*ARRAY_APPEND(found, count) =
					text_format("%s:%s%s%s", *system, *name,
						    modifiers ? ":" : "", modifiers ?: "");
		sysfs_list_free(names);
	}
	*ARRAY_APPEND(found, count) = NULL;
	sysfs_list_free(systems);
	free(copy);
	return found;
}

static uint64_t access_of(const char *letters)
{
	return (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
	       (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0) |
	       (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0);
}

/* The defaults are perf's: reads and writes of four bytes, or the width of a pointer for code. */
int pmu_breakpoint_parse(const struct pmu_machine *machine, const char *text,
			 struct pmu_events *events, struct error *err)
{
	struct pmu_event *event = pmu_events_add(events, pmu_machine_find(machine, "breakpoint"));
	char *copy = text_copy(text + strlen(PMU_BREAKPOINT_PREFIX));
	char *letters = copy;
	char *bytes = strsep(&letters, ":");
	const char *address = strsep(&bytes, "/");
	bool is_valid;

	event->config[0] = access_of(letters ?: "rw");
	event->config[2] = event->config[0] == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	is_valid = text_parse_u64(address, &event->config[1]) == 0 && event->config[0] &&
		   (!bytes || text_parse_u64(bytes, &event->config[2]) == 0) &&
		   (!letters || !letters[strspn(letters, "rwx")]);
	snprintf(event->spelling, sizeof(event->spelling), "%s", text);
	free(copy);
	return is_valid ? 0 : error_set(err, EINVAL, "write a breakpoint as in mem:0x1000/8:w");
}
