#include "platform/timing/pace.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/statistics.h"

#define SAME_PACE 1.012
#define FEWEST_TO_TRUST 5 /* more than one visit gives */
#define FEWEST_TO_SETTLE 8
#define SHARE_TO_SETTLE 0.8

struct pace pace_find(const struct timing_series *series, const struct core_clock *clock)
{
	struct timing_estimate all = timing_series_estimate(series, clock);
	struct pace pace = { .cycles = all.cycles,
			     .spread = all.cycles_spread,
			     .hertz = all.hertz,
			     .clean_count = all.clean_count,
			     .disturbed = all.disturbed };
	double quiet = core_clock_quiet_canary(clock);
	size_t count = 0, first = 0, end;
	double *cycles, quartile;

	if (pace.disturbed)
		return pace;
	cycles = memory_alloc(series->count, sizeof(*cycles));
	for (size_t i = 0; i < series->count; i++)
		if (!series->samples[i].interrupted && series->samples[i].canary_cycles <= quiet)
			cycles[count++] = series->samples[i].seconds * series->samples[i].hertz;
	statistics_median(cycles, count); /* which sorts them */
	end = (count + 2) / 4;
	quartile = cycles[end];
	while (SAME_PACE * cycles[first] < quartile)
		first++;
	while (end < count && cycles[end] <= SAME_PACE * quartile)
		end++;
	pace.cycles = statistics_median(cycles + first, end - first);
	pace.rough = count < FEWEST_TO_TRUST;
	pace.settled =
		count >= PACE_MOST_SAMPLES || (count >= FEWEST_TO_SETTLE && first == 0 &&
					       (double)end >= SHARE_TO_SETTLE * (double)count);
	free(cycles);
	return pace;
}
