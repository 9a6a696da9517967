/* The devices of a report: their claims, and the limits of those that are not CPUs. */
#pragma once

#include "base/error.h"
#include "limits/gpu/suite.h"

extern const struct gpu_request devices_roofline_tests;

/* Adds every claim, and what a roofline needs of each chosen OpenCL device: `flops`, and
 * `bandwidth` with a `level` for each row. Fails if the choice names a device that isn't there. */
int devices_survey(const struct device_choice *choice, struct document *document,
		   struct error *err);

/* Without -d, adds a note that names the GPUs which were left alone, if there are any. */
void devices_mention_passed_over(const struct device_choice *choice, struct document *document);
