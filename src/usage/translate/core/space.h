/* A range of addresses that is filled from its start, and takes memory only as it fills. So it
 * costs little under strict overcommit, and nothing in it ever moves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What may be written after one space_make_room(): far more than the longest chain takes. */
#define SPACE_ROOM_BYTES (1UL << 20)

struct space_range {
	uint8_t *start;
	uint8_t *next;
	uint8_t *populated;
	uint8_t *committed;
	uint8_t *end;
	int protection;
};

/* Addresses for spaces, with no memory behind them; or NULL. */
uint8_t *space_reserve_addresses(size_t size_bytes);

/* An empty one, in a part of those. */
struct space_range space_within(uint8_t *start, size_t size_bytes, int protection);

bool space_grow(struct space_range *space);

/* False if it is full, or memory is short. */
static inline bool space_make_room(struct space_range *space)
{
	return space->next < space->populated || space_grow(space);
}

static inline void *space_take(struct space_range *space, size_t size_bytes)
{
	space->next += size_bytes;
	return space->next - size_bytes;
}
