/* The limits of the GPUs that a program used: from a saved report, kept from last time, or measured
 * through OpenCL. */
#pragma once

#include "assay/limits.h"
#include "usage/gpu/capture.h"

/* Adds those of each kind of device to `limits`, or a finding on why there are none. */
void gpu_limits_find(const struct gpu_capture *capture, const struct limits_source *source,
		     bool may_measure, struct document *limits);
