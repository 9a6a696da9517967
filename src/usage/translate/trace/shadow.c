#include "usage/translate/trace/shadow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "usage/translate/kernel.h"

#define DRAM_TRIES 7

/* PAGEMAP_SCAN of Linux 6.7 (Documentation/admin-guide/mm/pagemap.rst). */
struct page_scan {
	uint64_t size, flags, start, end, walk_end, results, result_count, most_pages;
	uint64_t inverted, required, any_of, returned;
};
#define PAGE_SCAN _IOWR('f', 16, struct page_scan)
#define PAGE_SCAN_HUGE (1 << 6)

static uint64_t time_load(const volatile uint64_t *word)
{
	uint64_t start = shadow_ticks();

	(void)*word;
	return shadow_ticks() - start;
}

/* Half way between a hit and the fastest of some loads from DRAM, and a little more. */
static uint64_t find_slow_ticks(const uint64_t *line)
{
	uint64_t hit = UINT64_MAX, miss = UINT64_MAX;

	for (int i = 0; i < DRAM_TRIES; i++) {
		uint64_t ticks = time_load(line);

		hit = ticks < hit ? ticks : hit;
		__asm__ volatile("clflush %0\nmfence" : : "m"(*line) : "memory");
		ticks = time_load(line);
		miss = ticks < miss ? ticks : miss;
	}
	return (2 * hit + 3 * miss) / 5;
}

/* Even a load can have an effect on a device. */
static void find_devices(struct shadow *shadow, const char *maps)
{
	for (const char *path = strstr(maps, " /dev/"); path; path = strstr(path + 1, " /dev/")) {
		const char *line = memrchr(maps, '\n', path - maps);
		struct shadow_range *range = &shadow->devices[shadow->device_count];
		char *end;

		if (!strncmp(path, " /dev/shm/", strlen(" /dev/shm/")) ||
		    !strncmp(path, " /dev/zero", strlen(" /dev/zero")))
			continue;
		/* Mappings are in order, so the last range can grow over all that don't fit. */
		if (shadow->device_count == SHADOW_MOST_DEVICES)
			range--;
		else
			shadow->device_count++;
		range->end = strtoull(line ? line + 1 : maps, &end, 16);
		range->start = range->start ?: range->end;
		range->end = strtoull(end + 1, NULL, 16);
	}
}

