#include "usage/translate/core/code_cache.h"

#include <string.h>
#include <time.h>

#include "usage/translate/core/index.h"
#include "usage/translate/core/regions.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/thread.h"
#include "usage/translate/x86/lookup.h"
#include "usage/translate/x86/writer.h"

#define LITERAL_COUNT (1UL << 20)
#define STREAM_BYTES (96UL << 20)
#define STREAM_ANCHORS (4UL << 20)
#define CODE_BYTES (LITERAL_COUNT * sizeof(uint64_t) + STREAM_COUNT * STREAM_BYTES)
#define MAPPING_BYTES (CODE_BYTES + STREAM_COUNT * STREAM_ANCHORS * sizeof(struct code_anchor))

/* Far more than the longest chain takes of bytes, anchors, literals or blocks. */
#define CHAIN_BYTES (1UL << 20)
#define CHAIN_ANCHORS (1UL << 16)
#define CHAIN_BLOCKS 256

/* About what the dynamic loader alone fills of each stream and of its anchors. */
#define START_UP_BYTES (128UL << 10)

/* A translation as the index holds it. */
union entry {
	uint64_t value;
	struct {
		uint32_t offset;
		uint8_t step_count;
		bool heads_chain;
		bool paired;
		bool has_pad;
	};
};

struct code_stream code_cache_streams[STREAM_COUNT];
uint32_t code_cache_generation;

static struct index translations[VARIANT_COUNT];
static size_t literal_count;

bool code_cache_map(void)
{
	uint8_t *base = kernel_pages(MAPPING_BYTES);

	if (!base || kernel(SYS_mprotect, base, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
		return false;
	/* Huge pages would make a short program pay for clearing megabytes. */
	kernel(SYS_madvise, base, MAPPING_BYTES, MADV_NOHUGEPAGE);
	gate_code_base = base;
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		struct code_stream *stream = &code_cache_streams[i];

		stream->start = stream->next =
			base + CODE_BYTES - (STREAM_COUNT - i) * STREAM_BYTES;
		stream->anchors = (struct code_anchor *)(base + CODE_BYTES) + i * STREAM_ANCHORS;
		kernel_populate(stream->start, START_UP_BYTES);
		kernel_populate(stream->anchors, START_UP_BYTES);
	}
	return true;
}

bool code_cache_overlaps(uint64_t start, uint64_t end)
{
	uint64_t code = (uint64_t)gate_code_base;

	return (start < code + MAPPING_BYTES && end > code) || lookup_overlaps(start, end);
}

bool code_cache_reserve(enum code_variant variant)
{
	bool full = literal_count + CHAIN_BLOCKS > LITERAL_COUNT;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const struct code_stream *stream = &code_cache_streams[i];

		full |= stream->next + CHAIN_BYTES > stream->start + STREAM_BYTES ||
			stream->anchor_count + CHAIN_ANCHORS > STREAM_ANCHORS;
	}
	if (full)
		code_cache_flush();
	return index_reserve(&translations[variant], CHAIN_BLOCKS);
}

struct code_translation code_cache_find(enum code_variant variant, uint64_t pc)
{
	union entry entry = { index_get(&translations[variant], pc) };

	return (struct code_translation){ entry.offset ? gate_code_base + entry.offset : NULL,
					  entry.step_count, entry.heads_chain, entry.paired,
					  entry.has_pad };
}

struct code_translation code_cache_find_any(uint64_t pc)
{
	struct code_translation found = { 0 };

	for (int variant = 0; variant < VARIANT_COUNT && !found.code; variant++)
		found = code_cache_find(variant, pc);
	return found;
}

void code_cache_enter(enum code_variant variant, uint64_t pc, struct code_translation translation)
{
	union entry entry = { .offset = translation.code - gate_code_base,
			      .step_count = translation.step_count,
			      .heads_chain = translation.heads_chain,
			      .paired = translation.paired,
			      .has_pad = translation.has_pad };

	index_put(&translations[variant], pc, entry.value);
}

const uint64_t *code_cache_literal(uint64_t value)
{
	uint64_t *literals = (uint64_t *)gate_code_base;

	/* The first one stays zero. */
	if (value)
		literals[++literal_count] = value;
	return &literals[value ? literal_count : 0];
}

bool code_cache_anchor(uint64_t address, struct code_anchor *anchor)
{
	uint64_t stream_id = (address - (uint64_t)code_cache_streams[0].start) / STREAM_BYTES;
	uint32_t host = address - (uint64_t)gate_code_base;
	const struct code_stream *stream;
	size_t low = 0;
	size_t high;

	if (stream_id >= STREAM_COUNT)
		return false;
	stream = &code_cache_streams[stream_id];
	high = __atomic_load_n(&stream->anchor_count, __ATOMIC_ACQUIRE);
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (stream->anchors[middle].host <= host)
			low = middle;
		else
			high = middle;
	}
	*anchor = stream->anchors[low];
	if (anchor->flags & ANCHOR_LINEAR) {
		anchor->pc += host - anchor->host;
		anchor->done_bytes += host - anchor->host;
	}
	return true;
}

/* Every cycle in translated code passes a link or the lookup table. */
static void cut_cycles(void)
{
	const struct code_stream *cold = &code_cache_streams[STREAM_COLD];

	lookup_empty();
	for (size_t i = 0; i < cold->anchor_count; i++) {
		const uint8_t *stub = gate_code_base + cold->anchors[i].host;
		const struct gate_request *request =
			(const struct gate_request *)(stub + LINK_STUB_BYTES);

		if (cold->anchors[i].flags & ANCHOR_LINK_STUB)
			writer_link(gate_code_base + request->operand, stub);
	}
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void code_cache_flush(void)
{
	cut_cycles();
	for (const struct runtime_thread *thread = thread_list; thread; thread = thread->next)
		while (__atomic_load_n(&thread->entry->running, __ATOMIC_ACQUIRE) &&
		       !__atomic_load_n(&thread->cpu.outside, __ATOMIC_ACQUIRE))
			kernel(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20000 });
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		code_cache_streams[i].next = code_cache_streams[i].start;
		code_cache_streams[i].anchor_count = 0;
	}
	literal_count = 0;
	for (size_t i = 0; i < VARIANT_COUNT; i++)
		index_clear(&translations[i]);
	regions_forget_translations();
	sites_forget_uses();
	code_cache_generation++;
}
