/* Where a trace's lines are before it first uses them: in L2, in L3 or in DRAM.
 *
 * A trace is too short to show that. The counted run's cache model tells how many come from each
 * level, and the time of the tracer's first load tells which. That time alone would find too many
 * in DRAM, since others take over a shared L3 during the pause. */
#pragma once

#include "assay/causes/study.h"

/* After places.h. Fills `stays_in_l2`, `is_cold`, `cold_count` and `writes_back`. */
void residence_find(struct study *study);

/* The lines that came last, to tell whether the next continues a stream. Zeroed is empty. */
#define RESIDENCE_RECENT_SLOTS 4093
struct residence_recent {
	uint32_t count;
	struct {
		uint64_t line;
		uint32_t count;
	} slots[RESIDENCE_RECENT_SLOTS];
};

/* `line` is an address divided by the size of a line. */
bool residence_continues_stream(struct residence_recent *recent, uint64_t line);
