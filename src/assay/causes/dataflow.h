/* Links each modelled step to the earlier ones that it waits for, through registers, flags and
 * memory, and tells misses that wait on one another from those that don't. */
#pragma once

#include "assay/causes/study.h"

/* After caches.h and branches.h. */
void dataflow_link(struct study *study);
