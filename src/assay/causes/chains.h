/* The chains of results in a trace: the longest, and those that pass from one iteration of a loop
 * to the next. */
#pragma once

#include "assay/causes/study.h"
#include "verdict/causes/model.h"

/* Follows the longest chain through samples of the steps, and notes it in their instructions. */
void chains_follow(struct study *study);

void chains_describe_longest(const struct study_code *code, struct model_chain *chain);

/* Of a loop. Sets `*carried` to an instruction that needs an earlier iteration's result. */
enum model_independence chains_judge_iterations(const struct study_code *code,
						const struct study_instruction **carried);
