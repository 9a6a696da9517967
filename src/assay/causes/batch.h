/* Generated loops that are timed together, in one child process. */
#pragma once

#include "assay/causes/machine.h"
#include "platform/timing/code_timing.h"
#include "platform/x86/loop_frame.h"

/* Zeroed is empty. */
struct batch {
	struct assembler code;
	struct loop_frame frame;
	struct code_timing_loop **loops;
	size_t count;
	double seconds; /* for which disturbed loops are tried again; the caller's to set */
};

/* The body goes into `code` between these two, with the registers as bodies.h sets them up. */
void batch_begin_loop(struct batch *batch, const struct machine *machine, enum cpu_width width);
void batch_end_loop(struct batch *batch, struct code_timing_loop *loop, unsigned uses,
		    enum cpu_width width);

/* Fills the loops' `pace`, and releases the batch. */
int batch_time(struct batch *batch, const struct machine *machine, struct error *err);
