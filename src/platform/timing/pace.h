/* What a loop's samples say that it takes.
 *
 * A core can settle into one of several steady paces for the same loop, by how it happens to deal
 * the first instructions out to its ports. A median would flip between them from run to run. The
 * minimum would be a sample in which the clock stepped up between its two rulers. So the figure is
 * the pace at the lower quartile. */
#pragma once

#include "platform/timing/timing.h"

#define PACE_MOST_SAMPLES 48

struct pace {
	double cycles;
	double spread; /* over all the paces */
	double hertz;
	size_t clean_count;
	bool disturbed; /* then `cycles` is only a guess */
	bool rough;	/* from so few visits that a faster pace may have been missed */
	bool settled;	/* more samples are not worth their time */
};

struct pace pace_find(const struct timing_series *series, const struct core_clock *clock);
