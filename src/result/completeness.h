/* Whether a result's counts hold all the work of its program. */
#pragma once

#include "result/document.h"

#define COMPLETENESS_CONDITION "counts_complete"

/* The first finding that says that work is missing from the counts, or NULL. Findings are in the
 * results of every release, and outlast a merge. */
const struct finding *completeness_gap(const struct document *document);

/* If there is a gap, sets the condition to false and notes it on the program's counted totals. */
void completeness_mark(struct document *document);
