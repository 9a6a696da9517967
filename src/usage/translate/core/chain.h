/* Reads the program's code: from one address on, through the conditional branches that it meets. */
#pragma once

#include "platform/x86/classify.h"
#include "usage/translate/core/regions.h"

#define CHAIN_MAX_STEPS 96
#define BLOCK_MAX_BYTES 255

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

struct code_chain {
	struct code_region *region;
	bool is_volatile;
	size_t count;
	struct chain_step steps[CHAIN_MAX_STEPS];
};

static inline uint64_t step_end(const struct chain_step *step)
{
	return step->pc + step->instruction.info.length;
}

/* Leaves the chain empty if the first instruction can't be translated, and then returns why, as
 * words that follow "it", or NULL if running it can only fault. */
const char *chain_read(struct code_chain *chain, uint64_t pc);

/* Reads up to `end`, whether or not blocks start on the way. */
void chain_read_range(struct code_chain *chain, uint64_t pc, uint64_t end);

/* The flags that the program may still need before each step of one block. */
void chain_find_live_flags(const struct code_chain *chain, struct chain_step *steps, size_t count);

/* Whether it is a gather or a scatter. */
bool chain_is_indexed(const struct x86_instruction *instruction);

/* The number of a general register of any size; -1 for other registers. */
int register_number(ZydisRegister reg);
