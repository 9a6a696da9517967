/* Order statistics, and seeded random numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void statistics_sort(double *values, size_t count);

/* These sort `values` in place, and give NAN when there are none. */
double statistics_quantile(double *values, size_t count, double fraction);
double statistics_median(double *values, size_t count);

/* The spread that documents record: half the interquartile range over the median. */
double statistics_spread(double *values, size_t count);

/* The same `*state` gives the same sequence on every machine. */
uint64_t statistics_random(uint64_t *state);
