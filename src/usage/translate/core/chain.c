#include "usage/translate/core/chain.h"

#include "usage/translate/core/translations.h"

#define LOOK_AHEAD_STEPS 6

/* Much of a long chain would never run, and only add to the start-up time. */
#define MAX_BRANCHES 6

static size_t readable_bytes(const struct code_region *region, uint64_t pc)
{
	uint64_t left = region->end - pc;

	if (left >= STEP_BYTES || regions_find_code(region->end))
		return STEP_BYTES;
	return left;
}

static bool add_step(struct code_chain *chain, uint64_t pc, const char **obstacle)
{
	struct chain_step *step = &chain->steps[chain->count];
	size_t size_bytes = readable_bytes(chain->region, pc);

	if (!step_decode(step, pc, size_bytes)) {
		*obstacle = size_bytes == STEP_BYTES ? step_describe_undecodable(step) : NULL;
		return false;
	}
	if (step->shape->has_obstacle) {
		*obstacle = step_describe_obstacle(step);
		return false;
	}
	if (step_end(step) > chain->region->end) {
		struct code_region *next = regions_find_code(chain->region->end);

		regions_mark_translated(next);
		next->entangled = chain->region->entangled = true;
		chain->is_volatile |= regions_is_volatile(next);
	}
	chain->count++;
	return true;
}

static void lead_at_branch_targets(struct code_chain *chain)
{
	struct chain_step *end = chain->steps + chain->count;

	for (const struct chain_step *branch = chain->steps; branch < end; branch++) {
		if (branch->target < chain->steps->pc || branch->target > end[-1].pc)
			continue;
		for (struct chain_step *step = chain->steps; step < end; step++)
			step->leads |= step->pc == branch->target;
	}
}

static void find_leaders(struct code_chain *chain)
{
	struct chain_step *end = chain->steps + chain->count;
	uint64_t block_pc = chain->steps->pc;

	chain->steps->leads = true;
	for (struct chain_step *step = chain->steps + 1; step < end; step++) {
		step->leads |= step[-1].flow != FLOW_ON || step->flow >= FLOW_SYSCALL ||
			       step_end(step) - block_pc > BLOCK_MAX_BYTES ||
			       chain_may_change_code(chain, step - 1);
		if (step->leads)
			block_pc = step->pc;
	}
}

static bool begin(struct code_chain *chain, uint64_t pc)
{
	shapes_make_room();
	chain->count = 0;
	chain->region = regions_find_code(pc);
	chain->is_volatile = chain->region && regions_is_volatile(chain->region);
	return chain->region;
}

/* Adds the step at `*pc`, and says whether the chain can go on behind it. */
static bool advance(struct code_chain *chain, uint64_t *pc, const char **obstacle)
{
	const struct chain_step *step = &chain->steps[chain->count];

	if (!add_step(chain, *pc, obstacle))
		return false;
	*pc = step_end(step);
	return step->flow < FLOW_TRAP && chain->count < CHAIN_MAX_STEPS && *pc < chain->region->end;
}

/* A call that never returns may be followed by filler, and then by the next function. */
static bool has_left_function(const struct code_chain *chain)
{
	const struct chain_step *last = &chain->steps[chain->count - 1];

	return chain->count > 1 && step_is_call(last - 1) && step_is_filler(last);
}

static void read_new_code(struct code_chain *chain, uint64_t pc, const char **obstacle)
{
	unsigned branches = 0;

	while (advance(chain, &pc, obstacle)) {
		if (has_left_function(chain)) {
			chain->count--;
			break;
		}
		branches += chain->steps[chain->count - 1].flow != FLOW_ON;
		if (branches == MAX_BRANCHES || translations_find_any(pc))
			break;
	}
	lead_at_branch_targets(chain);
}

static void read_known_blocks(struct code_chain *chain, uint64_t pc, const char **obstacle)
{
	bool goes_on = true;

	while (goes_on && !translations_find(chain->variant, pc)) {
		struct chain_step *first = &chain->steps[chain->count];
		const struct translation *known = translations_find_any(pc);
		size_t count = known ? known->step_count : 0;

		goes_on = count && chain->count + count <= CHAIN_MAX_STEPS;
		while (goes_on && count--)
			goes_on = advance(chain, &pc, obstacle);
		first->leads = true;
	}
}

const char *chain_read(struct code_chain *chain, enum code_variant variant, uint64_t pc)
{
	const char *obstacle = NULL;

	if (!begin(chain, pc))
		return step_describe_missing(pc);
	chain->variant = variant;
	chain->was_stale = translations_find(variant, pc);
	chain->repeats_blocks = !chain->was_stale && translations_find_any(pc);
	if (chain->repeats_blocks)
		read_known_blocks(chain, pc, &obstacle);
	else
		read_new_code(chain, pc, &obstacle);
	if (!chain->count)
		return obstacle;
	regions_mark_translated(chain->region);
	find_leaders(chain);
	return NULL;
}

