/* A run of the program at native speed, for its time. */
#pragma once

#include "base/process.h"
#include "result/document.h"
#include "usage/sample/recorder.h"

/* Adds `profile` and the call paths, and to `metrics` the seconds of the whole and of each marker
 * region, and the conditions `working_threads` and `exit_status`. */
int native_run(const struct process_spec *program, bool interpose_likwid, struct document *document,
	       struct process_end *end, struct error *err);

/* The same with the caller's own recorder, and `others` watching after it. */
int native_run_beside(const struct process_spec *program, struct recorder *recorder,
		      const struct run_observers *others, struct document *document,
		      struct process_end *end, struct error *err);

/* The whole of `report --time-only`, which may have `repeats`, and of `report -p`. */
int native_report(const struct process_spec *program, bool by_ptrace, size_t repeats,
		  struct document *document, struct process_end *end, struct error *err);
int native_watch(const struct recorder_watch *watch, bool by_ptrace, struct document *document,
		 struct error *err);
