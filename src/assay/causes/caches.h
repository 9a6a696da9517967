/* Where each access of a trace finds its line, by models of L1, L2 and the TLB. */
#pragma once

#include "assay/causes/study.h"

/* After residence.h. Fills the steps' `access` and the instructions' `accesses`, but for the kinds
 * of miss. */
void caches_follow(struct study *study);
