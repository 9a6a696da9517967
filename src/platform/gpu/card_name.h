/* Finds a GPU in a table by a name as users and drivers write it: "NVIDIA A100-SXM4-80GB", "rdna
 * 3". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct card_name_row {
	const char *id;
	const char *vendor;   /* starts with AMD, NVIDIA or Intel */
	const char *patterns; /* for its other names, in lower case without spaces or punctuation */
};

/* `row_at` returns false past the table's end. Returns a row's index, or -1. */
int card_name_find(const char *name, bool (*row_at)(size_t index, struct card_name_row *row));
