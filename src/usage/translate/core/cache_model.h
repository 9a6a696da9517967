/* Write-back, write-allocate LRU caches, shrunk to the lines that are sampled.
 *
 * A write-back is charged when a line becomes dirty, not when it leaves. The totals are the same,
 * and the charge falls on the code that stored. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "usage/translate/session.h"

struct cache_model {
	uint64_t *lines; /* set by set, the most recent first; zeroed is empty */
	uint32_t sets;
	uint32_t ways;
	uint32_t rate_shift;
};

enum cache_model_event {
	CACHE_FILLED = 1,  /* the line had to come from the next level */
	CACHE_DIRTIED = 2, /* it will have to go back there */

	/* The outcome may depend on accesses before the last cache_age(). Under LRU no other does.
	 */
	CACHE_GUESSED = 4,
};

/* Sets all but `lines`, and returns the bytes that those need. */
size_t cache_plan(struct cache_model *cache, const struct session_cache_shape *shape,
		  uint32_t sample_rate);

/* Makes the line the most recent of its set. Returns cache events. */
unsigned cache_touch(const struct cache_model *cache, uint64_t line, bool store);

/* For a model that has missed some accesses. Its lines stay, as the best guess. */
void cache_age(const struct cache_model *cache);

void cache_evict(const struct cache_model *cache, uint64_t line);
