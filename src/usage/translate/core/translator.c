#include "usage/translate/core/translator.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/lookup.h"

static struct code_chain chain;

/* A function's calls are the runs of its first instruction, less the branches back to that. Nothing
 * falls through into a function, so it starts a chain. */
static bool may_loop_to_function_start(const struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);
	struct code_translation target;

	if ((last->flow != FLOW_CONDITIONAL && last->flow != FLOW_ON_RCX) ||
	    last->target > last->pc || chain.region->object == REGION_GENERATED)
		return false;
	if (last->target == block->steps->pc)
		return block->steps == chain.steps;
	target = code_cache_find_any(last->target);
	return !target.code || target.heads_chain;
}

/* What is to be known of the block, apart from its code. */
static struct code_translation describe(const struct code_block *block)
{
	struct code_translation other = { 0 };

	if (chain.repeats_blocks)
		other = code_cache_find_any(block->steps->pc);
	return (struct code_translation){
		.step_count = block->count,
		.heads_chain = other.code ? other.heads_chain : block->steps == chain.steps,
		.paired = other.code && !chain.is_volatile ? other.paired :
							     may_loop_to_function_start(block),
	};
}

/* `head` is what is known of the first block: if it is stale, its older code too. */
static uint8_t *write_chain(struct code_writer *writer, struct code_translation head)
{
	struct chain_step *end = chain.steps + chain.count;
	static struct code_block block;
	uint8_t *start = NULL;

	block.writer = writer;
	block.chain = &chain;
	for (block.steps = chain.steps; block.steps < end; block.steps += block.count) {
		struct code_translation translation;

		for (block.count = 1; block.steps + block.count < end; block.count++)
			if (block.steps[block.count].leads)
				break;
		block_align(&block);
		translation = describe(&block);
		translation.code = writer_here(writer);
		if (!start) {
			start = translation.code;
			translation.code = head.code ?: start;
			translation.has_pad = head.has_pad;
		}
		code_cache_enter(chain.variant, block.steps->pc, translation);
		block_write(&block, translation.paired);
	}
	if (end[-1].flow <= FLOW_TRAP)
		branch_link(writer, CONDITION_ALWAYS, step_end(end - 1));
	branch_finish_chain(chain.variant);
	return start;
}

const uint8_t *translator_code(const struct translator_request *request, const char **obstacle)
{
	struct code_translation known;
	struct code_writer writer = writer_begin(request->variant, request->pc);
	uint8_t *pad = NULL;
	bool needs_code;

	*obstacle = "left no memory for its translation";
	if (!code_cache_reserve(request->variant))
		return NULL;
	known = code_cache_find(request->variant, request->pc);
	needs_code = !known.code || request->stale;
	if (needs_code) {
		*obstacle = chain_read(&chain, request->variant, request->pc);
		if (!chain.count)
			return NULL;
	}
	if (request->indirect && !known.has_pad) {
		pad = writer_here(&writer);
		branch_write_pad(&writer, request->pc);
		known.has_pad = true;
	}
	if (needs_code) {
		uint8_t *code = write_chain(&writer, known);

		/* The first translation stays the way in, so no path grows with each rewrite. */
		if (known.code)
			verify_redirect(known.code, code);
		known.code = code;
	} else {
		if (pad)
			write_branch(&writer, CONDITION_ALWAYS, known.code);
		code_cache_enter(request->variant, request->pc, known);
	}
	if (pad)
		lookup_enter(request->variant, request->pc, pad);
	return known.code;
}

void translator_count_part(struct runtime_thread *thread, uint64_t pc, uint64_t end)
{
	chain_read_range(&chain, pc, end);
	if (chain.count)
		thread_counters(
			thread)[sites_for_run(chain.region, chain.steps, chain.count, false)]++;
}
