/* Other ways to lay out an array, and what each would cost. */
#pragma once

#include "usage/banks/trace.h"

enum bank_layout_kind { BANK_LAYOUT_PLAIN, BANK_LAYOUT_PAD, BANK_LAYOUT_XOR };

/* Where element i goes: i + i / period * step, or i ^ (i / period % ways * step). */
struct bank_layout {
	enum bank_layout_kind kind;
	uint32_t period;
	uint32_t step;
	uint32_t ways;
};

/* Moves the addresses that lie in array number `array`. Returns false if that would tear a lane's
 * access apart. */
bool bank_layout_apply(const struct bank_layout *layout, const struct bank_trace *trace,
		       unsigned array, struct bank_access *access);

uint32_t bank_layout_extra_bytes(const struct bank_layout *layout, const struct bank_array *array);

/* Whether the layout only lengthens the rows of a declared array. */
bool bank_layout_pads_rows(const struct bank_layout *layout, const struct bank_array *array);

/* Whether it only reorders each row of a two-dimensional array. */
bool bank_layout_swizzles_rows(const struct bank_layout *layout, const struct bank_array *array);

/* New text to put after an index: " + i / 32". `index` must bind as tightly as a name, and `period`
 * is the layout's, in that index's units. */
char *bank_layout_term(const struct bank_layout *layout, const char *index, uint32_t period);

/* New text: "declare tile[32][33]", "use buf[i + i / 32]". */
char *bank_layout_describe(const struct bank_layout *layout, const struct bank_array *array);
