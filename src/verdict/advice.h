/* A placement in words. Each function returns a new string. */
#pragma once

#include "verdict/work.h"

/* "bound by DRAM bandwidth, at 93% of 41.2 GB/s". */
char *advice_bound(const struct work *work, const struct work_placement *place,
		   const struct roofs *roofs);

/* What the reader should know beside that, as clauses with semicolons between them; or NULL. */
char *advice_remarks(const struct work *work, const struct work_placement *place,
		     const struct roofs *roofs);

/* The kind of arithmetic that sets the compute ceiling: "fp64 256-bit FMA". */
char *advice_arithmetic(const struct work *work, const struct work_placement *place);

/* Adds a finding if the program may have run work on a GPU, which the counts leave out. */
void advice_warn_of_devices(const struct counts *counts, struct document *document);
