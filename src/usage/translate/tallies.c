#include "usage/translate/tallies.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"

/* The parts of a key. */
enum { PAUSES_SHIFT = 0, PAIRED_SHIFT = 1, KIND_SHIFT = 2, SIZE_SHIFT = 8, OFFSET_SHIFT = 16 };

static const enum counts_piece_kind piece_kinds[] = {
	[SITE_PLAIN] = COUNTS_PLAIN,
	[SITE_JUMP] = COUNTS_JUMP,
	[SITE_CONDITIONAL] = COUNTS_CONDITIONAL,
	[SITE_NOT_TAKEN] = COUNTS_NOT_TAKEN,
	[SITE_ELEMENTS] = COUNTS_ELEMENTS,
};

void tallies_index(struct site_tallies *tallies)
{
	if (tallies->numbers.count)
		return;
	for (size_t i = 0; i < tallies->count; i++)
		map_put(&tallies->numbers, tallies->all[i].key, (void *)(i + 1));
}

/* A program that runs again meets its code in much the same order, which spares most searches. */
static struct site_tally *find(struct site_tallies *tallies, const struct session_site *site)
{
	uint64_t key = site->offset << OFFSET_SHIFT | site->size_bytes << SIZE_SHIFT |
		       site->kind << KIND_SHIFT | !!site->paired << PAIRED_SHIFT |
		       site->pauses << PAUSES_SHIFT;

	if (tallies->next < tallies->count && tallies->all[tallies->next].key == key)
		return &tallies->all[tallies->next++];
	tallies->next = (uintptr_t)map_get(&tallies->numbers, key);
	if (!tallies->next) {
		*ARRAY_APPEND(tallies->all, tallies->count) =
			(struct site_tally){ key, .branch_offset = site->branch_offset,
					     .returns = site->returns,
					     .jumps_indirectly = site->jumps_indirectly };
		tallies->next = tallies->count;
		if (tallies->numbers.count)
			map_put(&tallies->numbers, key, (void *)tallies->next);
	}
	return &tallies->all[tallies->next - 1];
}

static bool has_other_work(const struct quantities *work)
{
	uint64_t any = work->of[QUANTITY_SPIN_INSTRUCTIONS];

	for (int i = QUANTITY_STORE_BYTES + 1; i < QUANTITY_COUNT; i++)
		any |= work->of[i];
	return any;
}

struct site_tally *tallies_add(struct site_tallies *tallies, const struct session_site *site,
			       uint64_t runs, const struct quantities *work)
{
	struct site_tally *tally = find(tallies, site);

	tally->runs += runs;
	tally->is_volatile |= site->is_volatile;
	if (has_other_work(work)) {
		tally->other_work = tally->other_work ?: memory_alloc(1, sizeof(*work));
		quantities_add(tally->other_work, work);
	} else {
		tally->instructions += work->of[QUANTITY_INSTRUCTIONS];
		tally->load_bytes += work->of[QUANTITY_LOAD_BYTES];
		tally->store_bytes += work->of[QUANTITY_STORE_BYTES];
	}
	return tally;
}

static void add_to_piece(struct counts_piece *piece, const struct site_tally *tally)
{
	piece->offset = tally->key >> OFFSET_SHIFT;
	piece->end = piece->offset + (uint8_t)(tally->key >> SIZE_SHIFT);
	piece->target = piece->offset + tally->branch_offset;
	piece->kind = piece_kinds[(uint8_t)tally->key >> KIND_SHIFT];
	piece->is_paired = tally->key >> PAIRED_SHIFT & 1;
	piece->pauses = tally->key >> PAUSES_SHIFT & 1;
	piece->returns = tally->returns;
	piece->jumps_indirectly = tally->jumps_indirectly;
	piece->is_checked |= tally->is_volatile;
	piece->runs += tally->runs;
	piece->width = tally->width > piece->width ? tally->width : piece->width;
	piece->vector_instructions += tally->vector_instructions;
	if (tally->other_work)
		quantities_add(&piece->work, tally->other_work);
	piece->work.of[QUANTITY_INSTRUCTIONS] += tally->instructions;
	piece->work.of[QUANTITY_LOAD_BYTES] += tally->load_bytes;
	piece->work.of[QUANTITY_STORE_BYTES] += tally->store_bytes;
}

size_t tallies_deliver(const struct site_tallies *tallies, struct counts_piece *pieces)
{
	struct sort_item *places = memory_alloc(tallies->count, sizeof(*places));
	size_t count = 0;

	for (size_t i = 0; i < tallies->count; i++)
		places[i] = (struct sort_item){ tallies->all[i].key, &tallies->all[i] };
	sort_by_key(places, tallies->count);
	for (size_t i = 0; i < tallies->count; i++) {
		count += !i || places[i].key != places[i - 1].key;
		pieces[count - 1].object = tallies->object;
		add_to_piece(&pieces[count - 1], places[i].value);
	}
	free(places);
	return count;
}

void tallies_release(struct site_tallies *tallies)
{
	for (size_t i = 0; i < tallies->count; i++)
		free(tallies->all[i].other_work);
	free(tallies->all);
	map_clear(&tallies->numbers, NULL);
}
