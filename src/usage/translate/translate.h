/* Counts a program's work exactly, with no hardware counters, by running it under the translator.
 * docs/counting.md describes the method, the figures and their limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "result/document.h"
#include "usage/counts/counts.h"
#include "usage/profile/profile.h"
#include "usage/run.h"
#include "usage/translate/trace/store.h"

enum translate_model {
	TRANSLATE_COUNT_ONLY,
	TRANSLATE_MODEL_MEMORY, /* L2, L3 and DRAM, from 1 line in 256 */
	TRANSLATE_MODEL_ALL,	/* L1 too, from 1 line in 16; slower */
};

struct translate_options {
	enum translate_model model;
	bool unsampled;		 /* model every line: much slower, but sees conflict misses */
	uint64_t cache_bytes[3]; /* L1, L2 and L3; 0 for this machine's */
	bool mix;		 /* counts each form of instruction */
	bool loops;		 /* for the table `loops` */
	bool markers;		 /* answers the marker library with the thread's counts */

	/* If set, the program samples itself into it, and the run finishes it. */
	struct profile *profile;
	bool models_in_bursts; /* which needs those samples; traffic is then scaled up */
	const struct trace_segment *traces; /* so does this: if set, hot code is traced into it */

	/* If set, called soon after a process that sampled itself has left the translator. */
	void (*went_native)(void *context, pid_t pid);
	void *native_context;

	/* If set, called at about that interval with a `metrics` table of the totals so far. */
	void (*tick)(void *context, double seconds, const struct table *metrics);
	void *tick_context;
	double tick_seconds;
};

/* Whether the program at `path` can be counted here. It is quick, so call it before long work.
 * Returns 0, -ENOEXEC if the program can't be executed at all, or -ENOTSUP. */
int translate_check(const char *path, struct error *err);

struct translate_run;

/* Close `*run` whether or not this succeeds. `options` must outlive it. The run fills and
 * finishes `counts`, which must be empty but for its symbols. */
int translate_open(const struct translate_options *options, struct counts *counts,
		   struct translate_run **run, struct error *err);
void translate_close(struct translate_run *run);

/* It takes the program's place, and its counts survive any end of the program. Collecting fails
 * with -ENOTSUP if the program did something that can't be counted. */
struct run_observer translate_observer(struct translate_run *run);

/* After the run: the samples a second that each thread took, or 0 if some had to do without. */
double translate_sample_hertz(const struct translate_run *run);

/* After the run: whether collecting failed for something that the program did. Its profile is then
 * finished all the same. */
bool translate_was_refused(const struct translate_run *run);
