/* Decides from a run's samples when a thread is worth tracing, and has it traced. */
#pragma once

#include "usage/translate/trace/format.h"

/* A thread between two of the program's instructions. */
struct trace_thread {
	const uint64_t *registers;
	uint64_t flags;
	uint64_t pc;
	uint64_t fs_base;
	const void *vectors; /* as xsave stores them */
	const void *identity;
};

/* Call it on the thread itself for each sample, with signals blocked and no lock held. It changes
 * nothing that the program can see, and may overwrite the vector registers. Returns the nanoseconds
 * for which it paused the thread: usually 0. They are not in the thread's own CPU time. */
uint64_t trace_offer(struct trace_store *store, const struct trace_thread *thread);
