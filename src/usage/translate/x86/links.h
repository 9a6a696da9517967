/* A link is a direct branch from one block to another. It leads to a stub, which asks the runtime,
 * until its target has been translated, and again after that translation is discarded. Changing
 * links needs the runtime's lock. */
#pragma once

#include "usage/translate/core/space.h"
#include "usage/translate/core/transfer.h"
#include "usage/translate/core/zone.h"

#define LINK_STUB_BYTES 20

enum link_kind {
	LINK_PLAIN,
	LINK_WATCHED, /* its target gets a route if the link is taken often */
	LINK_EXIT,    /* the same, out of the middle of a route: see x86/route_code.h */
	LINK_ALARM,   /* from a block to itself, which is taken once the block is hot */
};

struct link {
	uint8_t stub[LINK_STUB_BYTES];
	uint32_t branch : 30; /* the offset of its last four bytes in the code cache */
	uint32_t kind : 2;
	uint64_t pc; /* of its target: see zone_swap() */
};

extern struct space_range links_stubs;

static inline uint64_t links_target(const struct link *link)
{
	return zone_swap(link->pc);
}

/* Points the branch at `code`, or at a new stub if that is NULL. A link is far if it leaves the
 * region that it starts in. */
void links_add(uint8_t *rel32, uint64_t pc, const uint8_t *code, enum link_kind kind, bool is_far);

/* Since the last flush. */
size_t links_count(void);

/* The link whose stub holds the address, or NULL. It needs no lock. */
const struct link *links_find(uint64_t address);

void links_connect(const struct link *link, const uint8_t *code);
bool links_is_connected(const struct link *link);

/* Sends the links into a range back to their stubs. Only far ones are older than `first`. */
void links_cut(size_t first, uint64_t start, uint64_t end);

/* All that is not in their space. */
void links_transfer(struct transfer *transfer);
