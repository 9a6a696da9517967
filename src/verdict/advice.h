/* A placement in words. Each function returns a new string. */
#pragma once

#include "verdict/work.h"

/* "bound by DRAM bandwidth, at 93% of 41.2 GB/s". */
char *advice_bound(const struct work *work, const struct work_placement *place,
		   const struct roofs *roofs);

/* What would help, as clauses with semicolons between them. NULL if there is nothing to say. */
char *advice_remedy(const struct work *work, const struct work_placement *place,
		    const struct roofs *roofs);

/* The kind of arithmetic that sets the compute ceiling: "fp64 256-bit FMA". */
char *advice_arithmetic(const struct work *work, const struct work_placement *place);

/* "7%", "0.4%". */
struct unit_text advice_percent(double share);
