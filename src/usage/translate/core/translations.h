/* From the address of a block of the program's to its translations. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/space.h"
#include "usage/translate/core/transfer.h"
#include "usage/translate/core/variant.h"
#include "usage/translate/x86/lookup.h"

struct translation {
	uint32_t next; /* of those that start near it */
	uint32_t code; /* the offset in the code cache */
	uint32_t site : 21;
	uint32_t step_count : 7;
	uint32_t variant : 2;
	uint32_t may_start_function : 1;
	uint32_t paired : 1; /* its branch has a counter for the times that it is not taken */
	uint32_t low_pc : 5;
	uint32_t fits_route : 1;
	uint32_t is_route : 1; /* `code` is that of a route which starts with the block */
	uint32_t has_watched_pad : 1;
	uint32_t pad_epoch : LOOKUP_EPOCH_BITS; /* or 0 if it has had no pad */
};

static inline bool translation_may_get_route(const struct translation *translation)
{
	return translation->fits_route && !translation->is_route;
}

/* Forgets all of them. New ones are put in `space`. */
void translations_clear(struct space_range *space);

/* For those of one chain. False if memory is short. */
bool translations_make_room(void);

/* NULL if there is none. */
struct translation *translations_find(enum code_variant variant, uint64_t pc);
const struct translation *translations_find_any(uint64_t pc);

/* The one that there is, or else a zeroed one. */
struct translation *translations_enter(enum code_variant variant, uint64_t pc);

/* Forgets those in whole pages, and shows each to `forget` first. */
void translations_remove(uint64_t start, uint64_t end,
			 void (*forget)(const struct translation *translation, uint64_t pc));

/* All that is not in their space. */
void translations_transfer(struct transfer *transfer);
