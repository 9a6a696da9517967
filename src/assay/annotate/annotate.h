/* The hot code of a run, instruction by instruction and line by line: see result/code.h. */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"
#include "usage/profile/profile.h"

/* Results get shared, so the user decides how much of the source goes into one. */
enum annotate_source {
	ANNOTATE_LOOPS,	    /* the text of the hot loops alone */
	ANNOTATE_FUNCTIONS, /* of all that the hot functions executed */
	ANNOTATE_NONE,
};

/* Adds the tables `disassembly` and `annotated_source`, and their chart. */
void annotate_code(const struct counts *counts, const struct profile *profile,
		   enum annotate_source source, struct document *document);
