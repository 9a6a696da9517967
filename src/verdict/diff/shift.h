/* The table `roofline_shift`, and its chart: two programs on one roofline. */
#pragma once

#include "verdict/diff/join.h"

/* Under the later result's ceilings. Adds nothing unless both results have points. */
void diff_shift_add(const struct diff_join *join, struct document *document);
