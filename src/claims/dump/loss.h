/* Values that a dump shows only in part: finding them, and saying why. Private to this folder. */
#pragma once

#include "claims/inventory.h"

/* paste_restore() ends a line with one of these where its value may have gone on. Without a blank
 * before it, so may the last word. */
#define LOSS_MARK_WIDTH "\x1c"
#define LOSS_MARK_WRAPPED "\x1d"

/* Whether the line says only that others were left out, as "..." or "<snip>" do. */
bool loss_is_elision(const char *line);

/* Ends `value` before the first sign that part of it is missing, and before any fragment of a word
 * there. `is_unended` says that the dump stops within the line. */
enum inventory_loss loss_shorten(char *value, const struct property *property, bool is_unended);

/* Notes the loss. What the claim holds, if anything, becomes only the beginning of its value. */
void loss_record(struct inventory *inventory, enum inventory_loss loss, struct claim *claim,
		 const struct property *property);
