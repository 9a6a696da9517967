/* A route is the likeliest way on from a hot block, through branches, calls and returns. It is
 * translated again in one straight line, which counts only where it is left. This plans one, from
 * how often a thread has run each block. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/chain.h"

struct route_block {
	struct chain_step *steps;
	size_t count;
	uint32_t site;
	uint32_t not_taken_site; /* or 0 */
};

struct code_route {
	struct code_chain chain;
	size_t count;
	struct route_block blocks[ROUTE_MAX_STEPS];
};

static inline const struct chain_step *route_last_step(const struct route_block *block)
{
	return &block->steps[block->count - 1];
}

/* Whether a block of these steps can be part of one. */
bool route_can_hold(const struct chain_step *steps, size_t count);

/* It is empty if the block at `pc` can't start one. */
void route_plan(struct code_route *route, const uint64_t *counters, uint64_t pc);

/* Where an indirect jump or call reads its target, if that place is fixed and within the reach of
 * all translated code; otherwise 0. */
uint64_t route_pointer_of(const struct chain_step *step);
