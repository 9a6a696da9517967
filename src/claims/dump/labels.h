/* Which property a line of a dump is about. Private to this folder. */
#pragma once

#include "claims/property.h"

enum dump_dialect { DUMP_DIALECT_HUMAN, DUMP_DIALECT_RAW, DUMP_DIALECT_SDK };

struct dump_label_match {
	const struct property *property;
	enum dump_dialect dialect;
	const char *value; /* the rest of the line */
};

/* By the longest label that `line` starts with. Returns false if there is none. */
bool labels_find(const char *line, struct dump_label_match *match);

/* What follows `label` and any blanks at the start of `line`, or NULL. Letter case and the amount
 * of space between words don't matter. */
const char *labels_skip(const char *line, const char *label);
