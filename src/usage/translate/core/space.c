#include "usage/translate/core/space.h"

#include "usage/translate/kernel.h"

#define COMMITTED_STEP_BYTES (1UL << 20)
#define POPULATED_STEP_BYTES (32UL << 10)

static uint8_t *aligned_up(uint8_t *address, size_t alignment)
{
	return address + -(uintptr_t)address % alignment;
}

/* Huge pages would make a short program pay for clearing megabytes. In a guest that hands free ones
 * back to its host, they cost long programs too. */
uint8_t *space_reserve_addresses(size_t size_bytes)
{
	long start = kernel(SYS_mmap, 0, size_bytes, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (kernel_failed(start))
		return NULL;
	kernel(SYS_madvise, start, size_bytes, MADV_NOHUGEPAGE);
	return (uint8_t *)start;
}

struct space_range space_within(uint8_t *start, size_t size_bytes, int protection)
{
	return (struct space_range){ start, start, start, start, start + size_bytes, protection };
}

bool space_grow(struct space_range *space)
{
	uint8_t *populated = aligned_up(space->next + 1, POPULATED_STEP_BYTES);
	uint8_t *committed = aligned_up(populated + SPACE_ROOM_BYTES, COMMITTED_STEP_BYTES);

	if (committed > space->end)
		return false;
	if (committed > space->committed &&
	    kernel(SYS_mprotect, space->committed, committed - space->committed,
		   space->protection) < 0)
		return false;
	space->committed = committed;
	kernel_populate(space->populated, populated - space->populated);
	space->populated = populated;
	return true;
}
