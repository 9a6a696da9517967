/* Shares wall time among samples: each instant goes equally to the threads that worked in it.
 *
 * Time is cut into slots of one sampling period, and a sample fills one. Memory does not grow with
 * the length of the run. */
#pragma once

#include "base/map.h"
#include "usage/sample/event.h"

struct timeline_entry;

/* Set `period_seconds`, and zero the rest. */
struct timeline {
	double period_seconds;
	struct timeline_entry *entries;
	size_t entry_count;
	int64_t newest_slot;
	struct map last_slots;	  /* of each thread and each CPU */
	uint64_t *slots_by_crowd; /* [n]: the slots in which n + 1 threads worked */
	size_t crowd_limit;
};

/* The sample's wall time is added to `*seconds`, by timeline_finish() at the latest. One that spins
 * gets time only while nothing works. */
void timeline_add(struct timeline *timeline, const struct sample_event *sample, bool spins,
		  double *seconds);

struct timeline_crowd {
	unsigned threads; /* the most that worked at once for a tenth of the work; at least 1 */
	double mean_threads;
};

/* Also releases the timeline. */
struct timeline_crowd timeline_finish(struct timeline *timeline);
