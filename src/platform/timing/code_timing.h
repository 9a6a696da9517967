/* Times any x86-64 loops: bytes in, core cycles out. They run in a child process, so a fault costs
 * only the loop that raised it.
 *
 * The loops are visited in rounds, so that a disturbance that lasts seconds costs each of them a
 * few samples and none of them all. A loop drops out once its figure is stable. */
#pragma once

#include "platform/host/cpu_model.h"
#include "platform/host/topology.h"
#include "platform/timing/pace.h"

#define CODE_TIMING_DATA_BYTES 8192

/* As x86/loop_frame.h writes it. With 0 repeats it only sets its registers up, and that time is
 * subtracted. `data` is aligned to a page. */
typedef void code_timing_function(uint64_t repeats, void *data);

struct code_timing_loop {
	size_t entry;	      /* in the code */
	unsigned uses;	      /* in one repeat, of whatever `pace` is to be given for */
	enum cpu_width width; /* of its widest register */
	const void *subject;  /* for `fill_data` */

	/* Filled by code_timing_measure(). */
	uint64_t repeats; /* in a sample */
	struct pace pace; /* of one use */
	int signal;	  /* that it died of, or 0 */
};

struct code_timing_plan {
	const uint8_t *code;
	size_t code_bytes;
	struct code_timing_loop **loops;
	size_t loop_count;
	void (*fill_data)(const void *subject, void *data); /* before each visit, in the child */

	const struct cpu_list *cpus; /* of one kind; the child moves on from a disturbed one */
	struct cpu_uarch uarch;	     /* zeroed if it is unknown */
	double seconds;		     /* no round but the first goes on past this */
};

/* Fills each loop's `pace` or `signal`. */
int code_timing_measure(const struct code_timing_plan *plan, struct error *err);
