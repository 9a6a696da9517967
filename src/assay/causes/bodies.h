/* The loops that core_timing.h times, made from a trace's instructions with other registers. */
#pragma once

#include "assay/causes/study.h"
#include "platform/x86/assembler.h"

/* In the data that rsi points to. */
#define BODIES_CONSTANT_OFFSET 0
#define BODIES_STORE_OFFSET 2112
#define BODIES_ZERO_OFFSET 7168

void bodies_fill_data(const void *unused, void *data);

/* The registers as the bodies below expect them, with vectors filled to `width`. */
void bodies_set_up(struct assembler *out, enum cpu_width width, bool uses_avx);

/* `uses` of the instruction, each waiting for the last or none for any. False if it can't be. */
bool bodies_add_chain(struct assembler *out, const struct study_instruction *instruction,
		      unsigned uses);
bool bodies_add_independent(struct assembler *out, const struct study_instruction *instruction,
			    unsigned uses);

/* The steps in a straight line: no result is used, every access hits L1, and no branch is taken.
 * Divisions and locks are left out. Returns how many are issued: each instruction, and each part of
 * a string. */
unsigned bodies_add_steps(struct assembler *out, const struct study *study, size_t start,
			  size_t end);
