/* The session's list of snapshots: see core/snapshot.h. They lie in one sparse memory file, each in
 * a part of its own. */
#pragma once

#include <stdbool.h>

#include "usage/translate/shared_memory.h"

#define SNAPSHOT_SLOTS 128
#define SNAPSHOT_PART_BYTES (1UL << 30)
#define SNAPSHOT_START_COUNTERS 4096

/* A ready one's state also counts the images that map it. */
enum snapshot_state { SNAPSHOT_FREE, SNAPSHOT_BUSY, SNAPSHOT_READY };

struct snapshot_slot {
	uint64_t key; /* a hash of the program's file, which only guides the search */
	uint64_t size_bytes;
	uint32_t state;
	uint32_t site_count;
};

struct snapshot_shelf {
	bool is_open;
	struct shared_memory file;
	uint8_t starts[SNAPSHOT_START_COUNTERS]; /* of programs, by their key, up to two */
	struct snapshot_slot slots[SNAPSHOT_SLOTS];
};

/* The ready one with the most code for that key, or NULL. */
static inline struct snapshot_slot *snapshot_best(struct snapshot_shelf *shelf, uint64_t key)
{
	struct snapshot_slot *best = NULL;

	for (struct snapshot_slot *slot = shelf->slots; slot < shelf->slots + SNAPSHOT_SLOTS;
	     slot++)
		if (slot->key == key && slot->state >= SNAPSHOT_READY &&
		    (!best || slot->site_count > best->site_count))
			best = slot;
	return best;
}
