/* Decides which launches to count, and makes each of those run alone.
 *
 * Counting waits for the kernel, and a kernel may itself wait for something that the program has
 * yet to do. So a first launch is only a probe: it runs unpatched, and we see whether it ends by
 * itself and how long it takes. No wait of a probe is without a limit. */
#pragma once

#include "usage/gpu/collector/variants.h"

enum counting_plan { COUNTING_PLAIN, COUNTING_PROBE, COUNTING_PATCHED };

/* One launch, from counting_enter() to counting_leave(). */
struct counting_pass {
	enum counting_plan plan;
	CUdevice device;
	uint64_t start;
};

void counting_start(uint64_t budget_nanoseconds, const char *wanted_path);
bool counting_is_on(void);

/* Whether the first launch of a function may be counted, so that its variant is needed early. */
bool counting_has_wishes(void);

/* Before a launch; `variant` is NULL for a new function. */
struct counting_pass counting_enter(const struct collector_launch *launch,
				    struct launch_variant *variant);
void counting_leave(const struct counting_pass *pass, const struct collector_launch *launch,
		    struct launch_variant *variant, bool succeeded);

/* Around anything else that must not meet a counted launch. A graph that is launched while
 * patching is on gives wrong results. */
void counting_keep_out(void);
void counting_allow(void);

/* Keeps all of those out instead, if none is under way. Follow success with counting_allow(). */
bool counting_try_alone(void);

/* Waiting for the GPU would spoil a stream's capture. Call it with counting kept out. */
void counting_note_capture(int change);

/* Counts no more, and waits a little to be alone. Returns as counting_try_alone(). */
bool counting_stop(void);
