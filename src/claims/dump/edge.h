/* Lists of extensions that were cut off exactly between two names. Only the widest lines of a dump
 * can have been, and only the rest of the dump can show it. Private to this folder. */
#pragma once

#include "claims/inventory.h"

/* Starts zeroed. */
struct dump_edge {
	size_t line_count;
	size_t columns;		  /* of the widest line so far */
	struct claimant **owners; /* of the lists of extensions that are as wide */
	size_t owner_count;
};

/* Call it once the line's value has been read. */
void edge_note_line(struct dump_edge *edge, struct claimant *claimant,
		    const struct property *property, size_t columns);

/* Makes the lists partial that show signs of a cut, and releases `edge`. */
void edge_open_lists(struct dump_edge *edge, struct inventory *inventory);
