/* What the other parts of the collector may ask of its life. */
#pragma once

#include "usage/gpu/collector/hooks.h"

/* For a hook: CUPTI serves one client, and the program comes first. */
void life_make_way(const struct hook_use *use, struct hook_call *call);
