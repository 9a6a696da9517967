/* Holds the simulation to the replays of the same steps, and runs it in every variant.
 *
 * The replay of a window sets the speed of the core. That of the whole segment then sets the cost
 * of mispredictions and misses. The program's own measured time plays no part. */
#pragma once

#include "assay/causes/study.h"

/* Fills the instructions' `cycles`. The bandwidth is as causes.h describes it. */
void anchor_simulate(struct study *study, double dram_bytes_per_second);
