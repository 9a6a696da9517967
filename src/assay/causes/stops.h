/* Halts a replay at a chosen step, at next to no cost to the code that it runs.
 *
 * The replay runs the program's own bytes at their own addresses. One instruction, the site, is
 * patched to count its passes down. The rarest that will do is chosen. */
#pragma once

#include "assay/causes/study.h"

#define STOPS_MOST_PATCH_BYTES 48
#define STOPS_MOST_DETOUR_BYTES 128
#define STOPS_TRAP 0xcc /* int3 */

/* Divides the last part of the trace into segments that end at stops. If it can't be, they have no
 * stops, and the trace is not replayed. False if one long string leaves nothing to divide. */
bool stops_plan_segments(struct study *study);

/* A stop shortly before `end`, which is before the trace's last instruction. */
struct study_stop stops_plan(const struct study *study, size_t start, size_t end);

/* Where things are in the replay's process, all within 2 GiB of the site. */
struct stops_places {
	uint64_t shift; /* from the replay's address of the site to the program's */
	uint64_t counter;
	uint64_t exit;
	uint64_t detour; /* room for STOPS_MOST_DETOUR_BYTES, which this fills */
};

struct stops_patch {
	uint8_t *at;
	size_t size;
	uint8_t bytes[STOPS_MOST_PATCH_BYTES];
};

void stops_make_patch(const struct study *study, const struct study_stop *stop,
		      const struct stops_places *places, struct stops_patch *patch);
