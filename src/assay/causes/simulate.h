/* An out-of-order core, reduced to what each step waits for: its turn to be issued, room in the
 * window, its code, its operands, the divider, its line, and the branch before it if that was
 * mispredicted. Many settings are simulated side by side, in the lanes of the host's vectors. */
#pragma once

#include "assay/causes/study.h"

#define SIMULATE_LANES VARIANT_COUNT

enum simulate_effect {
	SIMULATE_ISSUE = 1 << 0,
	SIMULATE_CHAINS = 1 << 1,
	SIMULATE_DIVIDER = 1 << 2,
	SIMULATE_ATOMICS = 1 << 3,
	SIMULATE_BRANCHES = 1 << 4,
	SIMULATE_CHAINED_MISSES = 1 << 5, /* these three follow enum study_miss */
	SIMULATE_STREAMED_MISSES = 1 << 6,
	SIMULATE_SCATTERED_MISSES = 1 << 7,
	SIMULATE_MEMORY = 1 << 8, /* without it every access hits */

	/* A change to the code takes these away. */
	SIMULATE_SHORT_BRANCHES = 1 << 9,
	SIMULATE_CLASHES = 1 << 10,
	SIMULATE_PAGE_WALKS = 1 << 11,
	SIMULATE_WRITE_ALLOCATION = 1 << 12,
	SIMULATE_ONE_ACCUMULATOR = 1 << 13,
	SIMULATE_LOOP_ORDER = 1 << 14, /* its restarted sums and scattered misses; see gains.c */
	SIMULATE_FIXED_DIVISORS = 1 << 15,

	SIMULATE_FETCHING = 1 << 16, /* of code; it goes with SIMULATE_ISSUE too */

	SIMULATE_CORE = SIMULATE_ISSUE | SIMULATE_CHAINS | SIMULATE_DIVIDER | SIMULATE_ATOMICS,
};

struct simulate_setting {
	unsigned without; /* effects */
	double issue_cycles;
	double latency_scale; /* of instructions */
	double stall_scale;   /* of misses; mispredictions follow it less, and clashes more */
};

/* Gives the cycles that the steps take under each setting. With a `charge`, each instruction's
 * `cycles` grow by that many times what its steps add to them. */
void simulate(struct study *study, size_t start, size_t end,
	      const struct simulate_setting settings[SIMULATE_LANES], double charge,
	      double cycles[SIMULATE_LANES]);
