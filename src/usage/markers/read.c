/* Reads the ledger. The program can write anything there at any moment, so each field is copied
 * once and checked before it is used. */
#include "usage/markers/markers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "lib/hwassay.h"
#include "result/metrics.h"
#include "usage/markers/session.h"
#include "usage/markers/wall_time.h"

#define SNAPSHOT_TRIES 1000

/* One record of the ledger. */
struct entry {
	struct markers_region region;
	struct wall_time_span span;
	size_t order;	    /* in the ledger */
	size_t first_order; /* of the first record with this name */
};

struct entries {
	struct entry *items;
	size_t count;
};

static void region_release(struct markers_region *region)
{
	free(region->name);
	free(region->counters);
}

/* Retries while a running thread publishes. Returns false if it never got a steady copy. */
static bool snapshot_totals(const struct ledger_record *shared, size_t counter_count,
			    struct ledger_totals *totals)
{
	for (int tries = 0; tries < SNAPSHOT_TRIES; tries++) {
		uint64_t generation = __atomic_load_n(&shared->generation, __ATOMIC_ACQUIRE);

		memcpy(totals,
		       (const char *)shared + ledger_totals_offset(counter_count, generation),
		       ledger_totals_bytes(counter_count));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (__atomic_load_n(&shared->generation, __ATOMIC_RELAXED) == generation)
			return true;
	}
	return false;
}

static bool totals_are_plausible(const struct ledger_totals *totals)
{
	return totals->calls <= INT64_MAX && totals->uncounted_calls <= totals->calls &&
	       totals->first_begin_ns <= totals->last_end_ns &&
	       totals->nanoseconds <= totals->last_end_ns - totals->first_begin_ns &&
	       isfinite(totals->flops) && totals->flops >= 0 && isfinite(totals->bytes) &&
	       totals->bytes >= 0;
}

/* Names are compared as documents will hold them, and must not pass for the whole program. */
static char *read_name(const char *shared, size_t name_bytes)
{
	char *raw = memory_alloc(name_bytes + 1, 1);
	char *name;

	memcpy(raw, shared, name_bytes);
	name = text_to_utf8(text_equal(raw, METRICS_TOTAL) ? METRICS_TOTAL " (marker)" : raw);
	free(raw);
	return name;
}

static bool read_entry(const struct ledger_record *shared, const struct ledger_record *record,
		       struct entry *entry)
{
	size_t counter_count = record->counter_count;
	struct ledger_totals *totals = memory_alloc(1, ledger_totals_bytes(counter_count));
	bool good = snapshot_totals(shared, counter_count, totals) && totals_are_plausible(totals);

	entry->span = (struct wall_time_span){ totals->first_begin_ns, totals->last_end_ns,
					       totals->nanoseconds };
	entry->region = (struct markers_region){
		.name = read_name((const char *)shared + ledger_name_offset(counter_count),
				  record->name_bytes),
		.pid = record->pid,
		.thread = record->thread,
		.cpu = record->cpu < 0 ? -1 : record->cpu,
		.threads = record->threads,
		.calls = totals->calls,
		.thread_seconds = 1e-9 * (double)totals->nanoseconds,
		.declared_flops = totals->flops,
		.declared_bytes = totals->bytes,
		.counters = memory_alloc(counter_count, sizeof(uint64_t)),
		.counter_count = counter_count,
		.uncounted_calls = totals->uncounted_calls,
		.unfinished = record->unfinished,
		.stray_ends = record->stray_ends,
	};
	memcpy(entry->region.counters, totals->counters, counter_count * sizeof(uint64_t));
	free(totals);
	return good && *entry->region.name;
}

static bool record_is_plausible(const struct markers *markers, const struct ledger_record *record,
				size_t room_bytes)
{
	size_t planned = 0;

	for (size_t i = 0; i < markers->plan.group_count; i++)
		planned += LEDGER_GROUP_TIMES + markers->plan.groups[i].event_count;
	return record->counter_count <= LEDGER_COUNTERS_MAX &&
	       (!planned || record->counter_count == planned) &&
	       record->name_bytes <= HWASSAY_NAME_MAX && record->pid > 0 && record->thread >= 0 &&
	       record->threads > 0 &&
	       ledger_record_bytes(record->counter_count, record->name_bytes) <= room_bytes;
}

/* Returns false if the ledger is damaged. */
static bool read_entries(const struct markers *markers, struct entries *entries)
{
	const struct ledger_header *ledger = markers->ledger;
	uint64_t used_bytes = __atomic_load_n(&ledger->used_bytes, __ATOMIC_RELAXED);
	size_t offset = sizeof(*ledger);

	if (ledger->cookie != markers->cookie || used_bytes < offset || used_bytes > LEDGER_BYTES ||
	    used_bytes % LEDGER_ALIGNMENT ||
	    memcmp(&ledger->plan, &markers->plan, sizeof(markers->plan)) != 0)
		return false;
	while (offset < used_bytes) {
		const struct ledger_record *shared = (const void *)((const char *)ledger + offset);
		struct ledger_record record;
		struct entry *entry;

		/* A thread that was killed while it made its record leaves a gap. */
		if (__atomic_load_n(&shared->ready, __ATOMIC_ACQUIRE) != LEDGER_RECORD_READY) {
			offset += LEDGER_ALIGNMENT;
			continue;
		}
		record = *(const volatile struct ledger_record *)shared;
		if (!record_is_plausible(markers, &record, used_bytes - offset))
			return false;
		entry = ARRAY_APPEND(entries->items, entries->count);
		entry->order = entries->count;
		if (!read_entry(shared, &record, entry))
			return false;
		offset += ledger_record_bytes(record.counter_count, record.name_bytes);
	}
	return true;
}

