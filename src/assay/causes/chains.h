/* The chains of results in a trace, and the longest of them in each piece of code. */
#pragma once

#include "assay/causes/study.h"
#include "verdict/causes/model.h"

/* Follows the longest chain through samples of the steps, notes it in their instructions, and gives
 * each its `part`. After iterations.h. */
void chains_follow(struct study *study);

void chains_describe_longest(const struct study_code *code, struct model_chain *chain);

/* Whether these only fold values into one that nothing else in the code looks at on the way. A sum
 * may be kept in memory. One that is also multiplied or shifted is a recurrence. */
bool chains_is_reduction(const struct study_code *code, const struct study_instruction *const *ring,
			 size_t count);

/* The store that feeds a load, if one does often enough to matter. */
const struct study_instruction *chains_store_before(const struct study *study,
						    const struct study_instruction *load);

/* Whether it has mostly one address, even if only for a few runs at a time. */
bool chains_stays_put(const struct study_instruction *instruction);

bool chains_contains(const struct study_instruction *const *list, size_t count,
		     const struct study_instruction *instruction);
