/* Yuen, "The two-sample trimmed t for unequal population variances", Biometrika 61, 1974. */
#include "base/estimate.h"

#include <math.h>

#include "base/memory.h"
#include "base/statistics.h"

#define TRIMMED_ONE_IN 5

/* The 99.5th percentile of the normal distribution, and of Student's from one degree of freedom. */
#define NORMAL_QUANTILE 2.5758
static const double student_quantiles[] = { 63.657, 9.925, 5.841, 4.604, 4.032,
					    3.707,  3.499, 3.355, 3.250, 3.169 };

struct estimate estimate_trimmed_mean(double *values, size_t count)
{
	size_t first = count / TRIMMED_ONE_IN;
	size_t kept = count - 2 * first;
	double winsorised_mean;
	double squares = 0;
	double sum = 0;

	if (kept < 2)
		return (struct estimate){ count ? values[0] : NAN, NAN, 0 };
	statistics_sort(values, count);
	for (size_t i = first; i < first + kept; i++)
		sum += values[i];
	winsorised_mean =
		(sum + (double)first * (values[first] + values[first + kept - 1])) / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += pow(fmin(fmax(values[i], values[first]), values[first + kept - 1]) -
				       winsorised_mean,
			       2);
	return (struct estimate){ sum / (double)kept,
				  sqrt(squares / ((double)kept * (double)(kept - 1))), kept - 1 };
}

struct estimate estimate_difference(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value - b.value, hypot(a.error, b.error),
				  a.degrees_of_freedom + b.degrees_of_freedom };
}

/* Past the table, the first terms of Abramowitz and Stegun's formula 26.7.5. */
static double student_quantile(size_t degrees_of_freedom)
{
	double z = NORMAL_QUANTILE;
	double n = (double)degrees_of_freedom;

	if (degrees_of_freedom <= ARRAY_LENGTH(student_quantiles))
		return student_quantiles[degrees_of_freedom - 1];
	return z + (pow(z, 3) + z) / (4 * n) +
	       (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n);
}

double estimate_margin(struct estimate estimate)
{
	return estimate.degrees_of_freedom ?
		       estimate.error * student_quantile(estimate.degrees_of_freedom) :
		       NAN;
}
