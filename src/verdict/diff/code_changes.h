/* The table `code_changes`: the parts of two programs, ranked by what each gained or lost. */
#pragma once

#include "verdict/diff/join.h"

/* By seconds if both results have them for their parts, and else by instructions. */
void diff_code_changes_add(const struct diff_join *join, struct document *document);
