/* The addresses just below the code cache, where the program and its libraries are put one after
 * the other. The zone lies at a random place, but what is in it lies alike in each run of a
 * program. So code that refers to it only relative to itself is right in the next run too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ZONE_BYTES (256UL << 20)

/* So that an address has the same entry in the lookup tables in each run. */
#define ZONE_ALIGNMENT (64UL << 10)

/* Zeroed if there is none. */
struct zone {
	uint64_t start;
	uint64_t size_bytes;
	uint64_t free_bytes; /* from its start */
};

extern struct zone zone;

/* The address at which to map so much, or 0. Needs the runtime's lock. */
static inline uint64_t zone_take(size_t size_bytes, size_t alignment)
{
	if (!size_bytes || size_bytes > zone.free_bytes || alignment > ZONE_ALIGNMENT)
		return 0;
	zone.free_bytes = (zone.free_bytes - size_bytes) & -alignment;
	return zone.start + zone.free_bytes;
}

static inline bool zone_holds(uint64_t address)
{
	return address - zone.start < zone.size_bytes;
}

/* Turns an address into the form in which it is stored, and back: it exchanges the zone with some
 * addresses that can't exist. */
static inline uint64_t zone_swap(uint64_t address)
{
	const uint64_t stored_start = 1ULL << 62;

	if (zone_holds(address))
		return address - zone.start + stored_start;
	return address - stored_start < zone.size_bytes ? address - stored_start + zone.start :
							  address;
}
