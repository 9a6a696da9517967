/* Every form that may be run. Zydis shows no table of its definitions, so they are found by
 * decoding each opcode under each prefix. */
#pragma once

#include "limits/cpu/insn/extensions.h"
#include "limits/cpu/insn/form.h"

struct insn_catalogue {
	struct insn_form *forms; /* by mnemonic, then operands; also those that this CPU lacks */
	size_t count;
	struct insn_extension *extensions;
	struct insn_recipe *recipes;
};

void enumerate_forms(const struct cpu_model *model, struct insn_catalogue *catalogue);
void enumerate_release(struct insn_catalogue *catalogue);
