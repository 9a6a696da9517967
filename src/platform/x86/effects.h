/* What an x86-64 instruction reads and writes, and whether it only computes.
 * It allocates nothing and calls only Zydis, because it also runs inside the translator. */
#pragma once

#include "platform/x86/classify.h"
#include "platform/x86/registers.h"

/* Where a value can be kept. The general registers come first, by their own numbers. */
enum x86_place {
	X86_PLACE_VECTORS = GPR_COUNT,
	X86_PLACE_MASKS = X86_PLACE_VECTORS + 32,
	X86_PLACE_CARRY = X86_PLACE_MASKS + 8,
	X86_PLACE_FLAGS, /* the other arithmetic ones */
	X86_PLACE_X87,	 /* its whole stack, and MMX */
	X86_PLACE_COUNT,
	X86_PLACE_NONE = X86_PLACE_COUNT,
};

#define X86_PLACE(place) (UINT64_C(1) << (place))
#define X86_GPR_PLACES (X86_PLACE(GPR_COUNT) - 1)
#define X86_VECTOR_PLACES (X86_PLACE(X86_PLACE_MASKS) - X86_PLACE(X86_PLACE_VECTORS))
#define X86_FLAG_PLACES (X86_PLACE(X86_PLACE_CARRY) | X86_PLACE(X86_PLACE_FLAGS))

struct x86_effects {
	uint64_t reads; /* also what it writes only in part, or on a condition */
	uint64_t writes;
	uint64_t addresses;		   /* what the address of `memory` is made of */
	const ZydisDecodedOperand *memory; /* the one that it names, or NULL; never lea's */
	bool loads;
	bool stores;
};

struct x86_effects x86_effects_of(const struct x86_instruction *instruction);
enum x86_place x86_place_of(ZydisRegister reg);

/* Whether it is of a category that does arithmetic, logic or moves. This is an allow-list, because
 * Zydis's "privileged" mark is missing from vmcall, syscall, cli, insb and others. */
bool x86_computes(const struct x86_instruction *instruction);
