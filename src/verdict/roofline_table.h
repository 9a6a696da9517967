/* The table `roofline`. */
#pragma once

#include "verdict/causes/explanation.h"
#include "verdict/work.h"

struct table *roofline_table(struct document *document);

struct row *roofline_table_add(struct table *table, const struct work *work,
			       const struct work_placement *place, const struct roofs *roofs,
			       double total_seconds);

/* Gives the row its top cause, its modelled time and its advice. */
void roofline_table_explain(struct row *row, const struct explanation *explanation,
			    const struct split_part *part);

/* Chooses the rows and columns of the terminal summary, once the table is full. */
void roofline_table_feature(struct table *table, bool has_arithmetic);
