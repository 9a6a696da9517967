/* The program's memory as a trace sees it. Each line is copied when it is first used, so nothing of
 * the program's is ever written, and nothing that other threads write later is seen. */
#pragma once

#include "usage/translate/trace/format.h"

/* A replay pays about 2 us for each page, which is what limits a trace of scattered accesses. */
#define SHADOW_MOST_PAGES 8192
#define SHADOW_MOST_AREAS 1024
#define SHADOW_SLOTS 32768
#define SHADOW_MOST_DEVICES 256
#define SHADOW_PAGE_LINES (TRACE_PAGE_BYTES / TRACE_LINE_BYTES)
#define SHADOW_LINE_WORDS (TRACE_LINE_BYTES / sizeof(uint64_t))

struct shadow_line {
	uint64_t address;
	uint64_t *words; /* its first copy, or a second once it is written */
	bool is_present; /* else the kernel has not made its page yet, and it holds zeros */
	uint32_t uses;
	uint32_t first_step;
	uint32_t flags; /* enum trace_line_flag */
};

struct shadow_page {
	uint64_t address;
	uint16_t lines[SHADOW_PAGE_LINES]; /* 0, or a line's index plus one */
	uint8_t flags;			   /* that its lines inherit */
	bool is_present;
};

/* The aligned 2 MiB that could be one huge page. */
struct shadow_area {
	uint64_t address;
	bool is_huge;
};

/* Zeroed is empty. */
struct shadow {
	int pagemap_fd;
	bool pages_are_always_huge;
	uint64_t slow_ticks; /* a load that takes longer came from DRAM */
	bool is_full;
	size_t line_count, copy_count, page_count, area_count, device_count;
	struct shadow_range {
		uint64_t start, end;
	} devices[SHADOW_MOST_DEVICES];
	uint16_t page_slots[SHADOW_SLOTS], area_slots[SHADOW_SLOTS]; /* as `lines` of a page */
	struct shadow_area areas[SHADOW_MOST_AREAS];
	struct shadow_page pages[SHADOW_MOST_PAGES];
	struct shadow_line lines[TRACE_MOST_LINES];
	uint64_t originals[TRACE_MOST_LINES][SHADOW_LINE_WORDS]
		__attribute__((aligned(TRACE_LINE_BYTES)));
	uint64_t copies[TRACE_MOST_LINES][SHADOW_LINE_WORDS];
};

/* `maps` is the text of /proc/self/maps. */
void shadow_begin(struct shadow *shadow, const char *maps);

/* The line that holds `address`. NULL if it can't be read, is a device's, or is past the limits. */
struct shadow_line *shadow_find(struct shadow *shadow, uint64_t address);
void shadow_make_writable(struct shadow *shadow, struct shadow_line *line);

/* Returns how many there are. */
size_t shadow_save_lines(const struct shadow *shadow, struct trace_line *lines);

static inline uint64_t shadow_ticks(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence\nrdtsc\nlfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

static inline void shadow_copy_line(uint64_t *to, const volatile uint64_t *from)
{
	for (size_t i = 0; i < SHADOW_LINE_WORDS; i++)
		to[i] = from[i];
}
