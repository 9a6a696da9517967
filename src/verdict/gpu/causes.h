/* Why a launch takes longer than it need, and how long it would take without each cause. */
#pragma once

#include "verdict/gpu/bound.h"

enum gpu_cause {
	GPU_CAUSE_UNCOALESCED,
	GPU_CAUSE_BANK_CONFLICTS,
	GPU_CAUSE_DIVERGENCE,
	GPU_CAUSE_SPILLS,
	GPU_CAUSE_FEW_BLOCKS,
	GPU_CAUSE_TAIL_WAVE,
	GPU_CAUSE_FP64,
	GPU_CAUSE_TENSOR_CORES,
	GPU_CAUSE_COUNT,
};

struct gpu_launch_case {
	const struct gpu_variant *variant;
	const struct gpu_roofs *roofs;
	struct gpu_launch_verdict verdict;
};

/* The launch's own time, if the cause doesn't apply. */
double gpu_seconds_without(enum gpu_cause cause, const struct gpu_launch_case *launch);

/* The rest is for a launch to which it applies. */
const char *gpu_cause_name(enum gpu_cause cause);
const char *gpu_cause_remedy(enum gpu_cause cause, const struct gpu_launch_case *launch);

/* New strings. The line is "file:N" in the kernel, or NULL if the cause has none or it is unknown.
 */
char *gpu_cause_evidence(enum gpu_cause cause, const struct gpu_launch_case *launch);
char *gpu_cause_line(enum gpu_cause cause, const struct gpu_launch_case *launch);

/* Whether the remedy lies where the kernel is launched, and not in its code. */
bool gpu_cause_is_in_launch(enum gpu_cause cause, const struct gpu_launch_case *launch);
