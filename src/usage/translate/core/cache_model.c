#include "usage/translate/core/cache_model.h"

/* An entry is the line's number above these bits. */
enum { ENTRY_DIRTY = 1, ENTRY_VALID = 2, ENTRY_AGED = 4, ENTRY_SHIFT = 3 };

size_t cache_plan(struct cache_model *cache, const struct session_cache_shape *shape,
		  uint32_t sample_rate)
{
	uint64_t lines = shape->size_bytes / CACHE_LINE_BYTES / sample_rate ?: 1;

	cache->sets = lines / shape->ways ?: 1;
	cache->ways = lines / cache->sets;
	cache->rate_shift = __builtin_ctz(sample_rate);
	return (size_t)cache->sets * cache->ways * sizeof(*cache->lines);
}

/* The index is not hashed: that would overfill some sets of a cache that holds all the data. */
static uint64_t *set_of(const struct cache_model *cache, uint64_t line)
{
	uint64_t group = line >> cache->rate_shift;
	uint32_t sets = cache->sets;

	return cache->lines + (sets & (sets - 1) ? group % sets : group & (sets - 1)) * cache->ways;
}

unsigned cache_touch(const struct cache_model *cache, uint64_t line, bool store)
{
	uint64_t *set = set_of(cache, line);
	uint64_t clean = line << ENTRY_SHIFT | ENTRY_VALID;
	uint64_t moved = clean | store;

	for (uint32_t way = 0; way < cache->ways; way++) {
		uint64_t found = set[way];

		set[way] = moved;
		if ((found & ~(uint64_t)(ENTRY_DIRTY | ENTRY_AGED)) == clean) {
			set[0] = (found & ~(uint64_t)ENTRY_AGED) | store;
			return (store && !(found & ENTRY_DIRTY) ? CACHE_DIRTIED : 0) |
			       (found & ENTRY_AGED ? CACHE_GUESSED : 0);
		}
		moved = found;
	}
	return CACHE_FILLED | (store ? CACHE_DIRTIED : 0) |
	       (!moved || moved & ENTRY_AGED ? CACHE_GUESSED : 0);
}

void cache_age(const struct cache_model *cache)
{
	for (size_t i = 0; cache->lines && i < (size_t)cache->sets * cache->ways; i++)
		if (cache->lines[i])
			cache->lines[i] |= ENTRY_AGED;
}

void cache_evict(const struct cache_model *cache, uint64_t line)
{
	uint64_t *set = set_of(cache, line);
	uint32_t kept = 0;

	for (uint32_t way = 0; way < cache->ways; way++)
		if (set[way] >> ENTRY_SHIFT != line)
			set[kept++] = set[way];
	if (kept < cache->ways)
		set[kept] = 0;
}
