/* The table `annotated_source`: a listing's instructions, summed by source line. */
#pragma once

#include "assay/annotate/listing.h"

struct table *annotate_lines_table(enum annotate_source source, struct document *document);
void annotate_lines_add(struct table *table, const struct annotate_listing *listing,
			enum annotate_source source);
