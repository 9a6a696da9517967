/* From wherever a signal caught a thread to the program's state between two of its instructions. */
#pragma once

#include "usage/translate/core/thread.h"

struct cpu_state {
	uint64_t registers[GPR_COUNT];
	uint64_t flags;
	uint64_t pc;
	const uint8_t *vectors; /* as xsave stores them */
};

/* For a look at a thread that will go on where it is. */
void recover_registers(const struct runtime_thread *thread, struct cpu_state *state);

/* Also takes back what was counted in advance. Returns the start of the block that was cut short,
 * whose instructions up to the new `pc` are still to be counted. */
uint64_t recover_state(struct runtime_thread *thread, struct cpu_state *state);
