/* Runs generated loops, in a child process so that a fault costs only the loop that raised it. */
#pragma once

#include "platform/timing/code_timing.h"

#define VISIT_SAMPLES 3
#define VISIT_BATCH 1024

struct visit {
	size_t loop;				     /* its place in the plan */
	uint64_t repeats;			     /* 0 to have it found */
	struct timing_sample samples[VISIT_SAMPLES]; /* each for one use */
};

/* Shared with the child. */
struct visit_batch {
	struct core_clock clock;
	size_t cpu_turn;
	struct visit visits[VISIT_BATCH];
	size_t count;
	size_t done;
};

struct visitor {
	const struct code_timing_plan *plan;
	struct visit_batch *batch;
	uint8_t *code;
	double most_load_cycles; /* on a quiet core */
};

int visitor_open(struct visitor *visitor, const struct code_timing_plan *plan, struct error *err);
void visitor_close(struct visitor *visitor);

/* Makes the batch's visits. If `done` stays under `count`, that visit's loop ended the child, with
 * `*signal`. */
int visitor_run(struct visitor *visitor, int *signal, struct error *err);
