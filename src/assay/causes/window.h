/* A segment's window: its first steps, which are replayed over and over until no branch or load
 * misses. That gives the time of the core alone. */
#pragma once

#include "assay/causes/player.h"

/* Gives each segment one, if enough of its first steps fit in L1. */
void window_plan(struct study *study);

/* From the start of its segment, where it leaves the player too. Returns cycles. */
double window_time(struct player *player, size_t segment);
