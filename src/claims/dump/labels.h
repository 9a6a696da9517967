/* What a line of a dump is about. Private to this folder. */
#pragma once

#include "claims/dump/words.h"
#include "claims/property.h"

enum dump_dialect { DUMP_DIALECT_HUMAN, DUMP_DIALECT_RAW, DUMP_DIALECT_SDK };

enum dump_label_role {
	DUMP_LABEL_PROPERTY,
	DUMP_LABEL_ROW,		  /* of a flag, as in "Denormals  Yes" */
	DUMP_LABEL_START,	  /* of a whole dump */
	DUMP_LABEL_NULL_PLATFORM, /* of the section that names platforms and devices again */
	DUMP_LABEL_OFFLINE,	  /* above devices that the machine doesn't have */
	DUMP_LABEL_OTHER,	  /* a heading, or a value that is no query's */
};

struct dump_label_match {
	enum dump_label_role role;
	const struct property *property; /* of DUMP_LABEL_PROPERTY */
	enum dump_dialect dialect;
	bool is_distinctive; /* so it is no word of a value, or of prose */
	const char *value;   /* the rest of the line */
};

/* By the longest label that `line` starts with. Returns false if there is none. */
bool labels_find(const char *line, struct dump_label_match *match);

/* The same after any blanks and a raw line's tag. */
bool labels_find_in_line(const char *line, struct dump_label_match *match);

/* Whether it is a label wherever it stands: "Local" is one before a number, and else a value. */
bool labels_is_certain(const struct dump_label_match *match);

/* As words_next(), but past the whole of one of clinfo's refusals, which names a query. */
const char *labels_skip_word(const char *word);

/* What follows `label` and any blanks at the start of `line`, or NULL. Letter case and the amount
 * of space between words don't matter. */
const char *labels_skip(const char *line, const char *label);

/* Of the "[NV/0]" that `text` starts with, or 0. */
size_t labels_tag_length(const char *text);
