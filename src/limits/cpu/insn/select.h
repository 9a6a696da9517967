/* Which forms the user asked for. */
#pragma once

#include "base/error.h"
#include "limits/cpu/insn/enumerate.h"

/* Forms that this CPU has, in the catalogue's order. Release `forms` with free(). */
struct insn_selection {
	const struct insn_form **forms;
	size_t count;
};

struct insn_selection select_all(const struct insn_catalogue *catalogue);
struct insn_selection select_common(const struct insn_catalogue *catalogue);

/* Marks in `chosen`, which has a flag for each form, those that match a shell pattern: a mnemonic,
 * or a whole form if it holds a space. Case, spacing and other names of a condition are free.
 * If it matches none: -ENOTSUP when this CPU lacks the instruction, and otherwise -EINVAL. */
int select_mark(const struct insn_catalogue *catalogue, const char *pattern, bool *chosen,
		struct error *err);
struct insn_selection select_marked(const struct insn_catalogue *catalogue, const bool *chosen);
