/* Reads a value from its line of a dump, and from the lines that continue it. Private to this
 * folder. */
#pragma once

#include "claims/dump/labels.h"
#include "claims/inventory.h"

struct dump_values {
	struct inventory *inventory;
	bool has_later_entry; /* some list of an entry a line has more than its first */

	/* A claim that the next lines may add to. */
	const struct property *open;
	struct claim *open_claim;
	size_t next_row;
};

/* `line` holds the value that `match` found, and is overwritten. `is_unended` says that the dump
 * stops within it. */
void values_read(struct dump_values *values, struct claimant *claimant,
		 const struct dump_label_match *match, bool is_unended);

/* Returns whether the line belongs to the open claim. Overwrites it if so. */
bool values_continue(struct dump_values *values, char *line, bool is_unended);

/* The open claim has ended, or for the reason `loss` may go on unseen. */
void values_close(struct dump_values *values, enum inventory_loss loss);
