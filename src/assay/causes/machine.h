/* What the simulation needs to know of the CPU at hand. It is timed on the spot, in a few
 * milliseconds, and comes from no table. All times are in core cycles. */
#pragma once

#include "base/error.h"
#include "platform/host/cpu_model.h"
#include "platform/host/topology.h"
#include "platform/timing/core_clock.h"

enum machine_level { MACHINE_L2, MACHINE_L3, MACHINE_DRAM, MACHINE_LEVELS };

#define MACHINE_FORWARDS 4		  /* as enum study_forward */
#define MACHINE_SURE_L3_BYTES (32U << 20) /* the most that a guest can count on in any L3 */

struct machine_memory {
	double latency;	      /* more than a hit in L1 */
	double scattered_gap; /* between independent misses */
	double strided_gap;   /* the same a page apart, which some prefetchers follow */
	double stream_gap;    /* between the lines of a stream */
};

struct machine {
	struct cpu_list cpus; /* the allowed ones of one kind, the present one first */
	struct cpu_model model;
	struct topology_cache l1, l2;
	uint64_t l3_bytes;
	struct core_clock clock;
	double hertz;

	/* From core_timing.h. */
	double load_cycles;
	double vector_load_cycles;
	double crossing_cycles; /* between general and vector registers */
	double forward_cycles[MACHINE_FORWARDS];
	double taken_branch_cycles;
	double locked_cycles;
	double fetch_cycles; /* more for a line of code from L2 than for one in L1 */

	double misprediction_cycles;
	unsigned predictor_entries; /* in each table of the model's, to learn what the real one does
				     */
	unsigned window;	    /* instructions in flight */

	struct machine_memory memory[MACHINE_LEVELS];
	double page_walk_cycles;
	double huge_page_walk_cycles; /* what is left of that; much, if the host's pages are small
				       */
	double non_temporal_ratio; /* of the time of a copy from DRAM, to that with plain stores */

	uint8_t *sweep; /* read to empty L2 */
	size_t sweep_bytes;
};

/* Confines the calling thread to CPUs of the same kind as `cpu`, until machine_release(). */
int machine_open(struct machine *machine, unsigned cpu, struct error *err);
void machine_release(struct machine *machine);

/* Fills all that core_timing.h doesn't. */
void machine_measure(struct machine *machine);

void machine_flush_line(const void *line);
void machine_empty_l2(const struct machine *machine);

/* Leaves the branch predictor with nothing of what it has learnt from histories. */
void machine_confuse_predictor(void);

/* Waits a little for the other hyperthread to rest, and returns whether it does. */
bool machine_await_quiet(const struct machine *machine);

/* The same, but tries up to `*moves` other CPUs too, and counts them off. */
void machine_seek_quiet(const struct machine *machine, unsigned *moves);
