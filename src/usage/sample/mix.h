/* What kind of code a sample fell in.
 *
 * The sampled instruction alone misleads: an interrupt lands after whichever one was slow, mostly a
 * load. So a sample stands for the instructions that must run with it: the rest of its basic block,
 * and those on every path around its innermost loop. Nothing is decoded backwards. */
#pragma once

#include <stddef.h>

#include "platform/x86/classify.h"

/* How far from the sample mix_classify() can use code, each way. */
#define MIX_REACH_BYTES 4096

struct mix {
	uint16_t extensions;   /* bit N for enum x86_extension N */
	uint8_t float_width;   /* enum x86_width of the widest floating-point arithmetic */
	uint8_t integer_width; /* the same for integer SIMD */
	uint8_t move_width;    /* the same for moves, if they are a good part of the code */
	bool fused;
	bool spins; /* waits by pause or sched_yield */
	bool known; /* false if the code could not be read or decoded */
};

/* `at` is the sampled instruction's offset in `code`. */
struct mix mix_classify(const uint8_t *code, size_t size_bytes, size_t at);

/* Its `spins` alone, which is mostly much quicker. */
bool mix_spins(const uint8_t *code, size_t size_bytes, size_t at);

/* Offsets in `code`; both 0 for none. */
struct mix_loop {
	size_t start;
	size_t end;
};

/* The extent of the shortest way from the instruction at `at` back to it. `code` may have at most
 * twice MIX_REACH_BYTES. */
struct mix_loop mix_find_loop(const uint8_t *code, size_t size_bytes, size_t at);
