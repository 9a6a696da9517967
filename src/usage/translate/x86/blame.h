/* Whose time a sample is: the program's, the kernel's or the translator's.
 *
 * A processor takes an interrupt once the instruction that held it up has finished. So a sample
 * belongs to the instruction before the one that it shows. After a mispredicted branch nothing is
 * under way, and the first instruction to finish takes the blame: often one that was added. */
#pragma once

#include "usage/translate/sample_ring.h"
#include "usage/translate/x86/recover.h"

struct blame {
	enum sample_place place;
	struct cpu_state state; /* the program's */
	uint32_t site;		/* of the block under way, or 0 */
};

/* From the state in the frame of a timer's signal. It changes nothing. */
struct blame blame_find(const struct runtime_thread *thread, const struct cpu_state *host);

/* For a thread whose saved registers are those with which the program made a system call. */
struct blame blame_system_call(const struct runtime_thread *thread, enum sample_place place);

/* Whether a signal of the program's came during a shielded call. */
bool blame_is_in_call(const struct cpu_state *host);
