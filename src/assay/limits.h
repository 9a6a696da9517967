/* The CPU limits in a report: measured, kept from last time or read from a file, and their age. */
#pragma once

#include "platform/host/topology.h"
#include "result/document.h"

struct limits_source {
	bool fresh;		/* measure them even if some are kept */
	struct document *saved; /* a report to take them from, or NULL */
};

/* Sets source->saved, which the caller frees even on failure. `ours` describes this machine. */
int limits_load_saved(const char *path, const struct document *ours, struct limits_source *source,
		      struct error *err);

/* Adds to `limits` those of `threads` well-placed CPUs, and their age. */
int limits_add(const struct topology *topology, size_t threads, const struct limits_source *source,
	       struct document *limits, struct error *err);
