/* Runs a trace's code on its stage from one stop to the next, and survives a fault or a hang there.
 * It takes over the signals and much of the address space, so it is for a child process. */
#pragma once

#include "assay/causes/stage.h"
#include "platform/timing/fma_units.h"

/* A stop, ready to be put into the code. */
struct player_halt {
	const struct study_stop *stop; /* or NULL */
	struct stops_patch patch;
	uint32_t *counter;
};

struct player {
	const struct study *study;
	double deadline_seconds;
	struct stage stage;
	struct player_halt warm_up, ends[STUDY_SEGMENTS], windows[STUDY_SEGMENTS];
	struct player_halt *installed;
	struct trace_registers registers;
	struct fma_hold hold;
	double gate_ticks;
	double hertz; /* the mean of the readings */
	unsigned clock_readings;

	/* The caller may change these. */
	unsigned moves; /* to quieter CPUs, that are left */
	bool flushes_denormals;
};

bool player_prepare(struct player *player, const struct study *study, double deadline_seconds);

/* False if the work faulted or hung, or the deadline has passed. All that follows is such work. */
bool player_attempt(struct player *player, void (*work)(void *), void *context);

/* Runs up to the first modelled step, from the state that the program was in. */
void player_warm_up(struct player *player);

/* Returns the ticks that it took to get there. */
double player_run_to(struct player *player, struct player_halt *halt);

double player_cycles_a_tick(struct player *player);
