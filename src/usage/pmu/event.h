/* From an event as people write it to what perf_event_open() takes.
 *
 *   instructions  L1-dcache-loads    the kernel's generic events
 *   r3807                            a raw code, always for the core PMU
 *   amd_df/event=0x107,umask=0x38/   terms for a PMU, or for each of a family
 *   ex_ret_instr  energy-pkg         perf's names: from our tables or sysfs
 *   DRAM_CHANNEL_4:DFC0[:OPTION=V]   LIKWID's names, with or without the counter
 *   page-faults/name=pf/             terms after any of those names
 *   duration_time  mem:0x1000/8:w    a time that perf offers as an event; a breakpoint
 *   sched:sched_switch               a tracepoint; and then libpfm4's names
 *
 * Any may end in perf's modifiers, as in cycles:u and cpu/event=0x3c/k. */
#pragma once

#include <linux/perf_event.h>

#include "base/units.h"
#include "usage/pmu/field.h"
#include "usage/pmu/times.h"

#define PMU_EVENT_LIMIT_BYTES 255

enum pmu_mode { PMU_MODE_USER = 1, PMU_MODE_KERNEL = 2, PMU_MODE_HYPERVISOR = 4 };

struct pmu_event {
	const struct pmu *pmu;
	int64_t type; /* -1 where the PMU's is unknown */
	uint64_t config[PMU_CONFIG_WORDS];
	unsigned modes; /* 0 where none was asked for */
	bool exclude_guest;
	bool exclude_host;
	bool exclude_idle;
	bool is_pinned;
	bool is_exclusive;
	enum pmu_time time;	/* if it is one, nothing is to be opened */
	bool needs_kernel_mode; /* it would read 0 in user mode */
	bool is_raw;		/* written as rNNNN */
	double scale;		/* from a count to `unit` */
	enum unit unit;
	char name[PMU_EVENT_LIMIT_BYTES + 1];
	char spelling[2 * PMU_EVENT_LIMIT_BYTES]; /* for perf stat -e, less the modifiers */
};

/* Release `items` with free(). */
struct pmu_events {
	struct pmu_event *items;
	size_t count;
};

/* Appends one event for each PMU that `text` names. Returns 0, -EINVAL, -ENOTSUP for a name that
 * is known but can't be counted, or -ENXIO where a LIKWID counter names a memory channel that the
 * machine lacks. LIKWID's MERGE appends nothing. */
int pmu_event_parse(const struct pmu_machine *machine, const char *text, struct pmu_events *events,
		    struct error *err);

/* Applies terms such as "cmask=1,inv" to an event that has its PMU. Returns 0 or -EINVAL. */
int pmu_event_apply_terms(const struct pmu_machine *machine, struct pmu_event *event,
			  const char *terms, struct error *err);

/* The value of a term such as "umask"; 0 if the PMU has no such field. */
uint64_t pmu_event_field(const struct pmu_machine *machine, const struct pmu_event *event,
			 const char *name);

/* Appends a blank event for `pmu`. */
struct pmu_event *pmu_events_add(struct pmu_events *events, const struct pmu *pmu);

/* Whether the two select the same thing, modes aside. */
bool pmu_event_same_code(const struct pmu_event *a, const struct pmu_event *b);

struct perf_event_attr pmu_event_attr(const struct pmu_event *event);

/* The argument for perf stat -e. The caller frees it. */
char *pmu_event_perf_argument(const struct pmu_event *event);

/* One event of a list such as "cycles,{a,b}:u,cpu/x=1,y=2/". */
struct pmu_event_text {
	char text[PMU_EVENT_LIMIT_BYTES + 1];
	size_t braces; /* equal for those in one pair of braces; 0 outside */
};

/* Appends to `*items`, with one for each tracepoint that a wildcard matches. Returns 0 or -EINVAL.
 */
int pmu_event_split(const struct pmu_machine *machine, const char *list,
		    struct pmu_event_text **items, size_t *count, struct error *err);
