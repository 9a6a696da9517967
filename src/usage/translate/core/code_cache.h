/* Where translated code lives. Changing it needs the runtime's lock. */
#pragma once

#include "usage/translate/core/anchors.h"
#include "usage/translate/core/request.h"
#include "usage/translate/core/transfer.h"

/* Code that seldom runs is kept out of the way of the rest. */
enum code_stream_id { STREAM_HOT, STREAM_COLD, STREAM_COUNT };

struct code_stream {
	struct space_range code;
	struct anchors anchors;
};

extern struct code_stream code_cache_streams[STREAM_COUNT];

/* Counts the flushes. */
extern uint32_t code_cache_generation;

/* Call it before the program is loaded, so that its libraries land within reach. False if memory is
 * short. */
bool code_cache_map(bool with_zone);

bool code_cache_overlaps(uint64_t start, uint64_t end);

/* Makes room for one chain, by a flush if need be. False if memory is short. */
bool code_cache_reserve(void);

/* False if the address is not in translated code. A thread that is not `outside` needs no lock. */
bool code_cache_anchor(uint64_t address, struct code_anchor *anchor);

/* Discards every translation, once all threads have come out. The caller must be outside. */
void code_cache_flush(void);

/* Discards those of some pages that no chain leaves or enters but by a branch. `first_link` was
 * links_count() before the first of them. Their space is free again only after a flush. */
void code_cache_discard(uint64_t start, uint64_t end, size_t first_link);

/* Loading needs an empty one, and a flush if it fails. */
void code_cache_transfer(struct transfer *transfer);
