#include "usage/translate/trace/watch.h"

#define MOST_WATCHED 64
#define USED_ONCE_IN_STEPS 2000 /* a line that is used less can't cost much */
#define WATCH_TICKS 300000
#define TRIES_WITH_THREADS 4 /* they may be waiting for a CPU */
#define FEWEST_CHANGES 4

struct watched {
	const uint64_t *memory;
	uint64_t words[SHADOW_LINE_WORDS];
	uint64_t first_ticks;
	struct trace_shared_line seen;
};

static void look(struct watched *line, uint64_t ticks)
{
	uint64_t now[SHADOW_LINE_WORDS], changed = 0;

	shadow_copy_line(now, line->memory);
	for (size_t word = 0; word < SHADOW_LINE_WORDS; word++) {
		uint64_t difference = now[word] ^ line->words[word];

		for (size_t byte = word * sizeof(uint64_t); difference; byte++, difference >>= 8)
			changed |= (uint64_t)((uint8_t)difference != 0) << byte;
		line->words[word] = now[word];
	}
	if (!changed)
		return;
	if (!line->seen.changes++)
		line->first_ticks = ticks;
	line->seen.watched_ticks = ticks - line->first_ticks;
	line->seen.changed_bytes |= changed;
}

static void watch_once(struct watched *lines, size_t count, struct trace *trace)
{
	uint64_t start = shadow_ticks(), ticks = 0;

	for (size_t i = 0; i < count; i++) {
		shadow_copy_line(lines[i].words, lines[i].memory);
		lines[i].seen = (struct trace_shared_line){ .address = (uint64_t)lines[i].memory };
	}
	do {
		for (size_t i = 0; i < count; i++)
			look(&lines[i], ticks);
		ticks = shadow_ticks() - start;
	} while (ticks < WATCH_TICKS);
	for (size_t i = 0; i < count && trace->shared_count < TRACE_MOST_SHARED_LINES; i++)
		if (lines[i].seen.changes >= FEWEST_CHANGES)
			trace->shared[trace->shared_count++] = lines[i].seen;
}

static size_t count_used(const struct shadow *shadow, uint32_t fewest_uses)
{
	size_t count = 0;

	for (size_t i = 0; i < shadow->line_count; i++)
		count += shadow->lines[i].uses >= fewest_uses;
	return count;
}

void watch_lines(const struct shadow *shadow, struct trace *trace)
{
	uint32_t fewest_uses = 2 + trace->step_count / USED_ONCE_IN_STEPS;
	int tries = trace->busy_threads > 1 ? TRIES_WITH_THREADS : 1;
	struct watched lines[MOST_WATCHED];
	size_t count = 0;

	while (count_used(shadow, fewest_uses) > MOST_WATCHED)
		fewest_uses += 1 + fewest_uses / 2;
	for (size_t i = 0; i < shadow->line_count; i++)
		if (shadow->lines[i].uses >= fewest_uses && shadow->lines[i].is_present)
			lines[count++].memory = (const uint64_t *)shadow->lines[i].address;
	while (count && !trace->shared_count && tries--)
		watch_once(lines, count, trace);
}
