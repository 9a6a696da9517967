/* Threads that write a replay's shared lines, as the program's other threads did. */
#pragma once

#include <pthread.h>

#include "assay/causes/stage.h"

#define RIVALS_MOST 15

/* How the modelled steps use a line that others change. */
struct rivals_use {
	uint64_t bytes; /* a bit for each */
	uint64_t count;
	bool is_locked;
	const struct study_instruction *instruction; /* a store to it, or else a load */
};

struct rivals_use rivals_use_of(const struct study *study, const struct trace_shared_line *line);

struct rivals {
	struct rival {
		pthread_t thread;
		const struct rivals *all;
		volatile uint8_t *byte;
		bool is_locked;
		uint64_t rest_cycles; /* between two writes */
		uint64_t writes;
	} __attribute__((aligned(2 * TRACE_LINE_BYTES))) each[RIVALS_MOST];
	size_t count;
	bool is_writing;
};

/* They run until the process ends, each on a CPU of its own. `cycles` is what the modelled steps
 * take alone. False if there is no CPU for any. */
bool rivals_start(struct rivals *rivals, const struct stage *stage, double cycles);

/* Turning them on waits a little for all to be at work, and is false if they aren't. */
bool rivals_set_writing(struct rivals *rivals, bool is_writing);

/* Whether each is on its CPU at this moment. */
bool rivals_are_running(const struct rivals *rivals);
