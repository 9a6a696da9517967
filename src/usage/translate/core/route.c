#include "usage/translate/core/route.h"

#include "usage/translate/core/sites.h"
#include "usage/translate/core/translations.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/x86/writer.h"

/* A counter in memory takes several cycles from one increment to the next, so a loop with fewer
 * steps is gone round again. */
#define SHORT_LOOP_STEPS 32

struct plan {
	struct code_route *route;
	const uint64_t *counters;
	uint64_t returns[ROUTE_MAX_STEPS]; /* of the calls that are under way */
	size_t depth;
	size_t lap_start; /* the block with which the route last passed its start */
};

/* A loop of one block with vectors or FLOPs runs for long, and is best where it was aligned. */
bool route_can_hold(const struct chain_step *steps, size_t count)
{
	const struct chain_step *last = &steps[count - 1];
	bool loops = last->target == steps->pc;

	for (const struct chain_step *step = steps; step <= last; step++)
		if (step->shape->class.variable != X86_FIXED ||
		    (loops && step->shape->class.width != X86_WIDTH_NONE))
			return false;
	return last->flow <= FLOW_RETURN && last->flow != FLOW_ON_RCX && last->flow != FLOW_TRAP;
}

static uint64_t runs_at(const struct plan *plan, uint64_t pc)
{
	const struct translation *translation = translations_find_any(pc);

	return translation ? plan->counters[translation->site] : 0;
}

/* Only blocks have counters, and other branches may lead to either side too. A side that has run
 * more often than the branch says nothing. */
static bool is_mostly_taken(const struct plan *plan, const struct route_block *block)
{
	const struct chain_step *branch = route_last_step(block);
	uint64_t runs = plan->counters[block->site];
	uint64_t after = runs_at(plan, step_end(branch));
	uint64_t at_target = runs_at(plan, branch->target);

	if (after <= runs)
		return 2 * after < runs;
	if (at_target <= runs)
		return 2 * at_target > runs;
	return branch->target <= branch->pc;
}

uint64_t route_pointer_of(const struct chain_step *step)
{
	const ZydisDecodedOperand *operand = &step_instruction(step)->operands[0];
	struct code_writer writer = writer_begin(VARIANT_COUNTING, step->pc);
	uint64_t pointer;

	if (!step->shape->relative_modrm || operand->mem.segment == ZYDIS_REGISTER_FS)
		return 0;
	pointer = step_end(step) + operand->mem.disp.value;
	return pointer % sizeof(uint64_t) == 0 && writer_reaches(&writer, pointer) ? pointer : 0;
}

static uint64_t present_target(const struct chain_step *step)
{
	uint64_t pointer = route_pointer_of(step);
	uint64_t target = 0;

	if (pointer)
		guest_copy(&target, pointer, sizeof(target));
	return target;
}

/* 0 if it can't be foreseen. An indirect target is compared with a constant, which would be wrong
 * in a snapshot. */
static uint64_t next_pc(struct plan *plan, const struct route_block *block)
{
	const struct chain_step *last = route_last_step(block);

	if (step_is_call(last))
		plan->returns[plan->depth++] = step_end(last);
	switch (last->flow) {
	case FLOW_CONDITIONAL:
		return is_mostly_taken(plan, block) ? last->target : step_end(last);
	case FLOW_JUMP:
	case FLOW_CALL:
		return last->target;
	case FLOW_INDIRECT_JUMP:
	case FLOW_INDIRECT_CALL:
		return zone.size_bytes ? 0 : present_target(last);
	case FLOW_RETURN:
		if (zone.size_bytes || !plan->depth || last->shape->immediate_bytes)
			return 0;
		return plan->returns[--plan->depth];
	default:
		return step_end(last);
	}
}

/* An inner loop gets a route of its own. */
static bool closes_loop(struct plan *plan, uint64_t pc)
{
	const struct code_route *route = plan->route;

	if (pc == route->chain.steps->pc) {
		plan->lap_start = route->count;
		return route->chain.count >= SHORT_LOOP_STEPS;
	}
	for (size_t i = plan->lap_start; i < route->count; i++)
		if (route->blocks[i].steps->pc == pc)
			return true;
	return false;
}

/* A snapshot keeps or drops each region by itself. Code may have changed since it was translated,
 * so the site is that of the steps as they are now. */
static bool add_block(struct code_route *route, uint64_t pc)
{
	const struct translation *known = translations_find(VARIANT_COUNTING, pc);
	const struct code_region *region = regions_find_code(pc);
	struct route_block block = { route->chain.steps + route->chain.count };
	bool paired;

	if (!known || !known->fits_route || (zone.size_bytes && region != route->chain.region) ||
	    !chain_add_block(&route->chain, pc, known->step_count))
		return false;
	block.count = known->step_count;
	if (!route_can_hold(block.steps, block.count)) {
		route->chain.count -= block.count;
		return false;
	}
	paired = known->paired && route_last_step(&block)->flow == FLOW_CONDITIONAL;
	sites_expect(known->site);
	block.site = sites_for_run(region, block.steps, block.count, paired);
	if (paired)
		block.not_taken_site = sites_for_not_taken(region, route_last_step(&block));
	route->blocks[route->count++] = block;
	return true;
}

void route_plan(struct code_route *route, const uint64_t *counters, uint64_t pc)
{
	struct plan plan = { route, counters };

	route->count = 0;
	chain_begin_route(&route->chain, pc);
	while (add_block(route, pc)) {
		pc = next_pc(&plan, &route->blocks[route->count - 1]);
		if (closes_loop(&plan, pc))
			break;
	}
	if (route->count)
		chain_find_route_flags(&route->chain);
}