static int compare_numbers(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

static int by_name(const void *a, const void *b)
{
	const struct entry *left = a;
	const struct entry *right = b;

	return strcmp(left->region.name, right->region.name) ?:
		       compare_numbers(left->order, right->order);
}

static int by_first_use_then_thread(const void *a, const void *b)
{
	const struct entry *left = a;
	const struct entry *right = b;

	return compare_numbers(left->first_order, right->first_order)	    ?:
		       compare_numbers(left->region.pid, right->region.pid) ?:
		       compare_numbers(left->region.thread, right->region.thread);
}

static void sort_entries(struct entry *items, size_t count)
{
	qsort(items, count, sizeof(*items), by_name);
	for (size_t i = 0; i < count; i++) {
		bool repeats = i > 0 && text_equal(items[i].region.name, items[i - 1].region.name);

		items[i].first_order = repeats ? items[i - 1].first_order : items[i].order;
	}
	qsort(items, count, sizeof(*items), by_first_use_then_thread);
}

/* exec(), or a second copy of the library, gives one thread several records. */
static bool same_thread(const struct entry *a, const struct entry *b)
{
	return a->region.pid == b->region.pid && a->region.thread == b->region.thread &&
	       a->region.thread != 0;
}

static struct markers_region *add_sum(struct markers_result *result, const struct entry *items,
				      size_t count)
{
	struct markers_region *sum = ARRAY_APPEND(result->regions, result->region_count);
	struct wall_time_span *spans = memory_alloc(count, sizeof(*spans));

	sum->name = text_copy(items[0].region.name);
	sum->cpu = -1;
	for (size_t i = 0; i < count; i++)
		if (items[i].region.counter_count > sum->counter_count)
			sum->counter_count = items[i].region.counter_count;
	sum->counters = memory_alloc(sum->counter_count, sizeof(*sum->counters));
	for (size_t i = 0; i < count; i++) {
		const struct markers_region *part = &items[i].region;
		bool lacks_counters = part->counter_count < sum->counter_count;

		if (part->calls && (i == 0 || !same_thread(&items[i], &items[i - 1])))
			sum->threads += part->threads;
		sum->calls += part->calls;
		sum->thread_seconds += part->thread_seconds;
		sum->declared_flops += part->declared_flops;
		sum->declared_bytes += part->declared_bytes;
		sum->uncounted_calls += lacks_counters ? part->calls : part->uncounted_calls;
		sum->unfinished += part->unfinished;
		sum->stray_ends += part->stray_ends;
		for (size_t j = 0; j < part->counter_count; j++)
			sum->counters[j] += part->counters[j];
		spans[i] = items[i].span;
	}
	sum->seconds = wall_time_seconds(spans, count);
	free(spans);
	return sum;
}

static void add_threads(struct markers_result *result, const struct entry *items, size_t count)
{
	for (size_t first = 0, end; first < count; first = end) {
		struct markers_region *thread;

		for (end = first + 1; end < count && same_thread(&items[end], &items[first]);)
			end++;
		if (items[first].region.thread == 0)
			continue;
		thread = add_sum(result, items + first, end - first);
		thread->pid = items[first].region.pid;
		thread->thread = items[first].region.thread;
		thread->cpu = items[first].region.cpu;
	}
}

static int by_cpu(const void *a, const void *b)
{
	const struct entry *left = a;
	const struct entry *right = b;

	return compare_numbers(left->region.cpu, right->region.cpu) ?:
								      by_first_use_then_thread(a, b);
}

static void add_cpus(struct markers_result *result, struct entry *items, size_t count)
{
	qsort(items, count, sizeof(*items), by_cpu);
	for (size_t first = 0, end = 0; first < count; first = end) {
		int cpu = items[first].region.cpu;
		struct markers_region *part;

		while (end < count && items[end].region.cpu == cpu)
			end++;
		if (cpu < 0)
			continue;
		part = add_sum(result, items + first, end - first);
		part->pid = 1;
		part->thread = (int64_t)cpu + 1;
		part->cpu = cpu;
	}
}

void markers_read(const struct markers *markers, struct markers_result *result)
{
	const struct ledger_header *ledger = markers->ledger;
	struct entries entries = { 0 };

	*result = (struct markers_result){
		.group_errors = memory_alloc(markers->plan.group_count, sizeof(int)),
		.damaged = !read_entries(markers, &entries),
	};
	if (!result->damaged) {
		result->dropped_calls = ledger->dropped_calls;
		result->bad_names = ledger->bad_names;
		result->other_version = ledger->other_version_seen;
		for (size_t i = 0; i < markers->plan.group_count; i++)
			result->group_errors[i] = ledger->group_errors[i];
		if (entries.count)
			sort_entries(entries.items, entries.count);
		for (size_t first = 0, end = 0; first < entries.count; first = end) {
			while (end < entries.count &&
			       entries.items[end].first_order == entries.items[first].first_order)
				end++;
			add_sum(result, entries.items + first, end - first);
			if (markers->plan.by_cpu)
				add_cpus(result, entries.items + first, end - first);
			else
				add_threads(result, entries.items + first, end - first);
		}
	}
	for (size_t i = 0; i < entries.count; i++)
		region_release(&entries.items[i].region);
	free(entries.items);
}

void markers_result_release(struct markers_result *result)
{
	for (size_t i = 0; i < result->region_count; i++)
		region_release(&result->regions[i]);
	free(result->regions);
	free(result->group_errors);
	*result = (struct markers_result){ 0 };
}
