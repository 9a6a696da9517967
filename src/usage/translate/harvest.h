/* Collects the counters of translated processes into counts that outlive them. */
#pragma once

#include "base/map.h"
#include "usage/counts/counts.h"
#include "usage/translate/lookout.h"
#include "usage/translate/samples.h"

/* Zeroed, but for `counts` and the lookout, is empty. */
struct harvest {
	struct counts *counts;
	struct samples_reader samples;
	struct lookout lookout;
	bool damaged; /* the program has written over its counters' descriptions */

	struct quantities total; /* so far */
	struct map objects;	 /* from a symbol_object to its struct site_tallies */
	struct map forms;	 /* from term_form() to a uint64_t of runs */
};

struct counts_model harvest_model(const struct supervisor *supervisor);

/* Takes the images that have finished, and frees their slots. */
void harvest_finished(struct harvest *harvest, const struct supervisor *supervisor);

/* Takes all that remain, and leaves the counts ready for counts_finish(). */
void harvest_rest(struct harvest *harvest, const struct supervisor *supervisor);

/* The total so far, with that of the images which are still running. */
struct quantities harvest_peek(const struct harvest *harvest, const struct supervisor *supervisor);

/* Leaves the counts to their owner. */
void harvest_release(struct harvest *harvest);
