/* What one trace shows of a piece of code: the instruction behind each cause, and which changes
 * could be made to it. */
#pragma once

#include "assay/causes/study.h"
#include "verdict/causes/model.h"

struct clues_changes {
	bool applies[MODEL_CHANGE_COUNT];
	double vector_lanes; /* with MODEL_VECTORS */
	double iterations_in_a_run;
};

/* Fills all of `model` but its cycles and totals. */
void clues_gather(const struct study_code *code, struct model_code *model,
		  struct clues_changes *changes);

struct model_instruction clues_instruction(const struct study_instruction *instruction);
