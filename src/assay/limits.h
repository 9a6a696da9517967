/* The CPU's limits in a report: which are needed, where they come from, and whether they hold. */
#pragma once

#include "assay/neighbours.h"
#include "assay/origin.h"
#include "platform/host/topology.h"
#include "usage/counts/counts.h"
#include "verdict/roofs.h"

struct limits_source {
	bool fresh;		/* measure them even if some are kept */
	struct document *saved; /* a report to take them from, or NULL */
	struct origin origin;	/* of that */
};

/* Sets source->saved, which the caller frees even on failure. Refuses another kind of CPU's. */
int limits_load_saved(const char *path, struct limits_source *source, struct error *err);

/* Adds to `limits` all those of one thread, and of as many as can run. */
int limits_of_machine(const struct topology *topology, const struct limits_source *source,
		      struct document *limits, struct error *err);

struct limits_program {
	const struct counts *counts; /* with their times */
	unsigned threads;	     /* that worked at once */
	const struct neighbours *neighbours;
	bool was_interrupted; /* so the user is waiting for the end, and nothing is measured */
};

/* Adds to `limits` what is known for the program's threads, measures what it needs beyond that, and
 * measures again a ceiling that it beats. Warns only of what bears on its verdict. `roofs` refer to
 * `limits`. Ctrl-C, SIGTERM and SIGHUP end the measuring and set interrupt_signal; if a needed
 * limit is then missing, it returns -ECANCELED. */
int limits_of_program(const struct topology *topology, const struct limits_source *source,
		      const struct limits_program *program, struct document *limits,
		      struct roofs *roofs, struct error *err);
