/* The extensions that may be run, and whether this CPU has them: data/insn/insn_extensions.tsv. */
#pragma once

#include <Zydis/Zydis.h>

#include "platform/host/cpu_model.h"

struct insn_extension {
	char name[24]; /* empty if the table lacks it */
	bool supported;
};

/* One for each of Zydis's ISA sets, by its number. Release with free(). */
struct insn_extension *extensions_load(const struct cpu_model *model);
