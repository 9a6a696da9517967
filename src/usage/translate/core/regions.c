#include "usage/translate/core/regions.h"

#include <string.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sample_writer.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/x86/links.h"

/* A compiler that keeps withdrawing its code costs less by checks in each block than by flushes. */
#define PATIENCE_FLUSHES 4

static struct kernel_array memory;
static struct code_region *regions;
static size_t region_count;
static unsigned generated_flushes;

static size_t first_ending_after(uint64_t address)
{
	size_t low = 0;
	size_t high = region_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (regions[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct code_region *find(uint64_t address)
{
	size_t at = first_ending_after(address);

	return at < region_count && regions[at].start <= address ? &regions[at] : NULL;
}

struct code_region *regions_find_code(uint64_t address)
{
	struct code_region *region = find(address);

	return region && region->executable ? region : NULL;
}

uint64_t regions_end(uint64_t start)
{
	const struct code_region *region = find(start);

	return region ? region->end : start;
}

bool regions_is_restless(const struct code_region *region)
{
	return region->object == REGION_GENERATED && generated_flushes >= PATIENCE_FLUSHES;
}

bool regions_is_volatile(const struct code_region *region)
{
	return region->writable || region->shared || regions_is_restless(region);
}

void regions_mark_translated(struct code_region *region)
{
	if (!region->translated)
		region->first_link = links_count();
	region->translated = true;
}

static void insert(size_t at, struct code_region region)
{
	if (!kernel_array_reserve(&memory, (region_count + 1) * sizeof(*regions))) {
		runtime_refuse("left no memory for the list of its mappings");
		return;
	}
	regions = memory.start;
	memmove(&regions[at + 1], &regions[at], (region_count++ - at) * sizeof(*regions));
	regions[at] = region;
}

/* Returns the index of the first region that starts at or after the address. */
static size_t split_at(uint64_t address)
{
	size_t at = first_ending_after(address);
	struct code_region upper;

	if (at == region_count || regions[at].start >= address)
		return at;
	regions[at].entangled |= regions[at].translated;
	upper = regions[at];
	upper.offset += address - upper.start;
	upper.start = address;
	regions[at].end = address;
	insert(at + 1, upper);
	return at + 1;
}

void regions_adopt(uint64_t start, uint64_t end)
{
	size_t at = split_at(start);

	split_at(end);
	regions[at].translated = true;
	regions[at].first_link = 0;
}

void regions_discard(uint64_t address)
{
	struct code_region *region = find(address);

	code_cache_discard(region->start, region->end, region->first_link);
	region->translated = false;
}

static void withdraw_code(const struct code_region *region)
{
	if (!region->translated || regions_is_restless(region))
		return;
	if (region->object != REGION_GENERATED && !region->entangled) {
		regions_discard(region->start);
		return;
	}
	generated_flushes += region->object == REGION_GENERATED;
	code_cache_flush();
}

void regions_unmap(uint64_t start, uint64_t end)
{
	size_t first = split_at(start);
	size_t last = split_at(end);

	if (first == last)
		return;
	for (size_t i = first; i < last; i++)
		withdraw_code(&regions[i]);
	memmove(&regions[first], &regions[last], (region_count - last) * sizeof(*regions));
	region_count -= last - first;
}

void regions_map(const struct code_region *region)
{
	regions_unmap(region->start, region->end);
	sample_writer_add_region(region);
	if (region->executable || region->shared || region->object != REGION_GENERATED)
		insert(first_ending_after(region->start), *region);
	snapshot_note_region(region);
}

void regions_protect(uint64_t start, uint64_t end, int protection)
{
	while (start < end) {
		size_t at = first_ending_after(start);
		bool known = at < region_count && regions[at].start <= start;
		uint64_t next = at == region_count ? end :
				known		   ? regions[at].end :
						     regions[at].start;
		struct code_region piece =
			known ? regions[at] : (struct code_region){ .start = start };
		bool executable = protection & PROT_EXEC;
		bool writable = protection & PROT_WRITE;

		piece.offset += start - piece.start;
		piece.start = start;
		piece.end = start = next < end ? next : end;
		if (known && piece.executable == executable && piece.writable == writable)
			continue;
		piece.executable = executable;
		piece.writable = writable;
		piece.stamp = 0;
		piece.translated = piece.entangled = false;
		regions_map(&piece);
	}
}

void regions_move(uint64_t start, uint64_t size_bytes, uint64_t new_start, uint64_t new_size_bytes)
{
	const struct code_region *old = find(start);
	struct code_region moved = old ? *old : (struct code_region){ .start = start };

	moved.offset += start - moved.start;
	moved.start = new_start;
	moved.end = new_start + new_size_bytes;
	moved.stamp = 0;
	moved.translated = moved.entangled = false;
	regions_unmap(start, start + size_bytes);
	regions_map(&moved);
}

void regions_forget_translations(void)
{
	for (size_t i = 0; i < region_count; i++)
		regions[i].translated = regions[i].entangled = false;
}

void regions_visit(void (*visit)(const struct code_region *region))
{
	for (size_t i = 0; i < region_count; i++)
		visit(&regions[i]);
}
