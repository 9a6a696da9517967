/* Native runs of a program, one after another on the same input. */
#pragma once

#include "assay/rerun.h"
#include "base/process.h"
#include "result/repeats.h"

#define REPEAT_MOST_RUNS 1000

/* Runs the program once, and describes that run in `document`, which is empty. */
typedef int repeat_runner(const void *context, const struct process_spec *program,
			  struct document *document, struct process_end *end, struct error *err);

struct repeat_request {
	const struct process_spec *program;
	size_t count; /* at least 1 */
	repeat_runner *run;
	const void *context;
};

/* The first run has the program's streams, and the others are silent. Adds the document of the run
 * with the median time; from several runs its metrics become medians with spreads, and it gets the
 * table `repeats`. `end` is that of the last run, after which the input is rewound too.
 *
 * Fails with -ECANCELED if a run is cut short or ends otherwise than the first. */
int repeat_program(const struct repeat_request *request, struct document *document,
		   struct process_end *end, struct error *err);

/* After a run: rewinds its input, and fails as above unless another may follow. `first` is the end
 * of the program's first run, which may be this one. */
int repeat_check_run(const struct process_spec *program, const struct rerun_inputs *inputs,
		     const struct process_end *first, const struct process_end *end,
		     struct error *err);

/* The same program with its output going nowhere, and no terminal for input. */
struct process_spec repeat_silence(const struct process_spec *program);

/* `probe_seconds` may be NAN. */
void repeat_record(struct repeats *repeats, const struct process_end *end, double probe_seconds);
