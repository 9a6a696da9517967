#include "verdict/gpu/bound.h"

#include <math.h>

/* Further from every ceiling, a kernel is held back by latency and not by any of them. */
#define LEAST_BINDING_SHARE 0.4

/* From here on a limit binds, whatever else may. */
#define CERTAIN_SHARE 0.6

/* No launch beats a ceiling by this much, unless its counts are those of other work. */
#define HIGHEST_CREDIBLE_SHARE 1.25

/* Arithmetic that takes this part of the issue slots is the reason why those are full. */
#define MOSTLY 0.8

/* From the CUDA occupancy calculator, for compute capability 7.0 and later. */
#define PARTITIONS 4
#define REGISTER_GRAIN 256
#define SHARED_GRAIN_BYTES 128

const char *gpu_bound_name(enum gpu_bound bound)
{
	static const char *const names[GPU_BOUND_COUNT] = {
		"DRAM",	   "L2",      "L1",    "shared", "tensor",
		"compute", "special", "issue", "memory", "none",
	};

	return names[bound];
}

static double time_for(double amount, double per_second)
{
	return per_second > 0 ? amount / per_second : 0;
}

static void add_arithmetic(struct gpu_floors *floors, const double *of,
			   const struct gpu_roofs *roofs)
{
	double fp64_seconds = 0, other_seconds = 0;

	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++) {
		double tensor = of[GPU_TENSOR_FLOPS + precision];
		double tensor_rate = roofs->tensor_flops_per_second[precision];
		double slots = of[GPU_PLAIN_SLOTS + precision];
		double plain_rate = roofs->plain_flops_per_second[precision];

		floors->seconds[GPU_BOUND_TENSOR] += time_for(tensor, tensor_rate);
		*(precision == CUDA_FP64 ? &fp64_seconds : &other_seconds) +=
			time_for(slots, plain_rate);
		floors->lacks_roof |=
			(tensor > 0 && !(tensor_rate > 0)) || (slots > 0 && !(plain_rate > 0));
	}
	floors->seconds[GPU_BOUND_COMPUTE] = fmax(fp64_seconds, other_seconds);
}

/* L1 writes through, so every stored sector reaches L2. */
struct gpu_floors gpu_floors_of(const struct gpu_amounts *amounts, double dram_bytes,
				const struct gpu_roofs *roofs)
{
	const double *of = amounts->of;
	struct gpu_floors floors = { .lacks_roof = !(roofs->instructions_per_second > 0) };
	double passes = of[GPU_PASSES] - of[GPU_FILL_PASSES];
	double *seconds = floors.seconds;

	seconds[GPU_BOUND_DRAM] = time_for(dram_bytes, roofs->dram_bytes_per_second);
	seconds[GPU_BOUND_L2] =
		time_for(of[GPU_STORE_SECTORS] * GPU_SECTOR_BYTES, roofs->l2_bytes_per_second);
	seconds[passes > of[GPU_L1_CYCLES] ? GPU_BOUND_SHARED : GPU_BOUND_L1] =
		time_for(passes + of[GPU_L1_CYCLES], roofs->unit_cycles_per_second);
	seconds[GPU_BOUND_SPECIAL] =
		time_for(of[GPU_SPECIAL_INSTRUCTIONS], roofs->special_instructions_per_second);
	seconds[GPU_BOUND_ISSUE] =
		time_for(of[GPU_WARP_INSTRUCTIONS], roofs->instructions_per_second);
	add_arithmetic(&floors, of, roofs);
	if (seconds[GPU_BOUND_TENSOR] > 0) {
		seconds[GPU_BOUND_L1] /= roofs->clock_share_under_load;
		seconds[GPU_BOUND_SHARED] /= roofs->clock_share_under_load;
		seconds[GPU_BOUND_SPECIAL] /= roofs->clock_share_under_load;
		seconds[GPU_BOUND_ISSUE] /= roofs->clock_share_under_load;
	}
	for (enum gpu_bound resource = 0; resource < GPU_RESOURCE_COUNT; resource++)
		if (seconds[resource] > seconds[floors.nearest])
			floors.nearest = resource;
	return floors;
}

static enum gpu_bound name_bound(const struct gpu_launch_verdict *verdict,
				 const struct gpu_variant *variant)
{
	const struct gpu_floors *floors = &verdict->floors;
	double share = verdict->least_seconds / variant->seconds;
	bool may_be_memory = verdict->doubtful_seconds >
			     fmax(verdict->least_seconds, LEAST_BINDING_SHARE * variant->seconds);
	bool is_all_known =
		!variant->work.no_counts && !variant->work.no_flops && !floors->lacks_roof;

	if (!(share <= HIGHEST_CREDIBLE_SHARE))
		return GPU_BOUND_UNKNOWN;
	if (share < CERTAIN_SHARE && may_be_memory)
		return isnan(verdict->traffic.touched_bytes) ? GPU_BOUND_UNKNOWN : GPU_BOUND_MEMORY;
	if (share < CERTAIN_SHARE && !is_all_known)
		return GPU_BOUND_UNKNOWN;
	if (share < LEAST_BINDING_SHARE)
		return GPU_BOUND_NONE;
	if (floors->nearest == GPU_BOUND_ISSUE &&
	    floors->seconds[GPU_BOUND_COMPUTE] >= MOSTLY * verdict->least_seconds)
		return GPU_BOUND_COMPUTE;
	return floors->nearest;
}

struct gpu_launch_verdict gpu_judge_launch(const struct gpu_variant *variant,
					   const struct gpu_roofs *roofs)
{
	struct gpu_launch_verdict verdict = { .traffic = gpu_traffic_of(variant, roofs->device) };
	const struct gpu_traffic *traffic = &verdict.traffic;

	verdict.floors = gpu_floors_of(&variant->work.amounts, traffic->established_bytes, roofs);
	verdict.least_seconds = verdict.floors.seconds[verdict.floors.nearest];
	verdict.doubtful_seconds = time_for(traffic->likely_bytes, roofs->dram_bytes_per_second);
	verdict.bound = name_bound(&verdict, variant);
	return verdict;
}

static double round_up(double amount, double grain)
{
	return ceil(amount / grain) * grain;
}

double gpu_resident_blocks(const struct gpu_variant *variant, const struct gpu_device *device)
{
	const struct cuda_log_device *unit = &device->facts;
	double warps = gpu_variant_block_warps(variant);
	double warp_registers =
		round_up((double)variant->facts.registers * GPU_WARP, REGISTER_GRAIN);
	double shared_bytes =
		round_up((double)variant->facts.shared_bytes + (double)unit->block_reserved_bytes,
			 SHARED_GRAIN_BYTES);
	double most_warps = fmin(
		(double)unit->unit_threads / GPU_WARP,
		PARTITIONS * floor((double)unit->unit_registers / PARTITIONS / warp_registers));

	return floor(fmin(fmin(most_warps / warps, (double)unit->unit_shared_bytes / shared_bytes),
			  (double)unit->unit_blocks));
}

double gpu_occupancy(const struct gpu_variant *variant, const struct gpu_device *device)
{
	return gpu_resident_blocks(variant, device) * gpu_variant_block_warps(variant) * GPU_WARP /
	       (double)device->facts.unit_threads;
}
