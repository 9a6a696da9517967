/* One instruction of the program's, at its place. Needs the runtime's lock. */
#pragma once

#include "usage/translate/x86/shape.h"

/* One more than the longest instruction has, so that all are copied in one move. */
#define STEP_BYTES 16

struct chain_step {
	uint64_t pc;
	uint64_t target; /* of a direct branch */
	const struct shape *shape;
	uint8_t bytes[STEP_BYTES];
	uint8_t flow;
	uint8_t length;
	bool leads;	     /* a block starts here */
	uint16_t live_flags; /* before it: see chain_find_live_flags() */
};

static inline uint64_t step_end(const struct chain_step *step)
{
	return step->pc + step->length;
}

/* False if the `size_bytes` at `pc`, at most STEP_BYTES, begin with no known instruction. */
bool step_decode(struct chain_step *step, uint64_t pc, size_t size_bytes);

/* All its operands, which takes far longer. Valid until the call for another step. */
const struct x86_instruction *step_instruction(const struct chain_step *step);

/* Why it can't be translated, as words that follow "it": for a step whose shape has an obstacle,
 * for one that could not be decoded, and for an address that holds no code. The last may be NULL.
 */
const char *step_describe_obstacle(const struct chain_step *step);
const char *step_describe_undecodable(const struct chain_step *step);
const char *step_describe_missing(uint64_t pc);

static inline bool step_is_call(const struct chain_step *step)
{
	return step->flow == FLOW_CALL || step->flow == FLOW_INDIRECT_CALL;
}

/* Of a conditional branch. Flipping the lowest bit gives the opposite one. */
static inline int step_condition(const struct chain_step *step)
{
	return step->shape->opcode & 0xf;
}

/* Compilers fill the gaps between functions with these. */
static inline bool step_is_filler(const struct chain_step *step)
{
	return step->shape->mnemonic == ZYDIS_MNEMONIC_NOP;
}

/* Whether it is a gather or a scatter. It needs no lock. */
bool step_is_indexed(const struct x86_instruction *instruction);
