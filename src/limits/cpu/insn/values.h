/* What the registers and memory hold while a form is measured. */
#pragma once

#include "limits/cpu/insn/form.h"

#define VALUES_VECTOR_BYTES 64
#define VALUES_MEMORY_BYTES 4096

/* The last source of a form is `constant`; the other operands start as `working`. */
struct insn_values {
	uint64_t working;
	uint64_t constant;
	uint64_t hidden[RBX + 1];
	uint64_t vector_working; /* repeated to fill the register */
	uint64_t vector_constant;
};

/* What rsi points to in a loop. */
struct values_block {
	uint8_t memory[VALUES_MEMORY_BYTES];
	uint8_t working[VALUES_VECTOR_BYTES];
	uint8_t constant[VALUES_VECTOR_BYTES];
	uint32_t indexes_32[VALUES_VECTOR_BYTES / 4];
	uint64_t indexes_64[VALUES_VECTOR_BYTES / 8];
} __attribute__((aligned(VALUES_MEMORY_BYTES)));

/* `fast` picks the values on which an instruction that depends on them finishes soonest. */
struct insn_values values_choose(const struct insn_form *form, bool fast);
void values_fill(const struct insn_form *form, bool fast, struct values_block *block);
