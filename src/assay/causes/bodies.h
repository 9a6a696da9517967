/* The loops that core_timing.h times, made from a trace's instructions with other registers. */
#pragma once

#include "assay/causes/study.h"
#include "platform/x86/assembler.h"

/* In the data that rsi points to. */
#define BODIES_CONSTANT_OFFSET 0
#define BODIES_STORE_OFFSET 2112
#define BODIES_ZERO_OFFSET 7168
#define BODIES_LOADED_BYTES 2048 /* that accesses range over, from either of the first two */

#define BODIES_VECTOR_RESULTS 14 /* registers; the next two are the sources */

/* How far the choice of registers has got. Zeroed is the start. */
struct bodies_turn {
	unsigned gpr, vector, mask, source, update;
};

/* The number of a register of that kind, which has not been written for a while. */
unsigned bodies_next_result(struct bodies_turn *turn, enum x86_place place);

void bodies_fill_data(const void *unused, void *data);

/* The registers as the bodies below expect them, with vectors filled to `width`. */
void bodies_set_up(struct assembler *out, enum cpu_width width, bool uses_avx);

/* `uses` of the instruction, each waiting for the last or none for any. False if it can't be. */
bool bodies_add_chain(struct assembler *out, const struct study_instruction *instruction,
		      unsigned uses);
bool bodies_add_independent(struct assembler *out, const struct study_instruction *instruction,
			    unsigned uses);

/* One that waits for nothing, and finds its data in L1. False if it can't have other operands. */
bool bodies_add_apart(struct assembler *out, const struct study_instruction *instruction,
		      uint64_t address, struct bodies_turn *turn);

/* For such an instruction: its accesses, a branch that is not taken, or else a NOP. */
void bodies_add_stand_in(struct assembler *out, const struct study_instruction *instruction,
			 bool loads, bool stores, uint64_t address, struct bodies_turn *turn);

/* The steps in a straight line: no result is used, every access hits L1, and no branch is taken.
 * Divisions and locks are left out. Returns how many are issued: each instruction, and each part of
 * a string. */
unsigned bodies_add_steps(struct assembler *out, const struct study *study, size_t start,
			  size_t end);
