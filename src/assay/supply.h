/* The CPU's limits for one number of threads: from a saved report as far as that has them, and else
 * kept from last time or measured. */
#pragma once

#include "assay/limits.h"
#include "limits/cpu/ceilings_cache.h"

struct supply {
	const struct limits_source *source;
	unsigned threads;
	unsigned offered; /* the parts whose rows it passes on, if it has them */
	unsigned saved;	  /* of those, the ones that the saved report has */

	struct ceilings_cache *cache; /* NULL if the saved report suffices */
	struct ceilings_request request;
};

/* `needed` are the parts to measure if they can't be had otherwise. `topology` and `source` must
 * outlive the supply. */
struct supply supply_open(const struct topology *topology, unsigned threads,
			  const struct limits_source *source, unsigned offered, unsigned needed);
void supply_close(struct supply *supply);

/* Asks for the parts with a share above 0 to be measured again: see struct ceilings_request. */
void supply_challenge(struct supply *supply, const double shares[CEILINGS_PART_COUNT]);

/* Whether supply_fill() would measure. */
bool supply_is_due(const struct supply *supply);
int supply_fill(struct supply *supply, struct error *err);

/* The parts that it has measured. */
unsigned supply_measured(const struct supply *supply);

/* Adds its rows of `flops` and `bandwidth`, with their age and circumstances. */
void supply_describe(const struct supply *supply, struct document *limits);
