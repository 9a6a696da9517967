/* A gauge stands between a watched link and its target, and now and then sends a thread to the
 * link's stub instead. Gauges share their counters, so that is only a hint that the link is hot. */
#pragma once

#include "usage/translate/x86/links.h"

#define GAUGE_PASSES 4096

/* Returns its code, which leads on to `code`. Needs the runtime's lock. */
const uint8_t *gauge_write(const struct link *link, const uint8_t *code);
