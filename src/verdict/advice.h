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
