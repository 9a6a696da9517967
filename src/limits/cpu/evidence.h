/* Joins two measurements of the same CPUs' ceilings. */
#pragma once

#include "limits/cpu/ceilings.h"

/* A new document with the higher row of each kernel, which is disturbed only if both were. An
 * undisturbed row of `found` wins even if it is lower, where its part is among `suspect_parts` or
 * it is so much lower that the machine must have changed. */
struct document *evidence_join(const struct document *kept, const struct document *found,
			       unsigned suspect_parts);

/* Whether the part has a row with no rate, as when memory was short. */
bool evidence_has_gap(const struct document *limits, enum ceilings_part part);
