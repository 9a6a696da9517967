/* Machine code, an instruction at a time, through Zydis's encoder. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

#include "platform/x86/registers.h"

/* The low four bits of a conditional branch's opcode. */
enum x86_condition { X86_IF_ZERO = 4, X86_IF_NOT_ZERO = 5, X86_ALWAYS = 16 };

/* A zeroed one is empty. Release `bytes` with free(). */
struct assembler {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	bool failed; /* something could not be encoded, and was left out */
};

#define ASSEMBLE(out, mnemonic, ...)                                                          \
	assembler_add(out, ZYDIS_MNEMONIC_##mnemonic, (ZydisEncoderOperand[]){ __VA_ARGS__ }, \
		      sizeof((ZydisEncoderOperand[]){ __VA_ARGS__ }) /                        \
			      sizeof(ZydisEncoderOperand))

void assembler_add(struct assembler *out, ZydisMnemonic mnemonic,
		   const ZydisEncoderOperand *operands, size_t count);
void assembler_add_request(struct assembler *out, const ZydisEncoderRequest *request);
void assembler_add_bytes(struct assembler *out, const void *bytes, size_t size);

/* With a 32-bit distance, to `target` bytes from the start of the code. */
void assembler_add_branch(struct assembler *out, enum x86_condition condition, int64_t target);

/* Appends a copy of code that it already holds. */
void assembler_repeat(struct assembler *out, size_t offset, size_t size);

/* Pads with one-byte NOPs. */
void assembler_align(struct assembler *out, size_t alignment);

/* By a 32-bit move where that will do: Golden Cove takes longer over a shift count that a 64-bit
 * one wrote (github.com/andreas-abel/nanoBench/issues/33). */
void assembler_set_gpr(struct assembler *out, unsigned number, uint64_t value);

/* The register with this number in the encoding: 4 is spl, never ah. */
ZydisEncoderOperand assembler_register(ZydisRegisterClass class, unsigned number);
ZydisEncoderOperand assembler_gpr(enum x86_gpr number); /* all 64 bits of it */
ZydisEncoderOperand assembler_immediate(int64_t value);
ZydisEncoderOperand assembler_at(enum x86_gpr base, int64_t displacement, unsigned size_bytes);
