/* Lines that are missing from a dump without a mark, as after grep. Private to this folder. */
#pragma once

#include "base/map.h"
#include "claims/inventory.h"

/* Starts zeroed. */
struct dump_gaps {
	struct map explained; /* whom an elision touches, by address */

	/* What only a first reading shows. */
	bool may_hide_devices; /* so an elision may end one device and start another */
	bool has_several_platforms;
};

void gaps_explain(struct dump_gaps *gaps, struct claimant *claimant);
void gaps_release(struct dump_gaps *gaps);

/* Whether there may be more devices than the dump shows. */
bool gaps_lack_devices(const struct inventory *inventory);

/* Whether the devices may be on more than one platform. */
bool gaps_suggest_platforms(const struct inventory *inventory);

/* A list that takes a line for each entry has no end of its own, so it is whole only where no line
 * is missing. Makes the others partial. `has_later_entry` says that any has more than one line. */
void gaps_open_lists(const struct dump_gaps *gaps, struct inventory *inventory,
		     bool has_later_entry);
