/* The evidence for causes, in words. Each function returns a new string, or NULL with nothing to
 * say. */
#pragma once

#include "verdict/causes/explanation.h"

char *evidence_for(const struct explanation *explanation, const struct split_part *part,
		   enum cause cause);
char *evidence_for_remedy(const struct explanation *explanation,
			  const struct explanation_remedy *remedy);

/* "the loop at solver.c:88 in relax", "relax". */
char *evidence_name(const struct split_part *part);

/* "solver.c:90", or without line information objdump's address, "0x401a40". */
char *evidence_place(const struct split_part *stretch, uint64_t offset);
