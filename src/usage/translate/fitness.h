/* Whether this machine, and any sandbox around hwassay, allow what the translator has to do. */
#pragma once

#include "base/error.h"

/* Tries each thing in a child process. Returns 0, or -ENOTSUP with the first that failed. */
int fitness_check(struct error *err);
