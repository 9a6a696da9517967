/* Counting a program under the translator, with the time of a native run if one is asked for. */
#pragma once

#include "usage/translate/translate.h"

struct count_request {
	struct process_spec program;
	struct translate_options translate;
	bool interpose_likwid; /* serve the markers of a program that is linked to liblikwid too */
	bool markers_by_cpu;

	const struct run_observer *gpu_observer; /* of the counted run; may be NULL */

	/* At most one of the two. A native run comes first and has the program's streams; see
	 * rerun_obstacle(). The counted run is then silent. */
	bool native_time;
	const struct document *saved_time;
	size_t repeats;	    /* with `native_time`, its runs; 0 is one */
	bool keeps_profile; /* adds the tables of the profile whose times are used */

	/* For a caller that wants more than the tables: empty but for its symbols. May be NULL. */
	struct counts *counts;
};

/* With `keeps_profile`: the translator gave up, so there are times and a warning, but no counts. */
#define COUNT_ONLY_TIMED 1

/* Adds the tables `metrics`, `functions` and `programs`, and how the program ended. Sets `end`, to
 * that of the run which the user saw, whenever there was one. Returns -ECANCELED if a first run of
 * two was cut short, and may return COUNT_ONLY_TIMED. */
int count_program(const struct count_request *request, struct document *document,
		  struct process_end *end, struct error *err);
