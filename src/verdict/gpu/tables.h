/* A judgement, as the tables and sentences that docs/cuda.md describes. */
#pragma once

#include "verdict/gpu/judgement.h"

/* Adds `gpu_kernels`, and a roofline for each device whose limits were measured. */
void gpu_tabulate_kernels(const struct gpu_judgement *judgement, struct document *document);

void gpu_tabulate_causes(const struct gpu_judgement *judgement, struct document *document);

/* Adds `gpu_ranges`, and to `metrics` the sums of the whole run and of each range. */
void gpu_tabulate_sums(const struct gpu_judgement *judgement, struct document *document);

/* Adds the summary, and a finding if the host or the copies hold the GPUs back. Their idling is not
 * judged if the host was slowed. */
void gpu_describe_run(const struct gpu_judgement *judgement, bool host_was_slowed,
		      struct document *document);
