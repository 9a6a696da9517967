/* Where a trace's loops go round and end, and what passes from one iteration to the next. */
#pragma once

#include "assay/causes/study.h"
#include "verdict/causes/model.h"

/* After dataflow.h. Fills the instructions' `exits`, `ends_iteration` and `carries`. */
void iterations_follow(struct study *study);

/* The mean number in one run of a loop; infinite if it was never seen to end. */
double iterations_in_a_run(const struct study_code *code);

/* Sets `*carried` to an instruction that needs an earlier iteration's result. */
enum model_independence iterations_judge(const struct study_code *code,
					 const struct study_instruction **carried);
