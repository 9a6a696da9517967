#include "usage/translate/core/translator.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/lookup.h"

static struct code_chain chain;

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
		block_align(&block);
		start = start ?: writer_here(writer);
		translation.code = translation.code ?: writer_here(writer);
		code_cache_enter(block.steps->pc, translation);
		block_write(&block);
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
		lookup_enter(request->pc, pad);
	return known.code;
}

void translator_count_part(struct runtime_thread *thread, uint64_t pc, uint64_t end)
{
	chain_read_range(&chain, pc, end);
	if (chain.count)
		thread_counters(
			thread)[sites_for_run(chain.region, chain.steps, chain.count, false)]++;
}
