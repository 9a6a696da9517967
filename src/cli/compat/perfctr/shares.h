/* Which CPU did which part of a translated run's work. The counts are exact but know no CPUs, so
 * each loop's and function's are shared out as its samples were. */
#pragma once

#include "base/map.h"
#include "usage/counts/counts.h"
#include "usage/profile/profile.h"

/* Starts zeroed. */
struct perfctr_shares {
	struct map by_place; /* the samples of each instruction in each program */
	struct map recent;   /* those since the last interval */
	struct map previous;
	double own_seconds; /* sampled in the program's own code */
};

/* `shares` must outlive the profile's run. */
void perfctr_shares_listen(struct perfctr_shares *shares, struct profile *profile);
void perfctr_shares_release(struct perfctr_shares *shares);

/* Sets `work[i]` to what `cpus[i]` did; the last of `count + 1` takes all other CPUs. The parts add
 * up to the total. Returns false if there is no sample to go by. */
bool perfctr_shares_divide(const struct perfctr_shares *shares, const struct counts *counts,
			   const unsigned *cpus, size_t count, struct quantities *work);

/* The same for the time since the last call, as parts of 1. */
bool perfctr_shares_of_interval(struct perfctr_shares *shares, const unsigned *cpus, size_t count,
				double *parts);
