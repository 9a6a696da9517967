/* The best that ceilings_measure() has ever found on this machine, kept in the user's cache folder.
 * Other work only ever lowers a figure, so a new one replaces a kept one only if it is higher. */
#pragma once

#include "limits/cpu/ceilings.h"

struct ceilings_cache;

struct ceilings_request {
	unsigned parts;
	unsigned distrusted; /* of those, the ones to measure again in any case */

	/* Unix time. What was last measured before it is measured again; 0 takes any age. */
	double fresh_since;

	/* The share of a part's ceiling that a program has reached, where that casts doubt on it;
	 * or 0. The part is measured again, unless as high a share has lately caused that. */
	double challenges[CEILINGS_PART_COUNT];
};

/* Any CPUs of one host that are placed alike have the same entry, as the ranks of a launch do.
 * `topology` must outlive it. */
struct ceilings_cache *ceilings_cache_open(const struct topology *topology, size_t threads);
void ceilings_cache_close(struct ceilings_cache *cache);

/* The parts that ceilings_cache_fill() would measure. */
unsigned ceilings_cache_due(const struct ceilings_cache *cache,
			    const struct ceilings_request *request);

/* One of a user's processes on a host measures at a time, and the others then take its figures. A
 * cache folder that can't be used costs only a note. */
int ceilings_cache_fill(struct ceilings_cache *cache, const struct ceilings_request *request,
			struct error *err);

/* The tables of every part that is known, and the conditions and findings of measuring them. It
 * lasts until the next fill. */
const struct document *ceilings_cache_limits(const struct ceilings_cache *cache);

/* The parts that this process has measured. */
unsigned ceilings_cache_measured(const struct ceilings_cache *cache);

/* The longest time since one of `parts` was measured. */
double ceilings_cache_age_seconds(const struct ceilings_cache *cache, unsigned parts);
