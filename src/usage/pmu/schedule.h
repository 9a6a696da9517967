/* Fits a plan's events onto the counters. No table says how many there are or which events they
 * take: a watchdog, a hypervisor or a BIOS setting changes that, so each batch is tried instead. */
#pragma once

#include <sys/types.h>

#include "usage/pmu/plan.h"

#define PMU_BATCH_LIMIT 32

/* What reading a batch gives, in this order; the times are in nanoseconds. */
enum { PMU_TIME_ENABLED, PMU_TIME_RUNNING, PMU_FIRST_COUNT };

/* Opens the event once, and sets the slot's problem if that fails. */
void pmu_schedule_try_slot(const struct pmu_plan *plan, struct pmu_slot *slot);

/* Puts each slot in use into a batch that has been seen to run. */
void pmu_schedule(struct pmu_plan *plan);

/* Of the event at that place in the batch. */
struct perf_event_attr pmu_batch_attr(const struct pmu_batch *batch, size_t position);

/* Opens a batch disabled, its leader first in `fds`. A `pid` above 0 brings its future threads and
 * children along. Returns 0, or a negative errno with nothing left open. */
int pmu_batch_open(const struct pmu_batch *batch, pid_t pid, int cpu, bool starts_on_exec,
		   int *fds);
void pmu_batch_close(const struct pmu_batch *batch, const int *fds);

/* Fills PMU_FIRST_COUNT + slot_count values. Returns 0 or a negative errno. */
int pmu_batch_read(const struct pmu_batch *batch, const int *fds, uint64_t *values);

/* False if a thread was born while the batch was being opened, and so inherited only part of it.
 * The kernel then refuses every read for as long as that thread lives. */
bool pmu_batch_is_whole(const struct pmu_batch *batch, const int *fds);
