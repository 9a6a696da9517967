/* Which events a run is to count, and whether this machine lets each be counted. */
#pragma once

#include "usage/pmu/event.h"
#include "usage/pmu/metric.h"

/* An event to open. Those with the same code and modes share one. */
struct pmu_slot {
	struct pmu_event event;
	unsigned asked_modes;	 /* the event's are user mode alone where no more is allowed */
	char *problem;		 /* why it can't be opened, or NULL */
	struct pmu_slot *leader; /* that the kernel demands at the head of its batch, or NULL */
	bool is_used;
	struct pmu_batch *batch; /* once it is scheduled */
	size_t position;	 /* in the batch */
};

/* Slots of one PMU that are opened as one perf group, and so count at the same moments. */
struct pmu_batch {
	const struct pmu *pmu;
	struct pmu_slot **slots;
	size_t slot_count;
};

struct pmu_term {
	struct pmu_slot *slot;
	double weight;
	int channel; /* the number of its unit, or of its event in a series; -1 if it has none */
};

/* A weighted sum of counts: a metric that pmu_terms.tsv supplies, or an event that was named. */
struct pmu_quantity {
	char *name;
	enum unit unit;
	struct pmu_term *terms;
	size_t term_count;
	char *problem;
	const char *note;
	const struct pmu *blind_cores; /* a hybrid's kind of core that has no event for it */
	bool is_per_tsc;	       /* the sum is in ticks of the time-stamp counter */
	bool is_event;
	enum pmu_time time; /* of an event that is one, and has no terms */
};

/* Slots that had better count at the same moments, the most urgent first. */
enum pmu_tie { PMU_TIE_BRACES, PMU_TIE_RATIO, PMU_TIE_SUM, PMU_TIE_COUNT };

struct pmu_bundle {
	enum pmu_tie tie;
	struct pmu_slot **slots;
	size_t slot_count;
};

struct pmu_plan {
	const struct pmu_machine *machine;
	bool whole_cpus; /* count every process, not one program */
	char *lacks;

	struct pmu_quantity **quantities;
	size_t quantity_count;
	struct pmu_slot **slots;
	size_t slot_count;
	struct pmu_bundle *bundles;
	size_t bundle_count;
	struct pmu_batch **batches;
	size_t batch_count;
	bool counter_is_held; /* a batch that the kernel accepted did not run, and was split */
};

void pmu_plan_init(struct pmu_plan *plan, const struct pmu_machine *machine, bool whole_cpus);
void pmu_plan_release(struct pmu_plan *plan);

/* What the counters could give: every value that is not missing is 1. Asking tries the events. */
struct pmu_supplier pmu_plan_outlook(struct pmu_plan *plan);

/* The same for any machine with this CPU, whatever this one allows. */
struct pmu_supplier pmu_plan_principle(struct pmu_plan *plan);

/* Tries the events that supply the metric. NULL if pmu_terms.tsv has none for this CPU. */
const struct pmu_quantity *pmu_plan_look_up(struct pmu_plan *plan, const char *metric);

/* The same, but only if it has been looked up before. */
const struct pmu_quantity *pmu_plan_quantity(const struct pmu_plan *plan, const char *metric);

/* Has the metric counted, if it can be. */
void pmu_plan_use_metric(struct pmu_plan *plan, const struct pmu_metric *metric);

/* Has the event counted, if it can be. With `joins_previous` it shares braces with the one before.
 * Returns 0 or -EINVAL; or -ENXIO as pmu_event_parse() does, with `*quantity` an empty sum. */
int pmu_plan_use_event(struct pmu_plan *plan, const char *text, bool joins_previous,
		       struct pmu_quantity **quantity, struct error *err);
