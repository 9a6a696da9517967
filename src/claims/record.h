/* Claims and trials as rows of the tables `properties` and `trials`. A child sends the same cells
 * to its parent, a line each, so one reader serves a live driver and a saved result. */
#pragma once

#include "claims/inventory.h"
#include "result/document.h"

struct table *record_property_table(struct document *document);

/* "pass", "fail" or "unknown". */
const char *record_outcome_name(enum truth held);

/* Adds the claims and trials of whom `choice` takes in. Both tables are details. */
void record_inventory(const struct inventory *inventory, const struct device_choice *choice,
		      struct document *document);

/* In a child. */
void record_send_claim(const struct claim *claim, const struct property *property);
void record_send_trial(const struct claim_trial *trial);

/* Whether the object is such a row. */
bool record_is_row(const json_t *cells);
void record_read_row(struct claimant *claimant, const json_t *cells);

/* All that a child sent; `lines` may be NULL. */
void record_read_lines(struct claimant *claimant, const char *lines);
