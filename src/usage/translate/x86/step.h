/* One instruction of the program's, and what the translator has to know of it. */
#pragma once

#include "platform/x86/classify.h"

#define STEP_MAX_BYTES ZYDIS_MAX_INSTRUCTION_LENGTH

#define FLAG_CARRY ZYDIS_CPUFLAG_CF
#define FLAGS_ARITHMETIC                                                             \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
	 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

enum chain_flow {
	FLOW_ON,
	FLOW_CONDITIONAL,
	FLOW_ON_RCX, /* loop and jrcxz, which have only a short form */

	/* These end a chain. */
	FLOW_TRAP,
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_TRANSACTION,
	FLOW_SYSCALL,
	FLOW_MARKER,
};

struct chain_step {
	uint64_t pc;
	uint64_t target; /* of a direct branch */
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct x86_instruction instruction;
	struct x86_class class;
	enum chain_flow flow;
	bool leads;		 /* a block starts here */
	uint16_t used_registers; /* a bit for each general register, in addresses too */
	uint16_t written_registers;
	uint16_t read_flags;
	uint16_t overwritten_flags; /* for certain */
	uint16_t live_flags;	    /* before it: see chain_find_live_flags() */
};

static inline uint64_t step_end(const struct chain_step *step)
{
	return step->pc + step->instruction.info.length;
}

/* Its place, flow and flags. False if the first `size_bytes` at `pc` hold no known instruction. */
bool step_decode(struct chain_step *step, uint64_t pc, size_t size_bytes);

/* The rest of a decoded step. Returns NULL, or why it can't be translated: words that follow "it".
 */
const char *step_examine(struct chain_step *step);

/* The same words for a step that could not be decoded, and for an address that holds no code. */
const char *step_describe_undecodable(const struct chain_step *step);
const char *step_describe_missing(uint64_t pc);

/* Whether it stores anywhere but on the stack. */
bool step_may_store_into_code(const struct chain_step *step);

/* Whether it is a gather or a scatter. */
bool step_is_indexed(const struct x86_instruction *instruction);

/* The number of a general register of any size; -1 for other registers. */
int register_number(ZydisRegister reg);
