/* Times a trace's instructions apart from their data: each as a chain for its latency, and runs of
 * them without any chain for the rate at which the core can issue them. */
#pragma once

#include "assay/causes/study.h"

/* The forms of instruction that have been timed. Zeroed is empty. */
struct core_timing {
	struct map forms;
};

/* Fills the machine's loads, forwards and the like. */
int core_timing_of_machine(struct machine *machine, struct error *err);

/* Fills the instructions' latencies and the segments' `issue_cycles`. */
int core_timing_of_study(struct core_timing *timing, struct study *study, struct error *err);
void core_timing_release(struct core_timing *timing);
