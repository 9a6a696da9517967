#include "usage/translate/core/translator.h"

#include "usage/translate/core/route.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/translations.h"
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/gauge.h"
#include "usage/translate/x86/lookup.h"

/* A call that leads back by less may be a recursion. */
#define NEAR_CALL_BYTES 1024

_Static_assert(IMAGE_MAX_SITES <= 1 << 21 && CHAIN_MAX_STEPS < 1 << 7, "a translation holds them");

static struct code_chain chain;

/* Those of the chain that is being written. No thread may find them before all of it is there. */
static struct {
	uint64_t pc;
	const uint8_t *code;
} pads[CHAIN_MAX_STEPS];
static size_t pad_count;

/* Nothing falls through into a function, but a call that never returns may lie before it. */
static bool may_start_function(const struct code_block *block)
{
	return block->steps == chain.steps || step_is_call(block->steps - 1);
}

/* A function's calls are the runs of its first instruction, less the branches back to that. */
static bool may_loop_to_function_start(const struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);
	const struct translation *target;

	if ((last->flow != FLOW_CONDITIONAL && last->flow != FLOW_ON_RCX) ||
	    last->target > last->pc || chain.region->object == REGION_GENERATED)
		return false;
	if (last->target == block->steps->pc)
		return may_start_function(block);
	target = translations_find_any(last->target);
	return !target || target->may_start_function;
}

static void write_pad(struct code_writer *writer, uint64_t pc)
{
	pads[pad_count].pc = pc;
	pads[pad_count++].code = branch_write_pad(writer, pc);
}

static void publish_pads(enum code_variant variant, bool is_new_code)
{
	for (size_t i = 0; i < pad_count; i++) {
		translations_find(variant, pads[i].pc)->pad_epoch = lookup_epoch();
		lookup_enter(variant, pads[i].pc, pads[i].code);
	}
	lookup_age(pad_count, is_new_code);
	pad_count = 0;
}

/* A block that loops to itself is unrolled where it stands. */
static bool may_close_loop(const struct code_block *block)
{
	const struct chain_step *last = block_last_step(block);

	return last->target && last->target < block->steps->pc &&
	       (last->flow != FLOW_CALL || last->pc - last->target < NEAR_CALL_BYTES);
}

/* Whatever runs for long passes a branch back, or an indirect one, so those are watched. Returns
 * the block's code. */
static uint8_t *start_block(struct code_block *block, const struct translator_request *request,
			    bool fits_route)
{
	bool is_first = block->steps == chain.steps;
	bool has_new_pad = is_first && request->indirect;
	bool was_route = is_first && chain.was_stale &&
			 translations_find(chain.variant, block->steps->pc)->is_route;
	bool has_alarm = fits_route && (has_new_pad || was_route || may_close_loop(block)) &&
			 !block->steps->live_flags;
	uint8_t *code;

	if (has_new_pad && fits_route && !has_alarm)
		branch_link(block->writer, CONDITION_ALWAYS, block->steps->pc, LINK_WATCHED);
	block_align(block);
	code = writer_here(block->writer);
	if (chain.is_volatile)
		verify_write(block, block->steps + block->count);
	if (has_alarm)
		gauge_write_alarm(block, request->counters[block->site]);
	return code;
}

/* Returns its code. */
static uint8_t *write_block(struct code_block *block, const struct translator_request *request)
{
	uint64_t pc = block->steps->pc;
	const struct translation *other =
		chain.repeats_blocks && !chain.is_volatile ? translations_find_any(pc) : NULL;
	bool paired = other ? other->paired : may_loop_to_function_start(block);
	bool fits_route =
		chain_may_have_routes(&chain) && route_can_hold(block->steps, block->count);
	struct translation *translation;
	uint8_t *code;

	if (block->steps != chain.steps && step_is_call(block->steps - 1))
		write_pad(block->writer, pc);
	sites_expect(other ? other->site : 0);
	block_prepare(block, paired);
	code = start_block(block, request, fits_route);
	block_write(block);

	/* The first translation stays the way in, so no path grows with each rewrite. */
	translation = translations_enter(chain.variant, pc);
	translation->code = translation->code ?: code - gate_code_base;
	translation->site = block->site;
	translation->step_count = block->count;
	translation->may_start_function =
		other ? other->may_start_function : may_start_function(block);
	translation->paired = paired;
	translation->fits_route = fits_route;
	translation->is_route = false;
	return code;
}

static uint8_t *write_chain(struct code_writer *writer, const struct translator_request *request)
{
	struct chain_step *end = chain.steps + chain.count;
	struct code_block block;
	uint8_t *start = NULL;

	block.writer = writer;
	block.chain = &chain;
	for (block.steps = chain.steps; block.steps < end; block.steps += block.count) {
		uint8_t *code;

		for (block.count = 1; block.steps + block.count < end; block.count++)
			if (block.steps[block.count].leads)
				break;
		code = write_block(&block, request);
		start = start ?: code;
	}
	if (end[-1].flow <= FLOW_ON_RCX || end[-1].flow == FLOW_TRAP)
		branch_link(writer, CONDITION_ALWAYS, step_end(end - 1), LINK_PLAIN);
	return start;
}

/* Another thread may have made the code constant, and translated it again, since it was found
 * stale. */
static bool can_be_stale(uint64_t pc)
{
	const struct code_region *region = regions_find_code(pc);

	return !region || region->entangled || regions_is_volatile(region);
}

static const uint8_t *find_or_write(const struct translator_request *request, const char **obstacle)
{
	struct code_writer writer = writer_begin(request->variant, request->pc);
	const struct translation *known;
	uint8_t *code;
	bool needs_code;

	*obstacle = "left no memory for its translation";
	if (!code_cache_reserve())
		return NULL;
	known = translations_find(request->variant, request->pc);
	code = known ? gate_code_base + known->code : NULL;
	needs_code = !known || (request->stale_pc == request->pc && can_be_stale(request->pc));
	if (needs_code) {
		*obstacle = chain_read(&chain, request->variant, request->pc);
		if (!chain.count)
			return NULL;
	}
	if (request->indirect && !(known && known->pad_epoch == lookup_epoch())) {
		write_pad(&writer, request->pc);
		if (!needs_code)
			branch_link(&writer, CONDITION_ALWAYS, request->pc, LINK_WATCHED);
	}
	if (needs_code)
		code = write_chain(&writer, request);
	branch_finish_links(request->variant, request->pc);
	/* Other threads enter the new code at once, so its links must be there by now. */
	if (needs_code && known)
		verify_redirect(gate_code_base + known->code, code);
	publish_pads(request->variant, needs_code);
	return code;
}

/* A route whose first block can't be translated any more stays, and fails at its first check. */
const uint8_t *translator_code(const struct translator_request *request, const char **obstacle)
{
	struct translator_request route = *request;

	route.pc = request->stale_pc;
	if (route.pc && route.pc != request->pc)
		find_or_write(&route, obstacle);
	return find_or_write(request, obstacle);
}

void translator_count_part(struct runtime_thread *thread, uint64_t pc, uint64_t end)
{
	chain_read_range(&chain, pc, end);
	if (chain.count)
		thread_counters(thread)[sites_for_part(chain.region, chain.steps, chain.count)]++;
}
