/* The blocks of a route follow one another with no jumps and no counters. At each point the route
 * owes one count, of the site for all the blocks that it has passed, and pays it on the way out. */
#include "usage/translate/x86/route_code.h"

#include "usage/translate/core/sites.h"
#include "usage/translate/x86/block.h"

#define MOST_CHECKED_STEPS 10

/*     count                       after saving r11, if the route has changed it
 */
void route_code_write_exit(struct code_writer *writer, const struct route_exit *exit)
{
	writer->r11_in_slot = exit->r11_in_slot;
	writer->r11_in_register = !exit->r11_in_slot;
	writer_owe(writer, exit->site);
	writer_borrow_r11(writer);
	write_count(writer, exit->site, 1, exit->live_flags);
	writer_owe(writer, 0);
}

/* Returns the site for all that has run once the route has gone on to `next_pc`:
 *
 *     jcc  exit               exit:  count           in the cold stream
 *     ...                            jmp  other side
 *                                    struct route_exit
 */
static uint32_t write_conditional(const struct code_block *block, uint32_t passed, uint64_t next_pc)
{
	const struct chain_step *step = block_last_step(block);
	const struct code_region *region = regions_find_code(step->pc);
	bool follows = next_pc != step_end(step);
	uint64_t other_pc = follows ? step_end(step) : step->target;
	uint32_t not_taken =
		block->not_taken_site ? sites_for_route(passed, block->not_taken_site) : passed;
	struct code_writer *writer = block->writer;
	struct code_writer cold = writer_cold(writer);
	struct route_exit exit = { .site = follows ? not_taken : passed,
				   .live_flags = chain_live_flags_behind(step, other_pc),
				   .r11_in_slot = writer->r11_in_slot };

	writer->own = true;
	exit.branch = write_branch(writer, step_condition(step) ^ follows, writer_here(&cold)) -
		      gate_code_base;
	writer->own = false;

	writer_arrive(&cold, other_pc);
	route_code_write_exit(&cold, &exit);
	/* Only a link can be cut when the other region goes. */
	branch_link(&cold, CONDITION_ALWAYS, other_pc,
		    regions_find_code(other_pc) == region ? LINK_EXIT : LINK_WATCHED);
	write_more(&cold, &exit, sizeof(exit));
	return follows ? passed : not_taken;
}

/* In the cold stream, for an indirect branch that goes elsewhere after all:
 *
 *     ...                         the flags from ax
 *     count
 *     ...                         the branch, as in any block
 */
static const uint8_t *write_surprise(const struct code_block *block, uint32_t passed)
{
	struct code_writer *hot = block->writer;
	struct code_writer cold = writer_cold(hot);
	const uint8_t *start = writer_here(&cold);
	struct code_block leaving;

	writer_flags_from_ax(&cold);
	write_count(&cold, passed, 1, FLAGS_ARITHMETIC);
	cold.state.site = passed;
	cold.state.ahead = 1;
	leaving.writer = &cold;
	leaving.steps = block->steps;
	leaving.count = block->count;
	branch_write(&leaving);
	return start;
}

/*     cmpl $value, offset(%rsp)        or        cmpl $value, pointer+offset(%rip)
 *     jne  surprise
 */
static void write_half_check(const struct code_block *block, int offset, uint32_t value,
			     const uint8_t *surprise)
{
	const struct chain_step *step = block_last_step(block);
	struct writer_address on_stack = { .base = RSP, .index = -1, .displacement = offset };
	struct code_writer *writer = block->writer;

	if (step->flow == FLOW_RETURN)
		write_with_address(writer, OP_COMPARE_CONSTANT, EXTENSION_COMPARE, &on_stack);
	else /* the distance counts from behind the constant */
		write_with_relative(writer, OP_COMPARE_CONSTANT, EXTENSION_COMPARE,
				    route_pointer_of(step) + offset - sizeof(value));
	write_32(writer, value);
	write_branch(writer, CONDITION_NOT_ZERO, surprise);
}

/*     ...                         the flags to ax
 *     ...                         a check of each half of the target
 *     mov  %r11, %rax             or, if they are live, the flags from ax
 */
static void write_check(const struct code_block *block, uint32_t passed,
			const struct chain_step *next)
{
	struct code_writer *writer = block->writer;
	const uint8_t *surprise;

	writer_flags_to_ax(writer);
	surprise = write_surprise(block, passed);
	write_half_check(block, 0, next->pc, surprise);
	write_half_check(block, sizeof(uint32_t), next->pc >> 32, surprise);
	if (next->live_flags)
		writer_flags_from_ax(writer);
	else
		writer_unpark(writer);
}

/* What is left of a branch that leads to the next block. A jump leaves nothing, a call its push,
 * and a return `lea 8(%rsp), %rsp`. Returns the site for all that has run by then. */
static uint32_t write_passage(const struct code_block *block, const struct chain_step *next)
{
	const struct chain_step *step = block_last_step(block);
	uint32_t passed = sites_for_route(block->owed_site, block->site);
	struct code_writer *writer = block->writer;

	if (step->flow == FLOW_CONDITIONAL)
		return write_conditional(block, passed, next->pc);
	if (step->flow == FLOW_RETURN || step->flow == FLOW_INDIRECT_JUMP ||
	    step->flow == FLOW_INDIRECT_CALL)
		write_check(block, passed, next);
	if (step->flow == FLOW_RETURN)
		WRITE_OWN(writer, 0x48, 0x8d, 0x64, 0x24, sizeof(uint64_t));
	if (step_is_call(step)) {
		writer_borrow_r11(writer);
		branch_write_push(writer, step_end(step), R11);
	}
	return passed;
}

/* The last block is written like any other, but its counter stands for the whole route. */
static void write_last(struct code_block *block)
{
	const struct chain_step *step = block_last_step(block);

	block->site = sites_for_route(block->owed_site, block->site);
	block_write_body(block, true);
	block_write_end(block);
	if (step->flow == FLOW_ON || step->flow == FLOW_CONDITIONAL)
		branch_link(block->writer, CONDITION_ALWAYS, step_end(step), LINK_WATCHED);
}

/* A long check is wasted on a thread that leaves early, and its steps wait for one another. */
static const struct chain_step *end_of_check(const struct code_route *route,
					     const struct route_block *part)
{
	const struct chain_step *first = part->steps;

	while (part + 1 < route->blocks + route->count &&
	       !chain_may_change_code(&route->chain, route_last_step(part)) &&
	       route_last_step(part + 1) - first < MOST_CHECKED_STEPS)
		part++;
	return route_last_step(part) + 1;
}

void route_code_write(struct code_writer *writer, const struct code_route *route)
{
	const struct chain_step *checked_end = route->chain.steps;
	struct code_block block;

	block.writer = writer;
	block.chain = &route->chain;
	block.probe_count = 0;
	block.owed_site = 0;
	sites_expect(0);
	for (size_t i = 0; i < route->count; i++) {
		const struct route_block *part = &route->blocks[i];
		const struct chain_step *last = route_last_step(part);

		block.steps = part->steps;
		block.count = part->count;
		block.site = part->site;
		block.not_taken_site = part->not_taken_site;
		writer_arrive(writer, part->steps->pc);
		if (route->chain.is_volatile && part->steps >= checked_end) {
			checked_end = end_of_check(route, part);
			verify_write(&block, checked_end);
		}
		if (i + 1 == route->count) {
			write_last(&block);
		} else {
			block_write_body(&block, false);
			block.owed_site = write_passage(&block, last + 1);
		}
	}
}
