/* Which accesses of different work-items are one wave instruction: those at the same place, in the
 * same turn of every loop around it. Pairing each work-item's n-th visit instead would invent
 * conflicts wherever lanes skip turns. */
#pragma once

#include "base/map.h"
#include "usage/banks/replay/module.h"

struct replay_loops {
	struct loop_block *blocks;
	size_t count;
	struct map by_block;
};

/* Finds the loops, and makes the function count their turns. */
void replay_loops_count_turns(struct replay_loops *loops, LLVMValueRef function);
void replay_loops_release(struct replay_loops *loops);

/* Builds a number that tells the present turns of the loops around `block` from any others. */
LLVMValueRef replay_loops_turn(const struct replay_loops *loops, LLVMBuilderRef builder,
			       LLVMBasicBlockRef block);
