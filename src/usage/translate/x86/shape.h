/* What the translator has to know of an instruction follows from its bytes before any displacement
 * or immediate: its shape. Programs use few shapes, so each is decoded once and then looked up,
 * which is many times faster. Needs the runtime's lock. */
#pragma once

#include "platform/x86/classify.h"

#define FLAG_CARRY ZYDIS_CPUFLAG_CF
#define FLAGS_ARITHMETIC                                                             \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
	 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

enum shape_flow {
	FLOW_ON,
	FLOW_CONDITIONAL,
	FLOW_ON_RCX, /* loop and jrcxz, which have only a short form */
	FLOW_CALL,
	FLOW_INDIRECT_CALL,

	/* These end a chain. */
	FLOW_TRAP,
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRANSACTION,
	FLOW_SYSCALL,
	FLOW_MARKER,
};

struct shape {
	struct x86_class class;
	uint16_t mnemonic;
	uint16_t used_registers; /* a bit for each general register, in addresses too */
	uint16_t written_registers;
	uint16_t read_flags;
	uint16_t overwritten_flags; /* for certain */
	uint8_t length;
	uint8_t flow;
	uint8_t opcode;
	uint8_t immediate_bytes;
	bool is_relative; /* its immediate is the distance to a branch's target */
	bool needs_r11;	  /* it does more with r11 than overwrite all of it */
	bool stores_beyond_stack;
	bool has_obstacle;

	/* If it addresses memory relative to itself: where its ModRM byte lies, and the byte of a
	 * REX or VEX prefix with the bits that would extend a base and an index, or else `length`.
	 */
	uint8_t relative_modrm;
	uint8_t extensions;
	bool extensions_are_inverted;
} __attribute__((aligned(64)));

/* Ensures that the shapes of one chain stay valid, perhaps by forgetting all earlier ones. */
void shapes_make_room(void);

/* NULL if the first `size_bytes` hold no known instruction. 15 bytes must be readable. */
const struct shape *shapes_find(const uint8_t *bytes, size_t size_bytes);

/* NULL, or why it can't be translated: words that follow "it". */
const char *shape_obstacle(const struct x86_instruction *instruction);

/* The number of a general register of any size; -1 for other registers. */
int register_number(ZydisRegister reg);
