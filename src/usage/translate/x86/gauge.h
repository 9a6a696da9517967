/* Two ways to learn that code is hot, both of which send a thread to a link's stub. They need the
 * runtime's lock. */
#pragma once

#include "usage/translate/x86/block.h"

#define GAUGE_PASSES 4096

/* The cheaper one, at the start of a block where the flags are dead. Its LINK_ALARM is taken from
 * GAUGE_PASSES runs on, beyond the `runs` so far. */
void gauge_write_alarm(const struct code_block *block, uint64_t runs);

/* A gauge stands between a watched link and its target's `code`, and fills once in GAUGE_PASSES.
 * Gauges share their counters, so that is only a hint. Returns its code. */
const uint8_t *gauge_write(const struct link *link, const uint8_t *code);
