#include "assay/causes/caches.h"

#include <stdlib.h>
#include <sys/param.h>

#include "assay/causes/residence.h"
#include "base/memory.h"

#define PAGE_LINES (TRACE_PAGE_BYTES / TRACE_LINE_BYTES)
#define CODE_SETS 64 /* 32 KiB, as on nearly every x86-64 core */
#define CODE_WAYS 8
#define TLB_SETS 256
#define TLB_WAYS 8
#define PREFETCHED_STRIDE_BYTES 2048
#define STEADY_STRIDES 4

struct way {
	uint64_t tag;
	uint64_t used_bytes; /* a bit for each */
	uint32_t last_use;
	uint32_t owner; /* the instruction that brought it in */
};

struct cache {
	size_t set_count, way_count;
	struct way *ways;
};

/* What is kept for each instruction. */
struct site {
	uint64_t last_address;
	int64_t last_stride;
	unsigned steady_strides;
};

struct caches {
	struct study *study;
	struct cache l1, l2, padded_l1, padded_l2, tlb, code;
	struct site *sites;
	struct map huge_areas;
	struct map fetched_lines; /* of code */
	uint64_t code_line;	  /* the last */
	size_t first_step;	  /* of the instruction under way */
	size_t next_line;	  /* the first that no step has used yet */
	uint32_t now;
	struct residence_recent recent;
};

static struct cache new_cache(size_t set_count, size_t way_count)
{
	return (struct cache){ set_count, way_count,
			       memory_alloc(set_count * way_count, sizeof(struct way)) };
}

static struct cache cache_like(const struct topology_cache *real)
{
	size_t sets = MAX(1, real->size_bytes / TRACE_LINE_BYTES / real->ways);

	return new_cache(UINT64_C(1) << (63 - __builtin_clzll(sets)), real->ways);
}

/* The way that holds the tag, or else the least recently used. */
static struct way *find(const struct cache *cache, uint64_t index, uint64_t tag)
{
	struct way *ways = &cache->ways[(index & (cache->set_count - 1)) * cache->way_count];
	struct way *oldest = ways;

	for (size_t i = 0; i < cache->way_count; i++)
		if (ways[i].tag == tag)
			return &ways[i];
	for (size_t i = 1; i < cache->way_count; i++)
		oldest = ways[i].last_use < oldest->last_use ? &ways[i] : oldest;
	return oldest;
}

static bool hits(struct caches *caches, const struct cache *cache, uint64_t index, uint64_t tag)
{
	struct way *way = find(cache, index, tag);
	bool is_hit = way->tag == tag;

	way->tag = tag;
	way->last_use = caches->now;
	return is_hit;
}

static bool hits_l1(struct caches *caches, unsigned number, uint64_t address, unsigned size_bytes)
{
	uint64_t line = address / TRACE_LINE_BYTES;
	struct way *way = find(&caches->l1, line, line);
	bool is_hit = way->tag == line;

	if (!is_hit && way->tag) {
		struct study_accesses *accesses = &caches->study->instructions[way->owner].accesses;

		accesses->evicted_lines++;
		accesses->used_bytes += __builtin_popcountll(way->used_bytes);
	}
	if (!is_hit)
		*way = (struct way){ .tag = line, .owner = number };
	way->used_bytes |= study_bytes_of(address, size_bytes);
	way->last_use = caches->now;
	return is_hit;
}

/* Spreads any stride over the sets, as padding would. */
static uint64_t padded_index(uint64_t line)
{
	return line + (line >> 6) + (line >> 12) + (line >> 18);
}

/* Small pages lie anywhere in physical memory. */
static uint64_t physical_index(uint64_t line, bool is_huge)
{
	return is_huge ? line :
			 line % PAGE_LINES +
				 (line / PAGE_LINES * STUDY_HASH_FACTOR >> 40) * PAGE_LINES;
}

/* The saved line, if this is its first use. */
static const struct trace_line *take_new_line(struct caches *caches, uint64_t line)
{
	const struct trace_line *lines = caches->study->lines;
	size_t count = caches->study->trace->line_count;

	while (caches->next_line < count &&
	       lines[caches->next_line].first_step < caches->first_step)
		caches->next_line++;
	if (caches->next_line == count ||
	    lines[caches->next_line].address != line * TRACE_LINE_BYTES)
		return NULL;
	return &lines[caches->next_line++];
}

static unsigned level_of(bool hits_first, bool hits_second, unsigned beyond)
{
	return hits_first ? 0 : hits_second ? 1 + MACHINE_L2 : beyond;
}

