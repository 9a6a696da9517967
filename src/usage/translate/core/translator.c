#include "usage/translate/core/translator.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/x86/block.h"

#define LOOP_ALIGNMENT 32
#define MAX_COPIES 8

/* A counter in memory takes several cycles from one increment to the next, so a short loop is
 * unrolled to about this many instructions and counted once for all copies. */
#define UNROLLED_STEPS 48

static struct code_chain chain;

static bool is_self_loop(const struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);

	return last->flow == FLOW_CONDITIONAL && last->target == block->steps->pc;
}

static size_t copies_of(const struct code_block *block)
{
	size_t copies =
		is_self_loop(block) && !chain.is_volatile ? UNROLLED_STEPS / block->count : 1;

	return copies > MAX_COPIES ? MAX_COPIES : copies ?: 1;
}

/* Where the flags are dead, the counter takes one instruction; elsewhere five. */
static size_t counter_position(const struct code_block *block, size_t copies)
{
	uint16_t harmless = copies == 1 ? FLAG_CARRY : 0;
	size_t position = 0;

	while (position < block->count - 1 && block->steps[position].live_flags & ~harmless)
		position++;
	return position;
}

/* All but a final branch. `counted` is how many runs to count on the way, if any. */
static void write_body(const struct code_block *block, size_t counted)
{
	struct code_writer *writer = block->writer;
	size_t position = counter_position(block, counted);

	writer->state.pc = block->steps->pc;
	writer->state.done_bytes = 0;
	writer->state.site = block->site;
	for (size_t i = 0; i < block->count; i++) {
		const struct chain_step *step = &block->steps[i];

		if (counted && i == position) {
			write_count(writer, block->site, counted, step->live_flags);
			writer->state.ahead = counted;
		}
		probes_write_before(block, i);
		if (step->class.variable != X86_FIXED)
			elements_write_step(block, step);
		else if (step->flow == FLOW_ON || step->flow == FLOW_TRAP)
			copy_step(writer, step);
	}
}

/* Leaves an unrolled loop early, taking back the runs that were counted in advance. Returns the
 * jump that is to rejoin the fall-through. */
static uint8_t *write_early_exit(const struct code_block *block)
{
	int condition = block_last_step(block)->instruction.info.opcode & 0xf;
	struct code_writer *writer = block->writer;
	int8_t unused_runs = writer->state.ahead - 1;
	struct code_writer cold;

	writer_settle_r11(writer);
	cold = writer_cold(writer);
	write_branch(writer, condition ^ 1, writer_here(&cold));
	writer->state.ahead = unused_runs;

	branch_fall_through(block, &cold);
	cold.state.site = block->site;
	cold.state.ahead = unused_runs;
	write_count(&cold, block->site, -unused_runs, FLAGS_ARITHMETIC);
	cold.state.ahead = 0;
	writer_settle_r11(&cold);
	return write_branch(&cold, CONDITION_ALWAYS, NULL);
}

/* A function's calls are the runs of its first instruction, less the branches back to that. Nothing
 * falls through into a function, so it starts a chain. */
static bool may_loop_to_function_start(const struct chain_step *last)
{
	struct code_translation target = code_cache_find(last->target);

	return (last->flow == FLOW_CONDITIONAL || last->flow == FLOW_ON_RCX) &&
	       last->target <= last->pc && chain.region->object != REGION_GENERATED &&
	       (!target.code || target.heads_chain);
}

static void write_block(struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);
	struct code_writer *writer = block->writer;
	bool paired = may_loop_to_function_start(last);
	size_t copies = copies_of(block);
	uint8_t *exits[MAX_COPIES];

	block->site = sites_for_run(chain.region, block->steps, block->count, paired);
	block->not_taken_site = paired ? sites_for_not_taken(chain.region, last) : 0;
	chain_find_live_flags(&chain, block->steps, block->count);
	probes_plan(block);
	if (chain.is_volatile)
		verify_write(block);
	write_body(block, copies);
	for (size_t i = 1; i < copies; i++) {
		exits[i] = write_early_exit(block);
		write_body(block, 0);
	}
	branch_write(block);
	for (size_t i = 1; i < copies; i++)
		code_cache_link(exits[i], writer_here(writer));
	if (block->not_taken_site) {
		write_count(writer, block->not_taken_site, 1, FLAGS_ARITHMETIC);
		writer_arrive(writer, step_end(last));
		writer_settle_r11(writer);
	}
}

/* `head` is what is known of the first block: if it is stale, its older code too. */
static uint8_t *write_chain(struct code_writer *writer, struct code_translation head)
{
	static struct code_block block;
	struct chain_step *end = chain.steps + chain.count;
	uint8_t *start = NULL;

	block.writer = writer;
	block.chain = &chain;
	for (block.steps = chain.steps; block.steps < end; block.steps += block.count) {
		struct code_translation translation = start ? (struct code_translation){ 0 } : head;

		for (block.count = 1; block.steps + block.count < end; block.count++)
			if (block.steps[block.count].leads)
				break;
		if (chain.is_volatile)
			verify_align(writer);
		else if (is_self_loop(&block))
			write_nops(writer, -(uintptr_t)writer_here(writer) % LOOP_ALIGNMENT);
		start = start ?: writer_here(writer);
		translation.code = translation.code ?: writer_here(writer);
		code_cache_enter(block.steps->pc, translation);
		write_block(&block);
	}
	if (end[-1].flow <= FLOW_TRAP)
		branch_link(writer, CONDITION_ALWAYS, step_end(end - 1));
	branch_finish_chain();
	return start;
}

const uint8_t *translator_code(const struct translator_request *request, const char **obstacle)
{
	struct code_translation known;
	struct code_writer writer = writer_begin(request->pc);
	uint8_t *pad = NULL;
	bool needs_code;

	*obstacle = "left no memory for its translation";
	if (!code_cache_reserve())
		return NULL;
	known = code_cache_find(request->pc);
	needs_code = !known.code || request->stale;
	if (needs_code) {
		*obstacle = chain_read(&chain, request->pc);
		if (!chain.count)
			return NULL;
	}
	if (request->indirect && !known.has_pad) {
		pad = writer_here(&writer);
		branch_write_pad(&writer, request->pc);
		known.has_pad = true;
	}
	known.heads_chain |= needs_code;
	if (needs_code) {
		uint8_t *code = write_chain(&writer, known);

		/* The first translation stays the way in, so no path grows with each rewrite. */
		if (known.code)
			verify_redirect(known.code, code);
		known.code = code;
	} else {
		if (pad)
			write_branch(&writer, CONDITION_ALWAYS, known.code);
		code_cache_enter(request->pc, known);
	}
	if (pad)
		__atomic_store_n(&gate_lookup_table[request->pc % LOOKUP_ENTRIES], pad,
				 __ATOMIC_RELEASE);
	return known.code;
}

void translator_count_part(struct runtime_thread *thread, uint64_t pc, uint64_t end)
{
	chain_read_range(&chain, pc, end);
	if (chain.count)
		thread_counters(
			thread)[sites_for_run(chain.region, chain.steps, chain.count, false)]++;
}
