#include "usage/sample/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* Slots are settled this long after the newest, when no sample can still be placed in them. */
#define OPEN_SLOTS 256
#define DELAY_LIMIT_SLOTS 16
#define CPU_KEY (1ULL << 32)
#define CROWD_WORK_SHARE 0.1

struct timeline_entry {
	int64_t slot;
	double *seconds;
	bool spins;
};

static int compare_entries(const void *first, const void *second)
{
	const struct timeline_entry *a = first;
	const struct timeline_entry *b = second;

	return (a->slot > b->slot) - (a->slot < b->slot);
}

static void settle_slot(struct timeline *timeline, const struct timeline_entry *entries,
			size_t count)
{
	size_t working = 0;

	for (size_t i = 0; i < count; i++)
		working += !entries[i].spins;
	for (size_t i = 0; i < count; i++)
		if (!working || !entries[i].spins)
			*entries[i].seconds +=
				timeline->period_seconds / (double)(working ? working : count);
	while (timeline->crowd_limit < working)
		*ARRAY_APPEND(timeline->slots_by_crowd, timeline->crowd_limit) = 0;
	if (working)
		timeline->slots_by_crowd[working - 1]++;
}

static bool is_open(uint64_t key, void *last_slot, void *first_open_slot)
{
	(void)key;
	return (intptr_t)last_slot >= *(int64_t *)first_open_slot;
}

static void settle_before(struct timeline *timeline, int64_t slot)
{
	struct timeline_entry *entries = timeline->entries;
	size_t count = timeline->entry_count;
	size_t first = 0;

	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t end = 0; first < count && entries[first].slot < slot; first = end) {
		while (end < count && entries[end].slot == entries[first].slot)
			end++;
		settle_slot(timeline, entries + first, end - first);
	}
	timeline->entries = NULL;
	timeline->entry_count = 0;
	for (; first < count; first++)
		*ARRAY_APPEND(timeline->entries, timeline->entry_count) = entries[first];
	free(entries);
	map_retain(&timeline->last_slots, is_open, &slot);
}

/* Samples bunch up when threads take turns on a CPU or move to another. Neither a thread nor a CPU
 * does two things at once, so the later sample waits for the next slot. */
static int64_t claim_slot(struct timeline *timeline, const struct sample_event *sample,
			  int64_t wanted)
{
	const uint64_t keys[] = { sample->tid, CPU_KEY | sample->sample.cpu };
	int64_t slot = wanted;

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		int64_t last = (intptr_t)map_get(&timeline->last_slots, keys[i]);

		if (last >= slot)
			slot = last + 1;
	}
	if (slot > wanted + DELAY_LIMIT_SLOTS)
		slot = wanted + DELAY_LIMIT_SLOTS;
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		map_put(&timeline->last_slots, keys[i], (void *)(intptr_t)slot);
	return slot;
}

void timeline_add(struct timeline *timeline, const struct sample_event *sample, bool spins,
		  double *seconds)
{
	int64_t slot = (int64_t)(sample->seconds / timeline->period_seconds) + OPEN_SLOTS;

	if (slot / OPEN_SLOTS > timeline->newest_slot / OPEN_SLOTS)
		settle_before(timeline, slot - OPEN_SLOTS);
	if (slot > timeline->newest_slot)
		timeline->newest_slot = slot;
	for (unsigned back = sample->sample.periods; back--;)
		*ARRAY_APPEND(timeline->entries, timeline->entry_count) =
			(struct timeline_entry){ claim_slot(timeline, sample, slot - back), seconds,
						 spins };
}

struct timeline_crowd timeline_finish(struct timeline *timeline)
{
	struct timeline_crowd crowd = { 1, 1 };
	double work = 0;
	double slots = 0;
	double work_above = 0;

	settle_before(timeline, INT64_MAX);
	for (size_t i = 0; i < timeline->crowd_limit; i++) {
		slots += (double)timeline->slots_by_crowd[i];
		work += (double)(timeline->slots_by_crowd[i] * (i + 1));
	}
	for (size_t n = timeline->crowd_limit; n && work_above < CROWD_WORK_SHARE * work; n--) {
		work_above += (double)(timeline->slots_by_crowd[n - 1] * n);
		crowd = (struct timeline_crowd){ n, work / slots };
	}
	free(timeline->slots_by_crowd);
	map_clear(&timeline->last_slots, NULL);
	return crowd;
}