static union study_access miss(struct caches *caches, struct site *site, uint64_t line,
			       bool hits_padded)
{
	struct study *study = caches->study;
	const struct trace_line *saved = take_new_line(caches, line);
	bool is_huge =
		map_get(&caches->huge_areas, line * TRACE_LINE_BYTES / TRACE_HUGE_PAGE_BYTES);
	/* Among dozens of streams, an instruction's own last line is no recent one. */
	bool is_streamed = residence_continues_stream(&caches->recent, line) ||
			   (site->steady_strides && site->last_stride &&
			    llabs(site->last_stride) <= TRACE_LINE_BYTES);
	unsigned beyond = 1 + (study->stays_in_l2 ? MACHINE_L2 : MACHINE_L3);
	union study_access access = { .key = 0 };
	uint64_t page = line / PAGE_LINES;

	if (saved && study->is_cold[saved - study->lines])
		beyond = 1 + MACHINE_DRAM;
	else if (saved && study->is_brief && study->stays_in_l2)
		beyond = 0;
	access.level = level_of(
		false, hits(caches, &caches->l2, physical_index(line, is_huge), line), beyond);
	access.padded_level = level_of(
		hits_padded, hits(caches, &caches->padded_l2, padded_index(line), line), beyond);
	access.padded_level = MIN(access.padded_level, access.level);
	access.walks_pages = !is_huge &&
			     !hits(caches, &caches->tlb, page * STUDY_HASH_FACTOR >> 40, page) &&
			     !is_streamed && access.level && !study->stays_in_l2;
	access.is_strided = site->steady_strides >= STEADY_STRIDES;
	access.is_first_use = saved != NULL;
	access.kind = is_streamed ? MISS_STREAMED : MISS_SCATTERED;
	access.is_prefetched = is_streamed || (site->steady_strides >= STEADY_STRIDES &&
					       llabs(site->last_stride) <= PREFETCHED_STRIDE_BYTES);
	return access;
}

static void follow_stride(struct site *site, struct study_accesses *accesses, uint64_t address)
{
	int64_t stride = (int64_t)(address - site->last_address);
	bool is_same = stride == site->last_stride;

	if (!is_same && site->steady_strides) {
		study_vote(&accesses->outer_step, (int64_t)(address - accesses->run_start));
		accesses->run_start = address;
	}
	study_vote(&accesses->stride, stride);
	site->steady_strides = is_same ? site->steady_strides + 1 : 0;
	site->last_stride = stride;
	site->last_address = address;
}

static union study_access touch(struct caches *caches, unsigned number, uint64_t address,
				unsigned size_bytes)
{
	uint64_t line = address / TRACE_LINE_BYTES;
	bool hits_padded;

	caches->now++;
	hits_padded = hits(caches, &caches->padded_l1, padded_index(line), line);
	if (hits_l1(caches, number, address, size_bytes))
		return (union study_access){ .key = 0 };
	return miss(caches, &caches->sites[number], line, hits_padded);
}

static void follow(struct caches *caches, size_t position, unsigned number)
{
	struct study *study = caches->study;
	struct study_instruction *instruction = &study->instructions[number];
	struct study_accesses *accesses = &instruction->accesses;
	uint64_t address = study_address_at(study, position);
	unsigned first_bytes = TRACE_LINE_BYTES - address % TRACE_LINE_BYTES;
	union study_access access;

	follow_stride(&caches->sites[number], accesses, address);
	access = touch(caches, number, address, instruction->size_bytes);
	if (instruction->size_bytes > first_bytes && !instruction->prefetches) {
		union study_access second = touch(caches, number, address + first_bytes,
						  instruction->size_bytes - first_bytes);

		access = second.level > access.level ? second : access;
	}
	if (position < study->start)
		return;
	accesses->count++;
	accesses->strided += caches->sites[number].steady_strides > 0;
	if (!access.level)
		return;
	study_step_at(study, position)->access = access;
	accesses->levels[access.level - 1]++;
	accesses->clashes += access.padded_level < access.level;
	accesses->page_walks += access.walks_pages;
}

static void fetch(struct caches *caches, size_t position)
{
	struct study *study = caches->study;
	uint64_t line = study_instruction_at(study, position)->code->address / TRACE_LINE_BYTES;
	bool is_first_use;

	if (line == caches->code_line)
		return;
	caches->code_line = line;
	caches->now++;
	if (hits(caches, &caches->code, line, line))
		return;
	/* Nothing says that a line which the trace meets only late was not in L1 all along. */
	is_first_use = !map_get(&caches->fetched_lines, line);
	map_put(&caches->fetched_lines, line, caches);
	if (position > study->start && !is_first_use)
		study_step_at(study, position)->is_fetched = true;
}

void caches_follow(struct study *study)
{
	struct caches *caches = memory_alloc(1, sizeof(*caches));
	unsigned number = 0;

	caches->study = study;
	caches->l1 = cache_like(&study->machine->l1);
	caches->padded_l1 = cache_like(&study->machine->l1);
	caches->l2 = cache_like(&study->machine->l2);
	caches->padded_l2 = cache_like(&study->machine->l2);
	caches->tlb = new_cache(TLB_SETS, TLB_WAYS);
	caches->code = new_cache(CODE_SETS, CODE_WAYS);
	caches->sites = memory_alloc(study->trace->instruction_count, sizeof(*caches->sites));
	for (size_t i = 0; i < study->trace->line_count; i++)
		if (study->lines[i].flags & TRACE_LINE_HUGE)
			map_put(&caches->huge_areas,
				study->lines[i].address / TRACE_HUGE_PAGE_BYTES, caches);
	for (size_t i = 0; i < study->end; i++) {
		if (!study_is_further(study, i)) {
			number = trace_step_number(study->trace->steps[i]);
			caches->first_step = i;
			fetch(caches, i);
		}
		if (study_address_at(study, i))
			follow(caches, i, number);
	}
	study->code_bytes = caches->fetched_lines.count * TRACE_LINE_BYTES;
	map_clear(&caches->fetched_lines, NULL);
	free(caches->code.ways);
	free(caches->l1.ways);
	free(caches->padded_l1.ways);
	free(caches->l2.ways);
	free(caches->padded_l2.ways);
	free(caches->tlb.ways);
	free(caches->sites);
	map_clear(&caches->huge_areas, NULL);
	free(caches);
}
