/* `stat -t`: a line on standard error and rows in the table `timeline` for each interval. The -o
 * files are kept up to date as it goes. */
#pragma once

#include "cli/command.h"
#include "usage/pmu/translated.h"
#include "usage/pmu/wanted.h"

/* Set the first two, and zero the rest. */
struct stat_timeline {
	struct invocation *call;
	const struct pmu_wanted *wanted;
	struct pmu_translated_ticks translated;
	double next_save_seconds;
};

/* The ticks of the two engines; `context` is the timeline. */
void stat_timeline_count(void *context, double seconds, struct pmu_counts *interval);
void stat_timeline_translate(void *context, double seconds, const struct table *totals);

/* Adds what is left of a translated run after its last tick. */
void stat_timeline_finish(struct stat_timeline *timeline);