void chain_read_range(struct code_chain *chain, uint64_t pc, uint64_t end)
{
	const char *obstacle;

	if (!begin(chain, pc))
		return;
	while (pc < end && pc < chain->region->end && chain->count < CHAIN_MAX_STEPS &&
	       add_step(chain, pc, &obstacle))
		pc = step_end(&chain->steps[chain->count - 1]);
}

void chain_begin_route(struct code_chain *chain, uint64_t pc)
{
	begin(chain, pc);
	chain->variant = VARIANT_COUNTING;
	chain->is_route = true;
}

static bool continues_block(const struct code_chain *chain, const struct chain_step *first,
			    const struct chain_step *step)
{
	return step == first ||
	       (step[-1].flow == FLOW_ON && !chain_may_change_code(chain, step - 1) &&
		step_end(step) - first->pc <= BLOCK_MAX_BYTES);
}

bool chain_add_block(struct code_chain *chain, uint64_t pc, size_t step_count)
{
	struct code_region *region = regions_find_code(pc);
	struct chain_step *first = chain->steps + chain->count;

	if (!region || regions_is_volatile(region) != chain->is_volatile ||
	    chain->count + step_count > ROUTE_MAX_STEPS)
		return false;
	for (struct chain_step *step = first; step < first + step_count; pc = step_end(step++))
		if (pc == region->end || !step_decode(step, pc, readable_bytes(region, pc)) ||
		    step->shape->has_obstacle || step_end(step) > region->end ||
		    !continues_block(chain, first, step))
			return false;
	region->entangled |= region != chain->region;
	chain->count += step_count;
	return true;
}

static uint16_t live_flags_at(const struct code_region *region, uint64_t pc)
{
	static struct chain_step step;
	uint16_t undecided = FLAGS_ARITHMETIC;
	uint16_t live = 0;

	for (int i = 0; i < LOOK_AHEAD_STEPS && undecided; i++) {
		if (pc < region->start || pc >= region->end ||
		    !step_decode(&step, pc, readable_bytes(region, pc)) || step.flow == FLOW_MARKER)
			break;
		live |= step.shape->read_flags & undecided;
		undecided &= ~(step.shape->read_flags | step.shape->overwritten_flags);
		if (step.flow != FLOW_ON && step.flow != FLOW_JUMP && step.flow != FLOW_CALL)
			break;
		pc = step.target ?: step_end(&step);
	}
	return live | undecided;
}

/* Returns whether the flags are all dead somewhere. */
static bool pass_backwards(struct chain_step *steps, size_t count, uint16_t live)
{
	bool dead_somewhere = false;

	for (struct chain_step *step = steps + count; step-- > steps;) {
		live = step->live_flags =
			(live & ~step->shape->overwritten_flags) | step->shape->read_flags;
		dead_somewhere |= !live;
	}
	return dead_somewhere;
}

uint16_t chain_live_flags_behind(const struct chain_step *step, uint64_t pc)
{
	const struct code_region *region = regions_find_code(step->pc);

	return regions_is_volatile(region) ? FLAGS_ARITHMETIC : live_flags_at(region, pc);
}

static bool may_leave_route(const struct code_chain *chain, const struct chain_step *step)
{
	return (step->flow != FLOW_ON && step->flow != FLOW_JUMP && step->flow != FLOW_CALL) ||
	       chain_may_change_code(chain, step);
}

void chain_find_route_flags(struct code_chain *chain)
{
	struct chain_step *step = &chain->steps[chain->count - 1];
	uint16_t live = chain_live_flags_behind(step, step->target ?: step_end(step));

	for (size_t i = chain->count; i-- > 0;) {
		step = &chain->steps[i];
		pass_backwards(step, 1, may_leave_route(chain, step) ? FLAGS_ARITHMETIC : live);
		live = step->live_flags;
	}
}

void chain_find_live_flags(const struct code_chain *chain, struct chain_step *steps, size_t count)
{
	const struct chain_step *last = &steps[count - 1];

	/* Looking ahead takes time, so it is left for the blocks that gain by it. */
	if ((pass_backwards(steps, count, FLAGS_ARITHMETIC) &&
	     chain->variant == VARIANT_COUNTING) ||
	    chain->is_volatile)
		return;
	if (last->flow == FLOW_ON || last->flow == FLOW_JUMP || last->flow == FLOW_CALL)
		pass_backwards(steps, count,
			       live_flags_at(chain->region, last->target ?: step_end(last)));
}
