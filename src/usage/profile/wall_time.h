/* Shares wall time among samples: each instant goes equally to the threads that worked in it, and
 * one in which none did goes to those that waited. Its memory doesn't grow with the run. */
#pragma once

#include "base/map.h"
#include "usage/profile/feed.h"

#define WALL_TIME_SLOTS 4096

struct wall_time_work;

/* Zero it, and set `start_seconds` and `span_seconds`. */
struct wall_time {
	double start_seconds;

	/* Work is shared out a few seconds late, in fine slots. */
	float busy[WALL_TIME_SLOTS]; /* threads at work in each open slot; a ring */
	int64_t first_open_slot;
	struct wall_time_work *pending;
	size_t pending_count;
	struct map workers;	  /* by tid, and by CPU */
	double *seconds_by_crowd; /* [n]: the wall time in which n + 1 threads worked */
	size_t crowd_limit;

	/* What it leaves is shared out at the end, in spans. */
	double span_seconds;
	double worked_seconds[PROFILE_SPANS];
	double strengths[PROFILE_SPANS];  /* of the strongest thread that worked */
	struct map claims[PROFILE_SPANS]; /* by leaf */
};

/* The sample must end within the spans. Adds to the leaf's `seconds`, by wall_time_finish() at the
 * latest. */
void wall_time_add(struct wall_time *wall, struct profile_leaf *leaf,
		   const struct profile_sample *sample);

/* Makes each span twice as long. */
void wall_time_coarsen(struct wall_time *wall);

unsigned wall_time_finish(struct wall_time *wall, double end_seconds);
void wall_time_clear(struct wall_time *wall);
