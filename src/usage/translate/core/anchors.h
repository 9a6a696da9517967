/* From an address in translated code back to the program's state there. Adding anchors needs the
 * runtime's lock. A thread that is not `outside` may read them without. */
#pragma once

#include "usage/translate/core/space.h"

enum code_anchor_flag {
	/* The instruction is the program's own, or does the work of one of its branches. Without
	 * this flag, the translator has added it. */
	ANCHOR_OWN = 1 << 0,
	ANCHOR_R11_SPILLED = 1 << 1,
	ANCHOR_PC_IN_R11 = 1 << 2,
	ANCHOR_FLAGS_SPILLED = 1 << 3,
	ANCHOR_AHEAD_BY_ELEMENTS = 1 << 4, /* `extra_site` is, by the thread's counted_elements */
	ANCHOR_AHEAD_BY_RCX = 1 << 5,
	ANCHOR_BEHIND_BY_ONE = 1 << 6,
	ANCHOR_FLAGS_IN_AX = 1 << 7,
};

enum { SPILLED_RAX_IN_R11 = 16, SPILLED_RCX_IN_R11, SPILLED_NOTHING };

/* How to get the program's state from the machine's, before one instruction. */
struct code_anchor {
	uint64_t pc;
	uint32_t site; /* of the block under way */
	uint32_t extra_site;
	int8_t ahead;	    /* runs of that block which are counted but not finished */
	uint8_t done_bytes; /* of the block, before `pc` */
	uint8_t flags;
	uint8_t spilled; /* a register, besides r11, that is in its slot */
};

/* The anchors of one stream of code. */
struct anchors {
	struct space_range marks;
	struct space_range *places; /* for what many marks have in common */
	const struct anchors_place *last_place;
	uint32_t last_state;
};

/* For the instruction at this offset in the code cache, which lies behind all earlier ones. `flags`
 * are added to the anchor's. */
void anchors_add(struct anchors *anchors, uint32_t offset, const struct code_anchor *anchor,
		 uint8_t flags);

/* False if there are none. */
bool anchors_find(const struct anchors *anchors, uint32_t offset, struct code_anchor *anchor);

void anchors_clear(struct anchors *anchors);
