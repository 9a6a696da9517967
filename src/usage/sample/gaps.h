/* Tells why a program yields no samples for a while: it is in the kernel, or it sleeps. The total
 * of its system time can't say, since that may have been spent beside sampled work. */
#pragma once

#include "base/map.h"
#include "usage/sample/event.h"

/* A zeroed struct knows no threads. */
struct gaps {
	struct map threads; /* each tid's pid */
	double sample_seconds;
	double next_look_seconds;
	unsigned looks;
	unsigned sleeping_looks;
};

void gaps_follow(struct gaps *gaps, const struct sample_event *event);

/* Call when every event so far has been followed. In a gap, looks at the threads' states. */
void gaps_look(struct gaps *gaps, double period_seconds);

/* The share of the time without samples in which every thread slept. Releases `gaps`. */
double gaps_finish(struct gaps *gaps);
