/* A claim as text, out and in. */
#pragma once

#include "claims/claim.h"

/* An answered claim as `clinfo --raw` prints it, as new text. */
char *spelling_raw(const struct claim *claim, const struct property *property);

/* Names joined by " | ", and then any bits that have none. */
char *spelling_flags(const struct property *property, uint64_t flags);

/* What the number stands for: "64 KiB", "3.0.0". NULL if it speaks for itself. */
char *spelling_meaning(const struct claim *claim, const struct property *property);

/* "3.0.0" */
char *spelling_version(const struct property *property, uint64_t number);

/* Reads "0-3, 16" as those bits. */
bool spelling_parse_bit_ranges(const char *text, uint64_t *bits);

/* For a finding: the value, with its meaning or the refusal, shortened if it is long. */
char *spelling_brief(const struct claim *claim, const struct property *property);

/* Reads a value in any of the spellings of clinfo, raw or human, and of the AMD SDK, into an absent
 * claim; a list is extended. Returns false, with nothing changed, if it is no such value. */
bool spelling_parse(struct claim *claim, const struct property *property, const char *text);
