/* Which of `stat`'s metrics the terminal shows without --details. */
#pragma once

#include "usage/pmu/wanted.h"

/* Moves to the front of `metrics`, region by region, what was asked for and whatever else of the
 * whole run is not zero. Single threads, and a region's other figures, are details. */
void stat_summary_arrange(struct table *metrics, const struct pmu_wanted *wanted);
