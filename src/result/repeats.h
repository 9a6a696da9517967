/* The table `repeats`: the time of each native run of a program that was run several times. */
#pragma once

#include "result/document.h"

#define REPEATS_TABLE "repeats"

struct repeats_run {
	double seconds;
	double cpu_seconds; /* the rest are NAN if they are not known */
	double preemptions;
	double queued_seconds;
	double probe_seconds; /* of a fixed piece of work just before and after it */
};

/* Zeroed is empty. The caller frees `runs`. */
struct repeats {
	struct repeats_run *runs;
	size_t count;
};

/* `program` tells two programs apart, and is NULL for one. */
void repeats_tabulate(const struct repeats *repeats, const char *program,
		      struct document *document);

/* From that table, or from the runs of a merge that are not the ranks of one job. */
struct repeats repeats_read(const struct document *document);

/* Whether `show` made the document from several runs that are not the ranks of one job. */
bool repeats_were_merged(const struct document *document);

/* A new array of the runs' wall times. */
double *repeats_seconds(const struct repeats *repeats);

/* Member by member. */
struct repeats_run repeats_quantile(const struct repeats *repeats, double fraction);
struct repeats_run repeats_median(const struct repeats *repeats);
