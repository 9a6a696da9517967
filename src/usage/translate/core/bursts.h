/* When the cache model runs in a sampled process: in bursts, for all of its threads at once.
 *
 * A burst first warms the caches, and then measures. For each site the image keeps how many of its
 * runs fell in bursts and how many were measured, from which hwassay scales time and traffic. */
#pragma once

#include "usage/translate/core/thread.h"

/* For a new image, before its first thread starts. */
void bursts_begin(void);
void bursts_after_fork(void);

/* A sample at this point of the grid has found a thread in the runtime, or else at work in the
 * block with this site. */
void bursts_tick(uint64_t grid_time, bool is_in_runtime, uint32_t site);

/* Whether the process is in another phase than the thread. */
bool bursts_have_moved_on(const struct runtime_thread *thread);

/* Brings the calling thread into the process's phase, as dispatch_switch_variant() demands. */
void bursts_follow(struct runtime_thread *thread);

/* For a thread that ends, and for one that ends its process. */
void bursts_leave(struct runtime_thread *thread);
void bursts_end_process(void);
