/* Reads the program's code: from one address on, through conditional branches and past calls. */
#pragma once

#include "usage/translate/core/regions.h"
#include "usage/translate/core/variant.h"
#include "usage/translate/x86/step.h"

#define CHAIN_MAX_STEPS 96
#define ROUTE_MAX_STEPS 192
#define BLOCK_MAX_BYTES 255

struct code_chain {
	struct code_region *region;
	enum code_variant variant;
	bool is_volatile;
	bool was_stale;	     /* it replaces a translation whose source has changed */
	bool repeats_blocks; /* of another variant */
	bool is_route;	     /* its blocks lie anywhere, and `region` is that of the first */
	size_t count;
	struct chain_step steps[ROUTE_MAX_STEPS];
};

/* A route checks its source ahead of running it, so that must not go away without a flush. */
static inline bool chain_may_have_routes(const struct code_chain *chain)
{
	return chain->variant == VARIANT_COUNTING && !regions_is_restless(chain->region) &&
	       chain->is_volatile == regions_is_volatile(chain->region);
}

/* After such a step, the source has to be checked again. */
static inline bool chain_may_change_code(const struct code_chain *chain,
					 const struct chain_step *step)
{
	return chain->is_volatile && step->shape->stores_beyond_stack;
}

/* Leaves the chain empty if the first instruction can't be translated, and then returns why, as
 * words that follow "it", or NULL if running it can only fault. */
const char *chain_read(struct code_chain *chain, enum code_variant variant, uint64_t pc);

/* Reads up to `end`, whether or not blocks start on the way. */
void chain_read_range(struct code_chain *chain, uint64_t pc, uint64_t end);

/* A route is begun empty, and given blocks that have been translated before. False if one doesn't
 * fit, or has become something else. */
void chain_begin_route(struct code_chain *chain, uint64_t pc);
bool chain_add_block(struct code_chain *chain, uint64_t pc, size_t step_count);

/* The flags that the program may still need before each step of one block. */
void chain_find_live_flags(const struct code_chain *chain, struct chain_step *steps, size_t count);

/* The same for all steps of a route, and for an address that one of its steps may lead to. */
void chain_find_route_flags(struct code_chain *chain);
uint16_t chain_live_flags_behind(const struct chain_step *step, uint64_t pc);
