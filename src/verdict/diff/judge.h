/* The verdict on one figure of two results. */
#pragma once

#include "result/document.h"

/* A spread is half the interquartile range, about 0.67 σ, so three of them are about 2 σ. */
#define DIFF_SPREADS_OF_NOISE 3

/* In the order that they are listed. Those from DIFF_NOISE on stay out of the terminal. */
enum diff_verdict {
	DIFF_REGRESSION,
	DIFF_LOST,
	DIFF_IMPROVEMENT,
	DIFF_WORSE,
	DIFF_BETTER,
	DIFF_CHANGED,
	DIFF_NOISE,
	DIFF_TOLERATED,
	DIFF_REMOVED,
	DIFF_ADDED,
	DIFF_SAME,
	DIFF_VERDICT_COUNT,
};

struct diff_judgement {
	enum diff_verdict verdict;
	double relative; /* these two may be NAN */
	double noise;
	const char *note; /* may be NULL */
};

/* One value in both results. The column is that of the later. */
struct diff_figure {
	const struct row *before;
	const struct row *after;
	const struct column *column;
};

struct diff_context {
	const struct document *before;
	const struct document *after;
	double tolerance;
	struct diff_judgement time; /* of the whole program */
};

/* Both must be numbers. */
struct diff_judgement diff_judge(const struct diff_context *context,
				 const struct diff_figure *figure);

/* By the size of the change alone: `tolerated`, `noise`, `regression` or `improvement`. */
enum diff_verdict diff_weigh(double relative, double noise, double tolerance, enum better better);

/* Whether the spread of a time tells how runs differ, and is not the error within one run. */
bool diff_spread_is_of_runs(const struct document *result, const struct row *row,
			    const struct column *column);

/* Work moves between functions whenever a compiler inlines, so only the whole can regress. */
bool diff_is_of_part(const struct row *row);

const char *diff_verdict_name(enum diff_verdict verdict);
