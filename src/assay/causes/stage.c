#include "assay/causes/stage.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

/* Programs, libraries, heaps and stacks lie above this, and nothing of ours just below it. */
#define HIGH_ADDRESSES (UINT64_C(1) << 46)
#define SHIFT_BYTES (UINT64_C(3) << 44)
#define AREA_BYTES TRACE_HUGE_PAGE_BYTES
#define NEAR_BYTES (INT64_C(1) << 28)
#define WARMING_PASSES 3
#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

/* A host may have to find the memory for a guest's huge page first, which takes milliseconds. */
#define MOST_HUGE_PAGES 160
#define HUGE_PAGE_SECONDS 0.03

uint64_t stage_address(const struct stage *stage, uint64_t address)
{
	return address / HIGH_ADDRESSES == 1 ? address - stage->shift : address;
}

static bool map_at(uint64_t address, size_t size_bytes)
{
	void *mapped =
		mmap((void *)address, size_bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);

	return mapped == (void *)address;
}

static bool map_area(const struct stage *stage, struct map *areas, uint64_t address, bool is_huge)
{
	uint64_t area = stage_address(stage, address) & -AREA_BYTES;

	if (map_get(areas, area))
		return true;
	if (!map_at(area, AREA_BYTES))
		return false;
	map_put(areas, area, areas);
	madvise((void *)area, AREA_BYTES, is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	if (is_huge)
		*(volatile uint8_t *)area = 0;
	return true;
}

/* A patch may reach a little past the last instruction. */
static bool map_areas(const struct stage *stage)
{
	const struct study *study = stage->study;
	double huge_until = clock_seconds() + HUGE_PAGE_SECONDS;
	struct map areas = { 0 };
	bool is_mapped = true;

	for (size_t i = 0; is_mapped && i < study->trace->instruction_count; i++) {
		uint64_t address = study->instructions[i].code->address;

		is_mapped = map_area(stage, &areas, address, false) &&
			    map_area(stage, &areas, address + STOPS_MOST_PATCH_BYTES, false);
	}
	for (size_t i = 0; is_mapped && i < study->trace->line_count; i++)
		is_mapped = map_area(stage, &areas, study->lines[i].address,
				     study->lines[i].flags & TRACE_LINE_HUGE &&
					     areas.count < MOST_HUGE_PAGES &&
					     clock_seconds() < huge_until);
	map_clear(&areas, NULL);
	return is_mapped;
}

/* On a shifted stage, whatever looks like a pointer moves with its target. */
static void write_line(const struct stage *stage, const struct trace_line *line)
{
	uint64_t *words = (uint64_t *)stage_address(stage, line->address);

	memcpy(words, line->bytes, TRACE_LINE_BYTES);
	for (size_t i = 0; stage->shift && i < TRACE_LINE_BYTES / sizeof(*words); i++)
		words[i] = stage_address(stage, words[i]);
}

static bool prepare_code_page(const struct stage *stage, struct map *pages, uint64_t address)
{
	void *page = (void *)(stage_address(stage, address) & -TRACE_PAGE_BYTES);

	if (map_get(pages, (uint64_t)page))
		return true;
	map_put(pages, (uint64_t)page, page);
	memset(page, STOPS_TRAP, TRACE_PAGE_BYTES);
	return mprotect(page, TRACE_PAGE_BYTES, ALL_ACCESS) == 0;
}

static bool prepare_code_pages(const struct stage *stage)
{
	struct map pages = { 0 };
	bool is_ready = true;

	for (size_t i = 0; is_ready && i < stage->study->trace->instruction_count; i++) {
		uint64_t address = stage->study->instructions[i].code->address;

		is_ready = prepare_code_page(stage, &pages, address) &&
			   prepare_code_page(stage, &pages, address + STOPS_MOST_PATCH_BYTES);
	}
	map_clear(&pages, NULL);
	return is_ready;
}

/* A replay is too short to fill L3 with written lines by itself. */
static void map_dirt(struct stage *stage)
{
	size_t size_bytes = MIN(stage->study->machine->l3_bytes, MACHINE_SURE_L3_BYTES);
	void *dirt = aligned_alloc(AREA_BYTES, MACHINE_SURE_L3_BYTES);

	if (!dirt)
		return;
	madvise(dirt, size_bytes, MADV_HUGEPAGE);
	stage->dirt = dirt;
	stage->dirt_bytes = size_bytes;
}

/* Without address randomisation, hwassay's own memory lies where the program's did. */
bool stage_build(struct stage *stage, const struct study *study, double deadline_seconds)
{
	*stage = (struct stage){ .study = study };
	if (!map_areas(stage)) {
		stage->shift = SHIFT_BYTES;
		if (!map_areas(stage))
			return false;
	}
	if (!prepare_code_pages(stage))
		return false;
	for (size_t i = 0; i < study->trace->line_count; i++) {
		if (i % TRACE_LINE_BYTES == 0 && clock_seconds() > deadline_seconds)
			return false;
		write_line(stage, &study->lines[i]);
		if (!study->is_cold[i])
			*ARRAY_APPEND(stage->warm_lines, stage->warm_count) =
				(const uint8_t *)stage_address(stage, study->lines[i].address);
	}
	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		const struct trace_instruction *code = study->instructions[i].code;

		memcpy((void *)stage_address(stage, code->address), code->bytes, code->length);
	}
	if (study->writes_back)
		map_dirt(stage);
	return true;
}

