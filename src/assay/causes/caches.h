/* Where each access of a trace finds its line. L1, L2 and the TLB are modelled. Beyond them a guest
 * has no fixed share of anything, so L3 is told from DRAM by how long the line's first load took.
 */
#pragma once

#include "assay/causes/study.h"

/* After places.h. Fills `stays_in_l2`, `is_cold`, the steps' `access` and the instructions'
 * `accesses`, but for the kinds of miss. */
void caches_follow(struct study *study);
