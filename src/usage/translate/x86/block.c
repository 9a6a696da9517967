#include "usage/translate/x86/block.h"

#include "usage/translate/core/sites.h"

#define LOOP_ALIGNMENT 32
#define MAX_COPIES 8

/* A counter in memory takes several cycles from one increment to the next, so a short loop is
 * unrolled to about this many instructions and counted once for all copies. */
#define UNROLLED_STEPS 48

static bool is_self_loop(const struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);

	return last->flow == FLOW_CONDITIONAL && last->target == block->steps->pc;
}

static size_t copies_of(const struct code_block *block)
{
	size_t copies = is_self_loop(block) && !block->chain->is_volatile ?
				UNROLLED_STEPS / block->count :
				1;

	return copies > MAX_COPIES ? MAX_COPIES : copies ?: 1;
}

/* Where the flags are dead, the counter takes one instruction. Elsewhere it takes three and r11,
 * which is free at the start. */
static size_t counter_position(const struct code_block *block, size_t copies)
{
	uint16_t harmless = copies == 1 ? FLAG_CARRY : 0;

	for (size_t position = 0; position < block->count; position++)
		if (!(block->steps[position].live_flags & ~harmless))
			return position;
	return 0;
}

/* All but a final branch. `counted` is how many runs to count on the way, if any:
 *
 *     copies of the steps before which flags are live
 *     count
 *     copies of the others          each after its probes
 */
static void write_body(const struct code_block *block, size_t counted)
{
	struct code_writer *writer = block->writer;
	size_t position = counter_position(block, counted);

	writer->state.pc = block->steps->pc;
	writer->state.done_bytes = 0;
	writer->state.site = block->site;
	writer_owe(writer, block->owed_site);
	for (size_t i = 0; i < block->count; i++) {
		const struct chain_step *step = &block->steps[i];

		if (counted && i == position) {
			write_count(writer, block->site, counted, step->live_flags);
			writer->state.ahead = counted;
		}
		if (block->probe_count)
			probes_write_before(block, i);
		if (step->shape->class.variable != X86_FIXED)
			elements_write_step(block, step);
		else if (step->flow == FLOW_ON || step->flow == FLOW_TRAP)
			copy_step(writer, step);
	}
}

/* Leaves an unrolled loop early, taking back the runs that were counted in advance:
 *
 *     loop:  addq $copies, %gs:counter
 *            ...
 *            jncc exit             exit:  count -unused runs       in the cold stream
 *            ...                          jmp  after               which it returns
 *            jcc  loop
 *     after:
 */
static uint8_t *write_early_exit(const struct code_block *block)
{
	int condition = step_condition(block_last_step(block));
	struct code_writer *writer = block->writer;
	int8_t unused_runs = writer->state.ahead - 1;
	struct code_writer cold;

	cold = writer_cold(writer);
	writer->own = true;
	write_branch(writer, condition ^ 1, writer_here(&cold));
	writer->own = false;
	writer->state.ahead = unused_runs;

	branch_fall_through(block, &cold);
	cold.state.site = block->site;
	cold.state.ahead = unused_runs;
	write_count(&cold, block->site, -unused_runs, FLAGS_ARITHMETIC);
	cold.state.ahead = 0;
	writer_borrow_r11(&cold);
	return write_branch(&cold, CONDITION_ALWAYS, NULL);
}

static void write_not_taken(const struct code_block *block)
{
	if (!block->not_taken_site)
		return;
	write_count(block->writer, block->not_taken_site, 1, FLAGS_ARITHMETIC);
	writer_arrive(block->writer, step_end(block_last_step(block)));
	writer_borrow_r11(block->writer);
}

void block_prepare(struct code_block *block, bool paired)
{
	const struct code_region *region = block->chain->region;

	block->site = sites_for_run(region, block->steps, block->count, paired);
	block->not_taken_site = paired ? sites_for_not_taken(region, block_last_step(block)) : 0;
	block->owed_site = 0;
	chain_find_live_flags(block->chain, block->steps, block->count);
}

void block_write(struct code_block *block)
{
	struct code_writer *writer = block->writer;
	size_t copies = copies_of(block);
	uint8_t *exits[MAX_COPIES];

	probes_plan(block);
	write_body(block, copies);
	for (size_t i = 1; i < copies; i++) {
		exits[i] = write_early_exit(block);
		write_body(block, 0);
	}
	branch_write(block);
	for (size_t i = 1; i < copies; i++)
		writer_link(exits[i], writer_here(writer));
	write_not_taken(block);
}

void block_write_body(const struct code_block *block, bool is_counted)
{
	write_body(block, is_counted);
}

void block_write_end(const struct code_block *block)
{
	branch_write(block);
	write_not_taken(block);
}

void block_align(const struct code_block *block)
{
	struct code_writer *writer = block->writer;

	if (block->chain->is_volatile)
		verify_align(writer);
	else if (is_self_loop(block))
		write_nops(writer, -(uintptr_t)writer_here(writer) % LOOP_ALIGNMENT);
}
