/* Forms and their figures, into a document. */
#pragma once

#include "limits/cpu/insn/loops.h"
#include "result/document.h"

/* The table `forms`: what would be measured. */
void tabulate_forms(const struct insn_selection *selection, struct document *document);

/* The table `instructions`, a summary, and findings on what could not be measured. */
void tabulate_figures(const struct insn_loops *loops, const char *core, struct document *document);
