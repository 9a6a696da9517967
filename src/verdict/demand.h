/* Which of the CPU's ceilings a program needs, and which of them its rates call into question. */
#pragma once

#include "limits/cpu/ceilings.h"
#include "usage/counts/counts.h"
#include "verdict/roofs.h"

/* The set of parts that could bear on its verdict, on any machine whose widest vectors are these.
 */
unsigned demand_parts(const struct counts *counts, enum cpu_width widest);

struct demand_doubts {
	unsigned beaten;    /* hot code goes past these parts' ceilings */
	unsigned disturbed; /* hot code seems held by these, but they may be too low */
	double shares[CEILINGS_PART_COUNT]; /* the highest of each such part; 0 for the others */
};

struct demand_doubts demand_doubts(const struct counts *counts, const struct roofs *roofs);

/* The set of parts whose ceilings are marked as disturbed. */
unsigned demand_disturbed_parts(const struct roofs *roofs);

/* A warning for each kind of doubt, and for a needed bandwidth of DRAM that is missing.
 * `is_remeasured` says that the ceilings in doubt have had their second chance. */
void demand_warn(const struct counts *counts, const struct roofs *roofs, bool is_remeasured,
		 struct document *document);