void stage_restore(const struct stage *stage)
{
	const struct study *study = stage->study;

	for (size_t i = 0; i < study->trace->line_count; i++) {
		const struct trace_line *line = &study->lines[i];

		if (line->flags & TRACE_LINE_WRITTEN)
			write_line(stage, line);
		if (study->is_cold[i])
			machine_flush_line((const void *)stage_address(stage, line->address));
	}
	_mm_mfence();
	for (size_t at = 0; at < stage->dirt_bytes; at += TRACE_LINE_BYTES)
		stage->dirt[at] = 1;
}

/* An L3 lets lines that were used only once go first, or never takes them in. */
void stage_warm(const struct stage *stage)
{
	for (int pass = 0; pass < WARMING_PASSES; pass++)
		for (size_t i = 0; i < stage->warm_count; i++)
			(void)*stage->warm_lines[i];
	if (!stage->study->stays_in_l2)
		machine_empty_l2(stage->study->machine);
}

/* A page of code, which starts with the exit, and then a page for the counter. */
static uint8_t *find_near_pages(struct stage *stage, uint64_t site, const void *gate)
{
	static const uint8_t jump_to_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
	uint64_t address = site & -AREA_BYTES;
	uint8_t *pages;

	for (size_t i = 0; i < stage->near_count; i++)
		if (llabs((int64_t)((uint64_t)stage->near_pages[i] - site)) < NEAR_BYTES)
			return stage->near_pages[i];
	while (!map_at(address += AREA_BYTES, 2 * TRACE_PAGE_BYTES))
		if (address - site > NEAR_BYTES - AREA_BYTES)
			return NULL;
	pages = (uint8_t *)address;
	memcpy(pages, jump_to_next_word, sizeof(jump_to_next_word));
	memcpy(pages + sizeof(jump_to_next_word), &gate, sizeof(gate));
	if (mprotect(pages, TRACE_PAGE_BYTES, ALL_ACCESS) < 0)
		return NULL;
	return stage->near_pages[stage->near_count++] = pages;
}

bool stage_find_places(struct stage *stage, uint64_t site, const void *gate,
		       struct stops_places *places)
{
	uint64_t pages = (uint64_t)find_near_pages(stage, stage_address(stage, site), gate);

	*places = (struct stops_places){
		.shift = site - stage_address(stage, site),
		.exit = pages,
		.detour = pages + ++stage->detour_count * STOPS_MOST_DETOUR_BYTES,
		.counter = pages + TRACE_PAGE_BYTES,
	};
	return pages;
}
