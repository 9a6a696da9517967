/* Each page of code has a short list for every few bytes, so neighbours are found in the same cache
 * lines, and nothing is ever rehashed but the pages. */
#include "usage/translate/core/translations.h"

#include <string.h>

#include "usage/translate/core/index.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/kernel.h"

#define LIST_SPAN_BYTES 32
#define MOST_PAGES_OF_A_CHAIN 2

/* Lists are linked by offsets in the space, of which 0 stays unused. */
struct page {
	uint32_t lists[PAGE_BYTES / LIST_SPAN_BYTES];
};

static struct space_range *memory;
static struct index pages;
static struct page *last_page;
static uint64_t last_page_pc;

void translations_clear(struct space_range *space)
{
	memory = space;
	space_take(memory, sizeof(struct translation));
	index_clear(&pages);
	last_page = NULL;
}

bool translations_make_room(void)
{
	return index_reserve(&pages, MOST_PAGES_OF_A_CHAIN);
}

static struct page *find_page(uint64_t pc)
{
	if (!last_page || page_floor(pc) != last_page_pc) {
		uint64_t offset = index_get(&pages, zone_swap(page_floor(pc)));

		last_page_pc = page_floor(pc);
		last_page = offset ? (struct page *)(memory->start + offset) : NULL;
	}
	return last_page;
}

static uint32_t *list_of(struct page *page, uint64_t pc)
{
	return &page->lists[pc % PAGE_BYTES / LIST_SPAN_BYTES];
}

static struct translation *at(uint32_t offset)
{
	return (struct translation *)(memory->start + offset);
}

/* CODE_VARIANT_COUNT stands for any. */
static struct translation *find(enum code_variant variant, uint64_t pc)
{
	struct page *page = find_page(pc);

	for (uint32_t next = page ? *list_of(page, pc) : 0; next; next = at(next)->next)
		if (at(next)->low_pc == pc % LIST_SPAN_BYTES &&
		    (variant == CODE_VARIANT_COUNT || at(next)->variant == variant))
			return at(next);
	return NULL;
}

struct translation *translations_find(enum code_variant variant, uint64_t pc)
{
	return find(variant, pc);
}

const struct translation *translations_find_any(uint64_t pc)
{
	return find(CODE_VARIANT_COUNT, pc);
}

struct translation *translations_enter(enum code_variant variant, uint64_t pc)
{
	struct translation *translation = find(variant, pc);
	struct page *page = find_page(pc);

	if (translation)
		return translation;
	if (!page) {
		page = memset(space_take(memory, sizeof(*page)), 0, sizeof(*page));
		index_put(&pages, zone_swap(page_floor(pc)), (uint8_t *)page - memory->start);
	}
	translation = space_take(memory, sizeof(*translation));
	*translation = (struct translation){ .next = *list_of(page, pc),
					     .low_pc = pc % LIST_SPAN_BYTES,
					     .variant = variant };
	*list_of(page, pc) = (uint8_t *)translation - memory->start;
	return translation;
}

void translations_remove(uint64_t start, uint64_t end,
			 void (*forget)(const struct translation *translation, uint64_t pc))
{
	for (uint64_t page_pc = start; page_pc < end; page_pc += PAGE_BYTES) {
		struct page *page = find_page(page_pc);

		for (uint64_t pc = page_pc; page && pc < page_pc + PAGE_BYTES;
		     pc += LIST_SPAN_BYTES) {
			for (uint32_t next = *list_of(page, pc); next; next = at(next)->next)
				forget(at(next), pc + at(next)->low_pc);
			*list_of(page, pc) = 0;
		}
	}
}

void translations_transfer(struct transfer *transfer)
{
	index_transfer(&pages, transfer);
}
