/* The tables through which indirect branches find their landing pads, by the low bits of the
 * target. Each variant has its own. Changing them needs the runtime's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "usage/translate/core/variant.h"

/* Call it after the program is loaded, so that it keeps its fixed addresses. False if no address is
 * free. */
bool lookup_map(void);

bool lookup_overlaps(uint64_t start, uint64_t end);

/* Its first use fills it. */
const void **lookup_table(enum code_variant variant);

/* The first pad that a branch to `pc` would try, or gate_lookup_miss. */
const void *lookup_first_pad(enum code_variant variant, uint64_t pc);

void lookup_enter(enum code_variant variant, uint64_t pc, const void *pad);
void lookup_empty(void);

/* Removes the pad for `pc`, and with it those for addresses with the same low bits. */
void lookup_remove(enum code_variant variant, uint64_t pc);

/* Never 0. A pad from an earlier epoch may have been removed. */
uint8_t lookup_epoch(void);
void lookup_next_epoch(void);
