#include "usage/translate/core/marker.h"

#include <string.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/linux/guest.h"

/* A marker looks at every counter that could have moved. Once markers prove frequent, a flush
 * leaves only the code between them to look at. */
#define FIRST_FLUSH_MARKERS 1024
#define FLUSH_SPACING 8

static uint64_t markers_seen;
static uint64_t next_flush = FIRST_FLUSH_MARKERS;

static uint64_t *marked_counters(const struct runtime_thread *thread)
{
	return thread->marked_counters.start;
}

static void add_runs(struct runtime_thread *thread, uint32_t number, uint64_t runs)
{
	const struct session_site *site = &runtime.image->sites[number];
	const struct session_term *terms = &runtime.image->terms[site->first_term];

	for (size_t i = 0; i < site->term_count; i++) {
		uint32_t what = terms[i].what;

		if (what < QUANTITY_COUNT)
			thread->totals.of[what] += runs * terms[i].amount;
		if ((what == QUANTITY_LOAD_BYTES || what == QUANTITY_STORE_BYTES) &&
		    !traffic_is_charged(thread))
			thread->totals.of[QUANTITY_UNMODELLED_BYTES] += runs * terms[i].amount;
	}
}

static void add_site(struct runtime_thread *thread, uint32_t number)
{
	const struct session_site *sites = runtime.image->sites;
	uint64_t runs = thread_counters(thread)[number] - marked_counters(thread)[number];

	marked_counters(thread)[number] += runs;
	for (; sites[number].kind == SITE_ROUTE; number = sites[number].parts.before)
		add_runs(thread, sites[number].parts.last, runs);
	add_runs(thread, number, runs);
}

static void update_totals(struct runtime_thread *thread)
{
	const uint32_t *used;
	size_t count;

	lock_take(&runtime.lock);
	if (++markers_seen == next_flush) {
		next_flush *= FLUSH_SPACING;
		code_cache_flush();
	}
	used = sites_in_use(&count);
	if (thread->marked_generation != code_cache_generation) {
		used = NULL;
		count = runtime.image->site_count;
	}
	thread->marked_generation = code_cache_generation;
	if (!kernel_array_reserve(&thread->marked_counters,
				  runtime.image->site_count * sizeof(uint64_t))) {
		runtime_refuse("left no memory for its marker regions");
		count = 0;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t number = used ? used[i] : i;

		if (thread_counters(thread)[number] != marked_counters(thread)[number])
			add_site(thread, number);
	}
	lock_release(&runtime.lock);
}

void marker_catch_up(struct runtime_thread *thread)
{
	if (thread->marked_counters.start)
		update_totals(thread);
}

static bool is_usable(struct runtime_thread *thread, uint64_t buffer, size_t size_bytes)
{
	if (buffer >= thread->marked_page &&
	    buffer + size_bytes <= thread->marked_page + PAGE_BYTES && thread->marked_page)
		return true;
	if (!guest_can_read(buffer, size_bytes))
		return false;
	thread->marked_page = page_floor(buffer);
	return true;
}

void marker_answer(struct runtime_thread *thread)
{
	uint64_t count;
	uint64_t buffer = cpu_marker_buffer(&thread->cpu, &count);

	if (count > QUANTITY_COUNT)
		count = QUANTITY_COUNT;
	if (!is_usable(thread, buffer, count * sizeof(uint64_t)))
		return;
	traffic_drain(thread);
	update_totals(thread);
	memcpy((void *)buffer, thread->totals.of, count * sizeof(uint64_t));
	cpu_answer_marker(&thread->cpu, count);
}
