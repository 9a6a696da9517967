/* The steps of `compare`: time two programs in turn, count each once, and explain the difference.
 */
#pragma once

#include "assay/report.h"

/* Without a limit from the user: this long, but at least this many pairs of runs. */
#define COMPARE_USUAL_SECONDS 30
#define COMPARE_FEWEST_PAIRS 5

struct compare_request {
	struct process_spec programs[2]; /* before and after */
	struct report_request report;	 /* for the counted runs; its program is not read */
	double limit_seconds;		 /* on the timed runs; 0 for the usual */
	double tolerance;
	bool only_times;
};

/* Returns the number of regressions, or a negative errno. After -ECANCELED, which says that a run
 * was cut short or failed, `end` is that run's. */
int compare_programs(const struct compare_request *request, struct document *document,
		     struct process_end *end, struct error *err);