static bool pages_are_always_huge(void)
{
	int fd = kernel(SYS_open, "/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY);
	char text[64] = "";

	kernel(SYS_read, fd, text, sizeof(text) - 1);
	return strstr(text, "[always]");
}

void shadow_begin(struct shadow *shadow, const char *maps)
{
	find_devices(shadow, maps);
	shadow->pagemap_fd = kernel(SYS_open, "/proc/self/pagemap", O_RDONLY);
	shadow->pages_are_always_huge = pages_are_always_huge();
	shadow->copies[0][0] = 0;
	shadow->slow_ticks = find_slow_ticks(shadow->copies[0]);
}

static bool is_huge(const struct shadow *shadow, uint64_t page)
{
	uint64_t result[3];
	struct page_scan scan = { .size = sizeof(scan),
				  .start = page,
				  .end = page + TRACE_PAGE_BYTES,
				  .results = (uint64_t)result,
				  .result_count = 1,
				  .required = PAGE_SCAN_HUGE,
				  .returned = PAGE_SCAN_HUGE };
	long found = kernel(SYS_ioctl, shadow->pagemap_fd, PAGE_SCAN, &scan);

	return found < 0 ? shadow->pages_are_always_huge : found > 0;
}

static size_t first_slot(uint64_t address)
{
	return (address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SHADOW_SLOTS;
}

static const struct shadow_area *find_area(struct shadow *shadow, uint64_t page)
{
	uint64_t address = page & -TRACE_HUGE_PAGE_BYTES;
	size_t slot = first_slot(address);

	for (; shadow->area_slots[slot]; slot = (slot + 1) % SHADOW_SLOTS)
		if (shadow->areas[shadow->area_slots[slot] - 1].address == address)
			return &shadow->areas[shadow->area_slots[slot] - 1];
	if (shadow->area_count == SHADOW_MOST_AREAS)
		return NULL;
	shadow->areas[shadow->area_count] = (struct shadow_area){ address, is_huge(shadow, page) };
	shadow->area_slots[slot] = ++shadow->area_count;
	return &shadow->areas[shadow->area_count - 1];
}

static bool is_device(const struct shadow *shadow, uint64_t address)
{
	for (size_t i = 0; i < shadow->device_count; i++)
		if (address >= shadow->devices[i].start && address < shadow->devices[i].end)
			return true;
	return false;
}

/* By a line that no prefetcher has reached, after one that takes the miss in the TLB. They differ
 * from page to page, or a prefetcher would learn them. */
static bool is_page_slow(const struct shadow *shadow, uint64_t address)
{
	uint64_t line = address & -TRACE_LINE_BYTES;
	uint64_t shift = first_slot(line) * TRACE_LINE_BYTES % (TRACE_PAGE_BYTES / 8);

	time_load((const uint64_t *)(line ^ (TRACE_PAGE_BYTES / 8 * 7 + shift)));
	shift = first_slot(line + shift) * TRACE_LINE_BYTES % (TRACE_PAGE_BYTES / 4);
	return time_load((const uint64_t *)(line ^ (TRACE_PAGE_BYTES / 2 + shift))) >
	       shadow->slow_ticks;
}

/* A page that is not there yet is left alone: a load would take the program's page fault for it,
 * and could cost it a huge page. */
static struct shadow_page *add_page(struct shadow *shadow, uint64_t address)
{
	struct shadow_page *page = &shadow->pages[shadow->page_count];
	const struct shadow_area *area = find_area(shadow, page_floor(address));
	uint8_t residence = 0;

	shadow->is_full = !area || shadow->page_count == SHADOW_MOST_PAGES;
	if (shadow->is_full || is_device(shadow, address) ||
	    kernel(SYS_mincore, page_floor(address), TRACE_PAGE_BYTES, &residence) < 0)
		return NULL;
	page->address = page_floor(address);
	page->is_present = residence & 1;
	page->flags = area->is_huge ? TRACE_LINE_HUGE : 0;
	if (page->is_present && is_page_slow(shadow, address))
		page->flags |= TRACE_LINE_PAGE_SLOW;
	shadow->page_count++;
	return page;
}

static struct shadow_page *find_page(struct shadow *shadow, uint64_t address)
{
	size_t slot = first_slot(page_floor(address));
	struct shadow_page *page;

	for (; shadow->page_slots[slot]; slot = (slot + 1) % SHADOW_SLOTS) {
		page = &shadow->pages[shadow->page_slots[slot] - 1];
		if (page->address == page_floor(address))
			return page;
	}
	page = add_page(shadow, address);
	if (page)
		shadow->page_slots[slot] = shadow->page_count;
	return page;
}

static bool add_line(struct shadow *shadow, const struct shadow_page *page, uint64_t address)
{
	struct shadow_line line = { .address = address & -TRACE_LINE_BYTES, .flags = page->flags };

	shadow->is_full = shadow->line_count == TRACE_MOST_LINES;
	if (shadow->is_full)
		return false;
	line.words = shadow->originals[shadow->line_count];
	line.is_present = page->is_present;
	if (line.is_present && time_load((const uint64_t *)line.address) > shadow->slow_ticks)
		line.flags |= TRACE_LINE_SLOW;
	if (line.is_present)
		shadow_copy_line(line.words, (const uint64_t *)line.address);
	shadow->lines[shadow->line_count++] = line;
	return true;
}

struct shadow_line *shadow_find(struct shadow *shadow, uint64_t address)
{
	struct shadow_page *page = address < TRACE_DENORMAL ? find_page(shadow, address) : NULL;
	uint16_t *index =
		page ? &page->lines[address / TRACE_LINE_BYTES % SHADOW_PAGE_LINES] : NULL;

	if (!page)
		return NULL;
	if (!*index) {
		if (!add_line(shadow, page, address))
			return NULL;
		*index = shadow->line_count;
	}
	return &shadow->lines[*index - 1];
}

void shadow_make_writable(struct shadow *shadow, struct shadow_line *line)
{
	uint64_t *copy = shadow->copies[shadow->copy_count++];

	shadow_copy_line(copy, line->words);
	line->words = copy;
	line->flags |= TRACE_LINE_WRITTEN;
}

size_t shadow_save_lines(const struct shadow *shadow, struct trace_line *lines)
{
	kernel_populate((void *)page_floor((uint64_t)lines), shadow->line_count * sizeof(*lines));
	for (size_t i = 0; i < shadow->line_count; i++) {
		lines[i].address = shadow->lines[i].address;
		lines[i].first_step = shadow->lines[i].first_step;
		lines[i].flags = shadow->lines[i].flags;
		memcpy(lines[i].bytes, shadow->originals[i], TRACE_LINE_BYTES);
	}
	return shadow->line_count;
}
