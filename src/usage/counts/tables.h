/* From finished counts to a document's tables. */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"

/* Adds the tables `metrics`, `functions` and `programs`, the cache model's conditions, and findings
 * for whatever is missing. */
void counts_tabulate(const struct counts *counts, struct document *document);

/* The tables `mix` and `mix_extensions`. */
void counts_tabulate_mix(const struct counts *counts, struct document *document);

/* The table `loops`, by instructions, with a finding for each hot one that is not vectorised. */
void counts_tabulate_loops(const struct counts *counts, struct document *document);

/* The same table, for a caller that chooses the rows and adds columns. */
struct table *counts_loop_table(struct document *document);
struct row *counts_add_loop_row(struct table *table, const struct counts *counts,
				const struct counts_loop *loop);

/* Parts of counts_tabulate(). The second adds each process's metrics too, if there are several. */
void counts_tabulate_functions(const struct counts *counts, struct document *document);
void counts_tabulate_programs(const struct counts *counts, struct document *document);
