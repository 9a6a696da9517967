/* One loop in a race, which runs over the whole arrays or, if they are long, over slices of them.
 */
#pragma once

#include "limits/cpu/race.h"

struct racer {
	struct workload *workload;
	struct stream_variant variant;
	struct race_passes passes;
	struct trial trial;
	double pass_per_repeat;
};

/* Its variant must be set, and it must not move afterwards. Release its trial. */
void racer_prepare(struct racer *racer, struct workload *workload);

/* What its samples so far make of a whole pass. */
struct trial_result racer_pass(const struct racer *racer);

/* Ordinary stores leave dirty lines for later work to pay for, and the others leave none. So this
 * runs untimed slices, until the caches are as this loop keeps them. */
void racer_settle_caches(struct racer *racer);

bool racer_is_sliced(const struct workload *workload, const struct stream_kernel *kernel);

/* As workload_level() gives it. */
unsigned racer_level(const struct workload *workload, const struct stream_variant *variant);
