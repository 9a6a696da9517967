/* From raw readings to estimates: scaled where a batch ran only part of the time, and missing,
 * never zero, where it did not run. */
#pragma once

#include "platform/host/task.h"
#include "usage/pmu/layout.h"

#define PMU_ANY (-1)

/* What was counted over one stretch: a run, an interval or a region. */
struct pmu_counts {
	const struct pmu_plan *plan;
	const struct pmu_layout *layout;
	const uint64_t *values;
	double seconds;
	struct task_cpu_time cpu_time; /* NAN where it is not known */

	/* Threads that are in a region together each see the whole of a shared count. This is the
	 * share of what they saw that is no repeat; 1 outside a region. */
	double unrepeated_share;

	/* Each narrows the sums, unless it is PMU_ANY. */
	int owner;
	int socket;
	int channel;
};

struct pmu_counts pmu_counts_of(const struct pmu_plan *plan, const struct pmu_layout *layout,
				const uint64_t *values, double seconds);

struct pmu_value pmu_counts_slot(const struct pmu_counts *counts, const struct pmu_slot *slot);
struct pmu_value pmu_counts_quantity(const struct pmu_counts *counts,
				     const struct pmu_quantity *quantity);

/* Valid while `counts` is. */
struct pmu_supplier pmu_counts_supplier(struct pmu_counts *counts);
