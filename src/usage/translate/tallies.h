/* The sums of one object's sites over all processes. A compiler has hundreds of thousands, and a
 * build runs it again and again, so they are kept small and become pieces only at the end. */
#pragma once

#include "base/map.h"
#include "usage/counts/counts.h"
#include "usage/translate/session.h"

struct site_tally {
	uint64_t key; /* its offset, size and kind */
	uint64_t runs;
	uint64_t instructions;
	uint64_t load_bytes;
	uint64_t store_bytes;
	struct quantities *other_work; /* or NULL */
	uint64_t vector_instructions;
	int32_t branch_offset;
	uint8_t width;
	bool returns;
	bool jumps_indirectly;
	bool is_volatile;
};

/* Zeroed, but for `object`, is empty. */
struct site_tallies {
	struct symbol_object *object;
	struct site_tally *all;
	size_t count;
	size_t next;	    /* after the one that was last added to */
	struct map numbers; /* from a key to its place in `all`, plus one; see tallies_index() */
};

/* Before another process's sites are added. Until then none is looked for, since few come twice. */
void tallies_index(struct site_tallies *tallies);

/* The tally is valid until the next call. */
struct site_tally *tallies_add(struct site_tallies *tallies, const struct session_site *site,
			       uint64_t runs, const struct quantities *work);

/* Fills up to `count` zeroed pieces, in the order of their offsets, and returns how many. */
size_t tallies_deliver(const struct site_tallies *tallies, struct counts_piece *pieces);

void tallies_release(struct site_tallies *tallies);
