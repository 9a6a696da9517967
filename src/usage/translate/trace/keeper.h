/* Runs a process in the program's memory, without the program finding that it has had a child.
 *
 * The kernel books a child's time to whoever waits for it. So the work is done by a grandchild,
 * whose parent, the keeper, has the kernel discard it. The keeper itself uses next to nothing and
 * sends no signal. Only a wait with __WALL or __WCLONE could find it, and none may overlap it. */
#pragma once

#include <sys/resource.h>

/* Returns when `work` has ended, or at once if it can't be run unseen. One thread at a time, with
 * signals blocked. */
void keeper_run(int (*work)(void *), void *stack_top, void *context);

/* Call it before the program waits for any child at all. It returns once no keeper is left, and
 * this process then has no more. */
void keeper_retire(void);

/* What this process's keepers have added to the usage of its children. They have each slept, so
 * `ru_nvcsw` is 0 only if there was none. */
struct rusage keeper_usage(void);
