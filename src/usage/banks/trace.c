#include "usage/banks/trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/statistics.h"

/* How many runs may be under way at once, as when a loop reads several rows of several arrays. */
enum { OPEN_RUNS = 32 };

struct open_runs {
	struct bank_pattern items[OPEN_RUNS]; /* of length 0 when free */
	size_t next;
};

uint64_t bank_access_hash(const struct bank_access *access)
{
	uint64_t hash =
		bank_hash_step(bank_hash_step(access->op + 1, access->bytes), access->active);

	for (size_t lane = 0; lane < BANK_LANES; lane += 2)
		hash = bank_hash_step(hash, (uint64_t)access->address[lane] << 32 |
						    access->address[lane + 1]);
	return hash;
}

/* Past `enough`, ever fewer new patterns are kept. Each of the others lends its weight to the
 * latest that was kept of its shape. */
static uintptr_t find_stand_in(struct bank_patterns *patterns, uint64_t shape)
{
	uintptr_t latest = (uintptr_t)map_get(&patterns->latest_by_shape, shape);
	size_t halvings =
		MIN((patterns->count - patterns->enough) / (patterns->enough / 8) + 1, 63);

	if (latest && statistics_random(&patterns->seed) % (1ULL << halvings))
		return latest;
	map_put(&patterns->latest_by_shape, shape, (void *)(patterns->count + 1));
	return 0;
}

static void add_pattern(struct bank_patterns *patterns, const struct bank_pattern *pattern)
{
	uint64_t shape = (uint64_t)pattern->site << 32 | pattern->length;
	uint64_t hash = bank_hash_step(bank_access_hash(&pattern->access), shape);
	uintptr_t number = (uintptr_t)map_get(&patterns->by_hash, hash);

	if (!number && patterns->enough && patterns->count >= patterns->enough)
		number = find_stand_in(patterns, shape);
	if (number) {
		patterns->items[number - 1].weight += pattern->weight;
		return;
	}
	*ARRAY_APPEND(patterns->items, patterns->count) = *pattern;
	map_put(&patterns->by_hash, hash, (void *)patterns->count);
}

static bool continues(const struct bank_pattern *run, const struct bank_access *access)
{
	if (run->access.bytes != access->bytes || run->access.active != access->active ||
	    run->length == BANK_LIMIT_RUN)
		return false;
	BANK_EACH_LANE (lane, access->active)
		if (access->address[lane] !=
		    run->access.address[lane] + run->length * access->bytes)
			return false;
	return true;
}

static void close_run(struct bank_trace *trace, struct bank_pattern *run)
{
	if (run->length)
		add_pattern(&trace->runs, run);
	run->length = 0;
}

/* A compiler won't move a load past a store to the same array, nor fuse atomics. */
static void join(struct bank_trace *trace, struct open_runs *open,
		 const struct bank_pattern *pattern)
{
	const struct bank_access *access = &pattern->access;
	bool can_fuse = access->op != BANK_ATOMIC && access->bytes < BANK_WIDEST_BYTES &&
			access->bytes == bank_natural_bytes(access->bytes);

	for (size_t i = 0; i < OPEN_RUNS; i++) {
		struct bank_pattern *run = &open->items[i];

		if (!run->length || bank_array_of(&run->access) != bank_array_of(access))
			continue;
		if (run->access.op != access->op) {
			close_run(trace, run);
		} else if (can_fuse && continues(run, access)) {
			run->length++;
			trace->sites[run->site].may_fuse = true;
			trace->sites[pattern->site].may_fuse = true;
			return;
		}
	}
	for (size_t i = 0; i < OPEN_RUNS; i++) {
		open->next = (open->next + 1) % OPEN_RUNS;
		/* A run that has started to grow is the last to be given up. */
		if (open->items[open->next].length <= 1)
			break;
	}
	close_run(trace, &open->items[open->next]);
	open->items[open->next] = *pattern;
}

void bank_trace_record(struct bank_trace *trace, const struct bank_pattern *patterns, size_t count)
{
	struct open_runs open;

	open.next = 0;
	for (size_t i = 0; i < OPEN_RUNS; i++)
		open.items[i].length = 0;
	for (size_t i = 0; i < count; i++) {
		if (!patterns[i].access.active)
			continue;
		add_pattern(&trace->written, &patterns[i]);
		join(trace, &open, &patterns[i]);
	}
	for (size_t i = 0; i < OPEN_RUNS; i++)
		close_run(trace, &open.items[i]);
}

void bank_trace_release(struct bank_trace *trace)
{
	for (size_t i = 0; i < trace->array_count; i++)
		free(trace->arrays[i].name);
	for (size_t i = 0; i < trace->site_count; i++) {
		free(trace->sites[i].file);
		free(trace->sites[i].text);
	}
	free(trace->arrays);
	free(trace->sites);
	free(trace->written.items);
	free(trace->runs.items);
	map_clear(&trace->written.by_hash, NULL);
	map_clear(&trace->runs.by_hash, NULL);
	map_clear(&trace->written.latest_by_shape, NULL);
	map_clear(&trace->runs.latest_by_shape, NULL);
	memset(trace, 0, sizeof(*trace));
}
