/* A piece of code as a change would leave it, written out so that it can be timed on this CPU.
 *
 * As in bodies.h, nothing in it waits, so its time is that of issuing the new instructions. What
 * they would wait for is the simulation's part. */
#pragma once

#include "assay/causes/batch.h"
#include "assay/causes/clues.h"

/* The changes that alter the instructions in a way that the simulation can't follow. */
static inline bool remakes_cover(enum model_change change)
{
	return change == MODEL_BRANCH_FREE || change == MODEL_RECIPROCAL ||
	       change == MODEL_VECTORS || change == MODEL_INTERCHANGE;
}

/* The loop's pace is that of one iteration of the changed code. It is left alone if the code is too
 * long, or the CPU has no AVX. */
void remakes_add(struct batch *batch, const struct study_code *code, enum model_change change,
		 struct code_timing_loop *loop);
