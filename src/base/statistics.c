#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;

	return (a > b) - (a < b);
}

void statistics_sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
}

double statistics_quantile(double *values, size_t count, double fraction)
{
	double position;
	size_t below;

	if (!count)
		return NAN;
	statistics_sort(values, count);
	position = fraction * (double)(count - 1);
	below = (size_t)position;
	if (below + 1 >= count)
		return values[count - 1];
	return values[below] + (position - (double)below) * (values[below + 1] - values[below]);
}

double statistics_median(double *values, size_t count)
{
	return statistics_quantile(values, count, 0.5);
}

double statistics_spread(double *values, size_t count)
{
	double range =
		statistics_quantile(values, count, 0.75) - statistics_quantile(values, count, 0.25);

	return range == 0 ? 0 : range / 2 / fabs(statistics_median(values, count));
}

/* SplitMix64: Steele, Lea and Flood, "Fast splittable pseudorandom number generators", 2014. */
uint64_t statistics_random(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
	return bits ^ (bits >> 31);
}
