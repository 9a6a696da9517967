/* A mean that outliers can't move, and its confidence interval. */
#pragma once

#include <stddef.h>

#define ESTIMATE_CONFIDENCE_PERCENT 99

struct estimate {
	double value;
	double error; /* standard; NAN from fewer than two values */
	size_t degrees_of_freedom;
};

/* The mean of the middle three fifths. Sorts `values` in place. */
struct estimate estimate_trimmed_mean(double *values, size_t count);

/* Of two independent estimates: a - b. */
struct estimate estimate_difference(struct estimate a, struct estimate b);

/* Half the width of its interval; NAN if it has no error. */
double estimate_margin(struct estimate estimate);
