/* The table `roofline`. */
#pragma once

#include "verdict/work.h"

struct table *roofline_table(struct document *document);

void roofline_table_add(struct table *table, const struct work *work,
			const struct work_placement *place, const struct roofs *roofs,
			double total_seconds);

/* With no arithmetic, the summary shows instructions in place of FLOPs. */
void roofline_table_feature(struct table *table, bool has_arithmetic);
