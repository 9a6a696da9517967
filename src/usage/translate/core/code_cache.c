#include "usage/translate/core/code_cache.h"

#include <time.h>

#include "base/memory.h"
#include "usage/translate/core/regions.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/core/thread.h"
#include "usage/translate/core/translations.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/x86/links.h"
#include "usage/translate/x86/lookup.h"

#define DATA (PROT_READ | PROT_WRITE)
#define CODE (DATA | PROT_EXEC)
#define MIB (1UL << 20)
#define WAIT_NANOSECONDS 20000

struct code_stream code_cache_streams[STREAM_COUNT];
uint32_t code_cache_generation;
struct zone zone;

static struct space_range records; /* translations, and the places of anchors */
static size_t mapping_bytes;

static const struct {
	struct space_range *space;
	size_t size_bytes;
	int protection;
} parts[] = {
	{ &code_cache_streams[STREAM_HOT].code, 96 * MIB, CODE },
	{ &code_cache_streams[STREAM_COLD].code, 64 * MIB, CODE },
	{ &links_stubs, 64 * MIB, CODE },
	{ &code_cache_streams[STREAM_HOT].anchors.marks, 96 * MIB, DATA },
	{ &code_cache_streams[STREAM_COLD].anchors.marks, 32 * MIB, DATA },
	{ &records, 96 * MIB, DATA },
};

static void empty(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		parts[i].space->next = parts[i].space->start;
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		code_cache_streams[i].anchors.places = &records;
		anchors_clear(&code_cache_streams[i].anchors);
	}
	translations_clear(&records);
}

static bool make_room(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		if (!space_make_room(parts[i].space))
			return false;
	return translations_make_room();
}

bool code_cache_map(bool with_zone)
{
	uint8_t *next;

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		mapping_bytes += parts[i].size_bytes;
	next = space_reserve_addresses(mapping_bytes +
				       (with_zone ? ZONE_BYTES + ZONE_ALIGNMENT : 0));
	if (!next)
		return false;
	if (with_zone) {
		next += -(uintptr_t)next % ZONE_ALIGNMENT;
		zone = (struct zone){ (uint64_t)next, ZONE_BYTES, ZONE_BYTES };
		next += ZONE_BYTES;
	}
	gate_code_base = next;
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		*parts[i].space = space_within(next, parts[i].size_bytes, parts[i].protection);
		next += parts[i].size_bytes;
	}
	empty();
	return true;
}

bool code_cache_overlaps(uint64_t start, uint64_t end)
{
	uint64_t code = (uint64_t)gate_code_base;

	return (start < code + mapping_bytes && end > code) ||
	       (start < zone.start + zone.free_bytes && end > zone.start) ||
	       lookup_overlaps(start, end);
}

bool code_cache_reserve(void)
{
	if (make_room())
		return true;
	code_cache_flush();
	return make_room();
}

bool code_cache_anchor(uint64_t address, struct code_anchor *anchor)
{
	const struct link *link = links_find(address);

	if (link) {
		*anchor = (struct code_anchor){ links_target(link), .flags = ANCHOR_R11_SPILLED,
						.spilled = SPILLED_NOTHING };
		return true;
	}
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const struct code_stream *stream = &code_cache_streams[i];

		if (address >= (uint64_t)stream->code.start && address < (uint64_t)stream->code.end)
			return anchors_find(&stream->anchors, address - (uint64_t)gate_code_base,
					    anchor);
	}
	return false;
}

void code_cache_flush(void)
{
	/* Every cycle in translated code passes a link or a lookup table. */
	lookup_empty();
	links_cut(0, 0, UINT64_MAX);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (const struct runtime_thread *thread = thread_list; thread; thread = thread->next)
		while (__atomic_load_n(&thread->entry->running, __ATOMIC_ACQUIRE) &&
		       !__atomic_load_n(&thread->cpu.outside, __ATOMIC_ACQUIRE))
			kernel(SYS_nanosleep, &(struct timespec){ .tv_nsec = WAIT_NANOSECONDS });
	empty();
	regions_forget_translations();
	snapshot_forget();
	sites_forget_uses();
	code_cache_generation++;
}

static void forget_pads(const struct translation *translation, uint64_t pc)
{
	if (translation->pad_epoch)
		lookup_remove(translation->variant, pc);
}

void code_cache_discard(uint64_t start, uint64_t end, size_t first_link)
{
	translations_remove(start, end, forget_pads);
	lookup_next_epoch();
	links_cut(first_link, start, end);
}

void code_cache_transfer(struct transfer *transfer)
{
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		transfer_space(transfer, parts[i].space);
	translations_transfer(transfer);
	links_transfer(transfer);
	lookup_transfer(transfer);
}
