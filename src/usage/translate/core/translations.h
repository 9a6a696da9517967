/* From the address of a block of the program's to its translations. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/space.h"
#include "usage/translate/core/transfer.h"
#include "usage/translate/core/variant.h"

struct translation {
	uint32_t next; /* of those that start near it */
	uint32_t code; /* the offset in the code cache */
	uint32_t site;
	uint8_t low_pc;
	uint8_t step_count;
	uint8_t pad_epoch; /* see lookup_epoch() */
	uint8_t variant : 2;
	bool may_start_function : 1;
	bool paired : 1; /* its branch has a counter for the times that it is not taken */
};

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
