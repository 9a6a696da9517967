/* Time per function, from sampling a native run of the user's program with its threads and
 * children: by perf events, or by brief ptrace stops where those are denied. */
#pragma once

#include "result/document.h"
#include "usage/run.h"

/* Rows of the table that are no function. Their object is null, and they appear only if they took
 * time. With them the column `seconds` adds up to the run's wall time. */
#define PROFILE_KERNEL "[kernel]"
#define PROFILE_OFF_CPU "[off CPU]"	    /* no thread was running */
#define PROFILE_NOT_SAMPLED "[not sampled]" /* user time that no sample stands for */

struct profile_summary {
	/* How many worked at once: the most that did so for a tenth of the work or more. Threads
	 * that sleep, spin on `pause` or yield don't count. At least 1. */
	unsigned threads;
	double mean_threads; /* while any worked */
};

struct profile_recording;

struct profile_recording *profile_recording_new(void);
void profile_recording_free(struct profile_recording *recording);
struct run_observer profile_observer(struct profile_recording *recording);

/* After the run. Adds the table `profile`, longest first:
 *
 *   function, object   the keys, named by platform/host/symbols.h
 *   seconds            wall time, each instant shared among the threads working then
 *   cpu_seconds        user time summed over threads
 *   threads            mean working at once
 *   samples            what the figures rest on
 *   spin_share         of cpu_seconds spent in spin-waits, which take no wall time from workers
 *   file, line         the most sampled source line, for functions with 1% of the samples
 *
 * and the conditions `sampler` (perf, ptrace or none) and `sample_hertz`. If nothing may sample,
 * the program still runs, and a finding says why it has no functions. */
void profile_tabulate(struct profile_recording *recording, struct document *document,
		      struct profile_summary *summary);
