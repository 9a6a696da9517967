#include "usage/translate/core/dispatch.h"

#include <inttypes.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/marker.h"
#include "usage/translate/core/promotion.h"
#include "usage/translate/core/regions.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/core/translator.h"
#include "usage/translate/linux/deferral.h"
#include "usage/translate/linux/disguise.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/syscalls.h"
#include "usage/translate/x86/links.h"
#include "usage/translate/x86/lookup.h"

static void detach(struct runtime_thread *thread, uint64_t pc, const char *obstacle)
{
	const struct code_region *region = regions_find_code(pc);
	const struct session_image *image = runtime.image;

	if (region && region->object != REGION_GENERATED)
		runtime_refuse("%s, at %#" PRIx64 " (offset %#" PRIx64 " in %s)", obstacle, pc,
			       pc - region->start + region->offset,
			       image->paths + image->objects[region->object].path);
	else
		runtime_refuse("%s, at %#" PRIx64, obstacle, pc);
	runtime.detached = true;
	runtime.image->samples.went_native = true;
	signals_hand_back(thread);
	code_cache_flush();
}

/* `link` is a branch that led here, in the code of that generation, or NULL. */
static void resume(struct runtime_thread *thread, struct translator_request request,
		   const struct link *link, uint32_t generation)
{
	const char *obstacle = NULL;
	const uint8_t *code = NULL;

	lock_take(&runtime.lock);
	request.variant = thread->variant;
	request.counters = thread_counters(thread);
	thread->cpu.lookup_table = lookup_table(thread->variant);
	if (generation != code_cache_generation)
		request.stale_pc = 0;
	if (!runtime.detached)
		code = translator_code(&request, &obstacle);
	if (!code)
		deferral_block_signals(thread);
	if (!code && obstacle)
		detach(thread, request.pc, obstacle);
	if (runtime.detached)
		sampler_end_thread(thread);
	if (code && link && generation == code_cache_generation)
		code = promotion_connect(thread, link, code);
	deferral_choose_gate(thread);
	cpu_resume_at(&thread->cpu, code ?: (const uint8_t *)request.pc);
	thread->cpu.outside = !code;
	lock_release(&runtime.lock);
}

void dispatch_resume_at(struct runtime_thread *thread, uint64_t pc)
{
	resume(thread, (struct translator_request){ .pc = pc }, NULL, 0);
}

void dispatch_switch_variant(struct runtime_thread *thread, enum code_variant variant)
{
	traffic_drain(thread);
	thread->variant = variant;
}

void dispatch_give_up(struct runtime_thread *thread, uint64_t pc, const char *obstacle)
{
	lock_take(&runtime.lock);
	detach(thread, pc, obstacle);
	lock_release(&runtime.lock);
	dispatch_resume_at(thread, pc);
}

static void go_outside(struct runtime_thread *thread)
{
	__atomic_store_n(&thread->cpu.outside, true, __ATOMIC_RELEASE);
}

static void serve_lookup(struct runtime_thread *thread)
{
	uint64_t pc = cpu_leave_lookup(&thread->cpu);

	go_outside(thread);
	if (cpu_watches_system_call(&thread->cpu))
		disguise_check_result(thread);
	resume(thread, (struct translator_request){ pc, .indirect = true }, NULL, 0);
}

static void serve_link(struct runtime_thread *thread, const struct link *link)
{
	struct translator_request wanted = { .pc = links_target(link) };
	uint32_t generation = code_cache_generation;

	go_outside(thread);
	cpu_fetch_scratch(&thread->cpu);
	resume(thread, wanted, link, generation);
}

static void serve_stub(struct runtime_thread *thread)
{
	const struct gate_request *stored =
		(const struct gate_request *)(gate_code_base + thread->cpu.origin);
	const uint64_t *addresses = (const uint64_t *)(stored + 1);
	struct translator_request wanted = { 0 };
	uint32_t generation = code_cache_generation;
	struct gate_request request = *stored;

	if (request.kind >= REQUEST_ACCESS) {
		traffic_drain(thread);
		thread->cpu.resume = gate_record;
		return;
	}
	wanted.pc = zone_swap(addresses[0]);
	if (request.kind == REQUEST_STALE)
		wanted.stale_pc = zone_swap(addresses[1]);
	go_outside(thread);
	cpu_fetch_scratch(&thread->cpu);
	if (request.kind == REQUEST_MARKER)
		marker_answer(thread);
	resume(thread, wanted, NULL, generation);
}

void dispatch_request(struct runtime_thread *thread)
{
	const struct link *link = links_find((uint64_t)gate_code_base + thread->cpu.origin);

	cpu_use_runtime_fs(&thread->cpu);
	if (thread->cpu.origin == ORIGIN_SYSCALL) {
		go_outside(thread);
		syscalls_serve(thread);
	} else if (thread->cpu.origin == ORIGIN_LOOKUP) {
		serve_lookup(thread);
	} else if (link) {
		serve_link(thread, link);
	} else {
		serve_stub(thread);
	}
	cpu_use_program_fs(&thread->cpu);
}

void dispatch_quickly(struct runtime_thread *thread)
{
	thread->task.is_quick = true;
	dispatch_request(thread);
	thread->task.is_quick = false;
}
