/* The parts of `report`. */
#pragma once

#include "cli/command.h"
#include "platform/host/topology.h"

struct report_options {
	bool fresh;
	bool once;
	bool native_time;
	bool time_only;
	const char *time_from;
	const char *limits_from;
	struct document *saved_limits;
};

/* Sets options->saved_limits, which the caller frees even on failure. */
int report_load_limits(struct report_options *options, const struct document *ours,
		       struct error *err);

/* Adds to `limits` those of `threads` well-placed CPUs, and their age. */
int report_limits(const struct topology *topology, size_t threads,
		  const struct report_options *options, struct document *limits, struct error *err);

/* Runs call->program once or twice, and sets call->status. Gives `usage` the tables `metrics` and
 * `functions`; and if there is a native time, `profile` and the condition `working_threads`. */
int report_usage(struct invocation *call, const struct report_options *options,
		 struct document *usage, struct error *err);
