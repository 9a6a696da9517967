/* A block gets a route when its alarm goes off, or when the gauge of a watched link to it fills.
 * The links out of a route are watched in turn, and so are the returns to its calls, so routes
 * spread as far as the code is hot. */
#include "usage/translate/core/promotion.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/translations.h"
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/gauge.h"
#include "usage/translate/x86/route_code.h"

#define LEAST_HOT_RUNS (GAUGE_PASSES / 2)

/* The rest are left to code that has no site yet. */
#define MOST_SITES (IMAGE_MAX_SITES / 2)

static struct code_route route;

static void enter_pad(struct translation *translation, uint64_t pc, const uint8_t *pad)
{
	translation->pad_epoch = lookup_epoch();
	lookup_enter(VARIANT_COUNTING, pc, pad);
}

static void watch_return(uint64_t pc)
{
	struct translation *translation = translations_find(VARIANT_COUNTING, pc);
	struct code_writer hot = writer_begin(VARIANT_COUNTING, pc);
	struct code_writer writer = writer_cold(&hot);
	const uint8_t *pad;

	if (!translation || !translation_may_get_route(translation) || translation->has_watched_pad)
		return;
	translation->has_watched_pad = true;
	pad = branch_write_pad(&writer, pc);
	branch_link(&writer, CONDITION_ALWAYS, pc, LINK_WATCHED);
	branch_finish_links(VARIANT_COUNTING, pc);
	enter_pad(translation, pc, pad);
}

/* Goes on from what the writer has written. Volatile code keeps its one way in, which is turned to
 * a new translation if the route goes stale. */
static void write_route(struct code_writer *writer, struct translation *translation)
{
	const uint8_t *code = writer_here(writer);

	if (!route.chain.is_volatile)
		translation->code = code - gate_code_base;
	translation->is_route = true;
	route_code_write(writer, &route);
	branch_finish_links(VARIANT_COUNTING, route.chain.steps->pc);
	if (route.chain.is_volatile)
		verify_redirect(gate_code_base + translation->code, code);
	for (size_t i = 0; i < route.count; i++)
		if (step_is_call(route_last_step(&route.blocks[i])))
			watch_return(step_end(route_last_step(&route.blocks[i])));
}

static bool plan_route(struct runtime_thread *thread, uint64_t pc)
{
	if (runtime.image->site_count >= MOST_SITES)
		return false;
	route_plan(&route, thread_counters(thread), pc);
	return route.count;
}

/* Indirect branches go straight to the route, and links by its translation. */
static void promote(struct runtime_thread *thread, struct translation *translation, uint64_t pc)
{
	struct code_writer writer = writer_begin(VARIANT_COUNTING, pc);
	const uint8_t *pad = NULL;

	if (!plan_route(thread, pc))
		return;
	if (translation->pad_epoch && !route.chain.is_volatile)
		pad = branch_write_pad(&writer, pc);
	write_route(&writer, translation);
	if (pad)
		enter_pad(translation, pc, pad);
}

/* A hot exit moves to the hot stream, and needs no jump if its target's route can follow. */
static void promote_exit(struct runtime_thread *thread, struct translation *translation,
			 const struct link *link)
{
	const struct route_exit *exit = route_code_exit_of(link);
	uint64_t pc = links_target(link);
	struct code_writer writer = writer_begin(VARIANT_COUNTING, pc);
	const uint8_t *start = writer_here(&writer);
	bool is_planned = !translation->is_route && plan_route(thread, pc);

	route_code_write_exit(&writer, exit);
	if (!is_planned || route.chain.is_volatile) {
		branch_link(&writer, CONDITION_ALWAYS, pc, LINK_PLAIN);
		branch_finish_links(VARIANT_COUNTING, pc);
	}
	if (is_planned)
		write_route(&writer, translation);
	writer_link(gate_code_base + exit->branch, start);
}

/* Without a route, the alarm leads on into its block. */
static const uint8_t *answer_alarm(struct runtime_thread *thread, struct translation *translation,
				   const struct link *link)
{
	const uint8_t *code = gate_code_base + link->branch + sizeof(uint32_t);

	if (translation_may_get_route(translation))
		promote(thread, translation, links_target(link));
	links_connect(link, translation->is_route ? gate_code_base + translation->code : code);
	return gate_code_base + translation->code;
}

const uint8_t *promotion_connect(struct runtime_thread *thread, const struct link *link,
				 const uint8_t *code)
{
	uint64_t pc = links_target(link);
	struct translation *target =
		link->kind == LINK_PLAIN ? NULL : translations_find(thread->variant, pc);

	if (link->kind == LINK_ALARM)
		return answer_alarm(thread, target, link);
	if (!target || !target->fits_route || (target->is_route && link->kind != LINK_EXIT)) {
		links_connect(link, code);
		return code;
	}
	if (!links_is_connected(link)) {
		links_connect(link, gauge_write(link, code));
		return code;
	}
	if (thread_counters(thread)[target->site] < LEAST_HOT_RUNS)
		return code;
	if (link->kind == LINK_EXIT)
		promote_exit(thread, target, link);
	else
		promote(thread, target, pc);
	links_connect(link, gate_code_base + target->code);
	return gate_code_base + target->code;
}
