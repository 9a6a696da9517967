/* Figures and names as the verdict's sentences give them. */
#pragma once

#include <stdbool.h>

#include "base/units.h"

/* "7%", "0.4%". */
struct unit_text words_percent(double share);

/* "a quarter", or else a percentage. */
struct unit_text words_fraction(double share);

/* "2.4 times as fast". */
struct unit_text words_gain(double gain);

/* As a new string, without parameters and cut short if it is long: "Mesh::relax". One that has no
 * symbol gets its object, which may be NULL: "unnamed@0x4290 in gzip". */
char *words_function(const char *function, const char *object);

bool words_is_unnamed(const char *function);

/* After a semicolon, unless `*clauses` is NULL. Takes over `clause`. */
void words_append_clause(char **clauses, char *clause);
