/* The change in a program's time: its size, its interval, and whether it is real. */
#pragma once

#include "base/estimate.h"
#include "verdict/diff/diff.h"
#include "verdict/diff/judge.h"

struct diff_speedup {
	double before_seconds; /* NAN if the result has no time */
	double after_seconds;
	double factor; /* 2 is twice as fast */
	double margin; /* the interval is from factor / e^margin to factor * e^margin; may be NAN */
	size_t before_runs;
	size_t after_runs;
	bool is_paired;
	struct diff_judgement judgement;
};

/* Of the logarithm of the speed-up, from runs that were made in turn. */
struct estimate diff_speedup_of_pairs(const struct repeats *before, const struct repeats *after);

struct diff_speedup diff_speedup_find(const struct document *before, const struct document *after,
				      const struct diff_options *options);

/* Adds a sentence and the table `speedup`. Without times, the sentence is on the instructions. */
void diff_speedup_describe(const struct diff_speedup *speedup, const struct diff_context *context,
			   struct document *document);
