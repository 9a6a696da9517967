/* The table `ceilings`: the lines of a roofline chart. */
#pragma once

#include "verdict/roofs.h"

/* The CPU's ceiling for each level of memory. */
void ceilings_add_levels(struct document *document, const struct roofs *roofs);

/* The CPU's best at that precision. */
void ceilings_add_best(struct document *document, const struct roofs *roofs,
		       enum roof_precision precision);

/* The rate that the CPU allows for some mix of arithmetic, most of it of that kind. */
void ceilings_add_mix(struct document *document, const struct roofs *roofs, const char *name,
		      enum roof_precision precision, enum cpu_width width, double flops_per_second);

/* A chart of the scope's ceilings. Points come from the table `roofline`, if `with_points`. */
void ceilings_add_chart(struct document *document, const struct roofs_scope *scope,
			bool with_points);

/* A sentence, the ceilings and a chart for each device and thread count in `limits`, and a warning
 * if a figure in a CPU's sentence was disturbed. With `opencl_only` the CPU is passed over. */
void ceilings_describe(const struct document *limits, bool opencl_only, struct document *document);
