/* The time that a piece of code would take with a cause gone, or after a change. */
#pragma once

#include "assay/causes/remakes.h"

/* What all traces say of one piece of code, each times its weight. */
struct sums {
	struct model_code model;
	struct clues_changes changes;
	double evidence_cycles; /* of the trace that the evidence is from */
	double cycles[VARIANT_COUNT];
	double denormal_cycles, sharing_cycles;
	double miss_cycles[MISS_KIND_COUNT];
	double iterations;
	double row_cycles;	  /* to stream what it takes by columns */
	double selectable_misses; /* of branches with short arms */
	struct code_timing_loop remakes[MODEL_CHANGE_COUNT];
};

enum variant gains_variant_without(enum cause cause);

/* The cycles in which an instruction that walks down columns could stream as much along rows. */
double gains_row_cycles(const struct study_instruction *instruction, const struct machine *machine);

/* Adds to the batch the changed forms of the code that are still to be timed, if it is hot. */
void gains_remake(struct sums *sums, const struct study_code *code, struct batch *batch);

/* Fills the model's `cycles_without` and `cycles_after`, once that batch has been timed. */
void gains_predict(struct sums *sums, const struct machine *machine);
