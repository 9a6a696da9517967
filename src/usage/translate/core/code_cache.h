/* Where translated code lives, and how the program's addresses lead to it and back.
 * Changing it needs the runtime's lock. A thread that is not `outside` may read anchors without. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "usage/translate/core/request.h"
#include "usage/translate/core/variant.h"

enum code_anchor_flag {
	ANCHOR_LINEAR = 1 << 0, /* `pc` and `done_bytes` advance as the translated code does */
	ANCHOR_R11_SPILLED = 1 << 1,
	ANCHOR_PC_IN_R11 = 1 << 2,
	ANCHOR_FLAGS_SPILLED = 1 << 3,
	ANCHOR_AHEAD_BY_ELEMENTS = 1 << 4, /* `extra_site` is, by the thread's counted_elements */
	ANCHOR_AHEAD_BY_RCX = 1 << 5,
	ANCHOR_BEHIND_BY_ONE = 1 << 6,
	ANCHOR_LINK_STUB = 1 << 7,

	/* The instruction is the program's own, or does the work of one of its branches. Without
	 * this flag, the translator has added it. */
	ANCHOR_OWN = 1 << 8,
};

enum { SPILLED_RAX_IN_R11 = 16, SPILLED_NOTHING };

/* How to get the program's state from the machine's, from `host` up to the next anchor. */
struct code_anchor {
	uint64_t pc;
	uint32_t host;
	uint32_t site; /* of the block under way */
	uint32_t extra_site;
	int8_t ahead;	    /* runs of that block which are counted but not finished */
	uint8_t done_bytes; /* of the block, before `pc` */
	uint16_t flags : 11;
	uint16_t spilled : 5; /* a register, besides r11, that is in its slot */
};

/* Code that seldom runs is kept out of the way of the rest. */
enum code_stream_id { STREAM_HOT, STREAM_COLD, STREAM_COUNT };

struct code_stream {
	uint8_t *start;
	uint8_t *next;
	struct code_anchor *anchors;
	size_t anchor_count;
	bool last_anchor_is_fixed;
};

struct code_translation {
	uint8_t *code; /* NULL if there is none */
	uint8_t step_count;
	bool heads_chain;
	bool paired; /* its branch has a counter for the times that it is not taken */
	bool has_pad;
};

extern struct code_stream code_cache_streams[STREAM_COUNT];

/* Counts the flushes. */
extern uint32_t code_cache_generation;

/* Call it before the program is loaded, so that its libraries land within reach. False if memory is
 * short. */
bool code_cache_map(void);

bool code_cache_overlaps(uint64_t start, uint64_t end);

/* Makes room for one chain, by a flush if need be. False if memory is short. */
bool code_cache_reserve(enum code_variant variant);

struct code_translation code_cache_find(enum code_variant variant, uint64_t pc);

/* In whichever variant has it. */
struct code_translation code_cache_find_any(uint64_t pc);

void code_cache_enter(enum code_variant variant, uint64_t pc, struct code_translation translation);

/* A copy of the value that translated code can address relative to itself. */
const uint64_t *code_cache_literal(uint64_t value);

/* False if the address is not in translated code. */
bool code_cache_anchor(uint64_t address, struct code_anchor *anchor);

/* Discards every translation, once all threads have come out. The caller must be outside. */
void code_cache_flush(void);
