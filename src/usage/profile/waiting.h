/* Code that runs only because a thread has to wait: MPI, and the barriers of threading runtimes. */
#pragma once

#include "usage/profile/profile.h"

/* Beyond loops around `pause`, which need no name. */
bool profile_leaf_only_waits(const struct profile_leaf *leaf);
