/* Names of code, made short without making two of them the same. */
#pragma once

#include "result/table.h"

/* Zeroed, but for `cells`, is empty. */
struct short_names {
	size_t cells;
	json_t *by_name;
	json_t *taken;
};

/* Printable, without a C++ name's parameters, and at most `cells` wide. Equal only for equal names.
 * It lasts until short_names_release(). */
const char *short_names_get(struct short_names *names, const char *name);
void short_names_release(struct short_names *names);

/* Whether the column holds the names of functions or kernels, or of a roofline's points. */
bool short_names_apply_to(const struct table *table, const struct column *column);
