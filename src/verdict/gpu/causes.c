/* Each cause says what the launch's amounts would be without it. Their floors give the new time. */
#include "verdict/gpu/causes.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define SHORTEST_LAUNCH_SECONDS 3e-6

/* How near a limit a mended kernel is taken to come: a new one, the one that it is at already, and
 * the tensor cores' as a library's product does. */
#define USUAL_SHARE 0.8
#define BEST_SHARE 0.9
#define PRODUCT_SHARE 0.7

/* A unit that is this busy would do fewer blocks in less time. Others wait for latency. */
#define FULL_UNIT_SHARE 0.7

/* The routines for exp() and its kin load two halves of a constant for each fp64 instruction, and
 * most of their other instructions have no counterpart in fp32 either. */
#define HELPERS_OF_FP64 2
#define MOST_HELPING_SHARE (2.0 / 3)

/* From this share of its limit on, a kernel keeps its distance from whichever limit comes next. */
#define BOUND_SHARE 0.5

/* A kernel that waits for latency waits in step with its sectors, if they weigh at least this. */
#define LEAST_MEMORY_SHARE 0.1

#define NOTABLE_EXCESS 1.25
#define FEW_FOR_LIBRARY 0.5 /* blocks a unit */

/* A product sums many terms for each result, and reads its operands many times over. */
#define PRODUCT_FLOPS_A_STORED_BYTE 32
#define PRODUCT_LOADS_A_STORE 8
#define PRODUCT_FLOPS_AN_OPERAND_BYTE 25 /* more than a depthwise convolution of 7 by 7 has */
#define PRODUCT_FUSED_SHARE 0.9
#define PRODUCT_MOST_SPECIAL_SHARE 0.01

static const double *amounts_of(const struct gpu_launch_case *launch)
{
	return launch->variant->work.amounts.of;
}

static double global_sectors(const double *of)
{
	return of[GPU_LOAD_SECTORS] + of[GPU_STORE_SECTORS];
}

static double ideal_sectors(const double *of)
{
	return of[GPU_IDEAL_LOAD_SECTORS] + of[GPU_IDEAL_STORE_SECTORS];
}

static double all_sectors(const double *of)
{
	return global_sectors(of) + of[GPU_LOCAL_SECTORS];
}

static double active_share(const double *of)
{
	return of[GPU_THREAD_INSTRUCTIONS] / GPU_WARP / of[GPU_WARP_INSTRUCTIONS];
}

/* Where the traffic is in doubt, the worst is assumed, so that a gain is too low if anything. */
static double dram_bytes_of(const struct gpu_launch_case *launch)
{
	return launch->verdict.traffic.likely_bytes;
}

static double top_of(const struct gpu_floors *floors)
{
	return floors->seconds[floors->nearest];
}

static double retime(const struct gpu_launch_case *launch, const struct gpu_amounts *mended)
{
	const struct gpu_amounts *amounts = &launch->variant->work.amounts;
	double seconds = launch->variant->seconds, dram_bytes = dram_bytes_of(launch);
	double kept_sectors = all_sectors(mended->of) / all_sectors(amounts->of);
	const struct gpu_floors before = gpu_floors_of(amounts, dram_bytes, launch->roofs);
	const struct gpu_floors after = gpu_floors_of(
		mended,
		kept_sectors < 1 ? fmin(dram_bytes, all_sectors(mended->of) * GPU_SECTOR_BYTES) :
				   dram_bytes,
		launch->roofs);
	double l1_seconds = amounts->of[GPU_L1_CYCLES] / launch->roofs->unit_cycles_per_second;

	if (top_of(&before) >= BOUND_SHARE * seconds)
		return top_of(&after) /
		       fmin(top_of(&before) / seconds,
			    after.nearest == before.nearest ? BEST_SHARE : USUAL_SHARE);
	if (kept_sectors < 1 && l1_seconds >= LEAST_MEMORY_SHARE * seconds)
		return fmax(seconds * kept_sectors, top_of(&after) / USUAL_SHARE);
	return seconds - (top_of(&before) - top_of(&after));
}

static bool coalesce(const struct gpu_launch_case *launch, double *of)
{
	double kept = ideal_sectors(of) / global_sectors(of);

	(void)launch;
	of[GPU_L1_CYCLES] *= (ideal_sectors(of) + of[GPU_LOCAL_SECTORS]) / all_sectors(of);
	of[GPU_LOAD_SECTORS] = of[GPU_IDEAL_LOAD_SECTORS];
	of[GPU_STORE_SECTORS] = of[GPU_IDEAL_STORE_SECTORS];
	return kept * NOTABLE_EXCESS < 1;
}

static bool spread_over_banks(const struct gpu_launch_case *launch, double *of)
{
	of[GPU_FILL_PASSES] *= of[GPU_IDEAL_PASSES] / of[GPU_PASSES];
	of[GPU_PASSES] = of[GPU_IDEAL_PASSES];
	return amounts_of(launch)[GPU_PASSES] > NOTABLE_EXCESS * of[GPU_PASSES];
}

static bool has_splits(const struct gpu_launch_case *launch)
{
	return amounts_of(launch)[GPU_SPLITS] > 0;
}

static bool converge(const struct gpu_launch_case *launch, double *of)
{
	double active = active_share(of);

	of[GPU_WARP_INSTRUCTIONS] *= active;
	of[GPU_SPECIAL_INSTRUCTIONS] *= active;
	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++)
		of[GPU_PLAIN_SLOTS + precision] = fmax(of[GPU_PLAIN_SLOTS + precision] * active,
						       of[GPU_PLAIN_FLOPS + precision]);
	return active * NOTABLE_EXCESS < 1 && has_splits(launch);
}

static bool keep_in_registers(const struct gpu_launch_case *launch, double *of)
{
	double cycles = of[GPU_LOCAL_SECTORS] / GPU_SECTORS_A_CYCLE;

	(void)launch;
	of[GPU_L1_CYCLES] -= cycles;
	of[GPU_WARP_INSTRUCTIONS] -= fmin(of[GPU_LOCAL_INSTRUCTIONS], cycles);
	of[GPU_LOCAL_SECTORS] = 0;
	return cycles > 0;
}

/* Data that are fp64 in memory need no conversions. */
static bool narrow(const struct gpu_launch_case *launch, double *of)
{
	double conversions = of[GPU_FP64_CONVERSIONS];
	double wide = of[GPU_PLAIN_SLOTS + CUDA_FP64] / GPU_FLOPS_OF_FMA / GPU_WARP;
	double others = of[GPU_WARP_INSTRUCTIONS] - wide - conversions;
	double helpers = fmin(HELPERS_OF_FP64 * (wide - conversions), MOST_HELPING_SHARE * others);

	of[GPU_SPECIAL_INSTRUCTIONS] -= conversions;
	of[GPU_WARP_INSTRUCTIONS] -= conversions + fmax(helpers, 0);
	of[GPU_PLAIN_SLOTS + CUDA_FP32] += of[GPU_PLAIN_SLOTS + CUDA_FP64];
	of[GPU_PLAIN_SLOTS + CUDA_FP64] = 0;
	return conversions > 0 && amounts_of(launch)[GPU_PLAIN_FLOPS + CUDA_FP64] > 0;
}

static double blocks_a_unit(const struct gpu_launch_case *launch)
{
	return gpu_variant_blocks(launch->variant) / (double)launch->roofs->device->facts.units;
}

static double waves_of(const struct gpu_launch_case *launch)
{
	return blocks_a_unit(launch) /
	       fmax(gpu_resident_blocks(launch->variant, launch->roofs->device), 1);
}

static struct gpu_floors floors_of(const struct gpu_launch_case *launch)
{
	return gpu_floors_of(&launch->variant->work.amounts, dram_bytes_of(launch), launch->roofs);
}

/* The time if the last of these rounds were as full as the others, and so that much shorter. */
static double with_full_rounds(const struct gpu_launch_case *launch, double rounds)
{
	const struct gpu_floors floors = floors_of(launch);

	return fmax(launch->variant->seconds * rounds / ceil(rounds),
		    top_of(&floors) / USUAL_SHARE);
}

/* More blocks fill the empty units, and then hide each other's latency. */
static double with_more_blocks(const struct gpu_launch_case *launch)
{
	const struct gpu_variant *variant = launch->variant;
	double blocks = blocks_a_unit(launch);

	if (!variant->work.is_library)
		return blocks < 1 ? with_full_rounds(launch, waves_of(launch)) : INFINITY;
	/* A library has weighed the last few units against larger tiles already. */
	return variant->kernel->traits.helper || blocks > FEW_FOR_LIBRARY ?
		       INFINITY :
		       with_full_rounds(launch, blocks);
}

static bool fills_busiest_unit(const struct gpu_launch_case *launch)
{
	const struct gpu_floors floors = floors_of(launch);
	double blocks = blocks_a_unit(launch), mean_seconds = 0;

	for (enum gpu_bound resource = GPU_BOUND_L1; resource < GPU_RESOURCE_COUNT; resource++)
		mean_seconds = fmax(mean_seconds, floors.seconds[resource]);
	return mean_seconds * ceil(blocks) / blocks >= FULL_UNIT_SHARE * launch->variant->seconds;
}

/* One more block costs a full unit its share of the time. It costs a unit that waits for latency
 * nothing, unless it doesn't fit beside the others. */
static double without_tail(const struct gpu_launch_case *launch)
{
	double rounds = fills_busiest_unit(launch) ? blocks_a_unit(launch) : waves_of(launch);

	return rounds > 1 ? with_full_rounds(launch, rounds) : INFINITY;
}

static enum cuda_precision main_plain_precision(const double *of)
{
	enum cuda_precision most = 0;

	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++)
		if (of[GPU_PLAIN_FLOPS + precision] > of[GPU_PLAIN_FLOPS + most])
			most = precision;
	return most;
}

static bool looks_like_product(const struct gpu_variant *variant)
{
	const struct gpu_amounts *amounts = &variant->work.amounts;
	const double *of = amounts->of;
	double flops = gpu_amounts_sum(amounts, GPU_PLAIN_FLOPS);
	double stored = of[GPU_IDEAL_STORE_SECTORS];

	if (variant->work.is_library)
		return variant->call && variant->call->facts.is_product && flops > 0 &&
		       variant->call->facts.flops / PRODUCT_FLOPS_AN_OPERAND_BYTE >=
			       variant->call->facts.operand_bytes;
	return stored > 0 && flops >= PRODUCT_FLOPS_A_STORED_BYTE * stored * GPU_SECTOR_BYTES &&
	       of[GPU_IDEAL_LOAD_SECTORS] >= PRODUCT_LOADS_A_STORE * stored &&
	       flops >= PRODUCT_FUSED_SHARE * gpu_amounts_sum(amounts, GPU_PLAIN_SLOTS) &&
	       of[GPU_SPECIAL_INSTRUCTIONS] * GPU_WARP < PRODUCT_MOST_SPECIAL_SHARE * flops &&
	       !(gpu_amounts_sum(amounts, GPU_TENSOR_FLOPS) > 0);
}

static double on_tensor_cores(const struct gpu_launch_case *launch)
{
	const struct gpu_roofs *roofs = launch->roofs;
	enum cuda_precision precision = main_plain_precision(amounts_of(launch));
	double rate =
		roofs->tensor_flops_per_second[precision == CUDA_FP32 ? CUDA_TF32 : precision];
	/* A good product reads its operands about once, however often this one does. */
	double bytes = launch->variant->work.operand_bytes > 0 ?
			       dram_bytes_of(launch) :
			       launch->verdict.traffic.established_bytes;

	if (!looks_like_product(launch->variant) ||
	    !(rate > roofs->plain_flops_per_second[precision]))
		return INFINITY;
	return fmax(amounts_of(launch)[GPU_PLAIN_FLOPS + precision] / rate,
		    bytes / roofs->dram_bytes_per_second) /
	       PRODUCT_SHARE;
}

static const struct cause {
	const char *name;

	/* One of the two. The first changes the amounts, and returns whether the cause applies. */
	bool (*mend)(const struct gpu_launch_case *launch, double *amounts);
	double (*seconds_without)(const struct gpu_launch_case *launch);
	const char *remedy;
} causes[GPU_CAUSE_COUNT] = {
	{ "uncoalesced", coalesce, NULL,
	  "Let neighbouring threads touch neighbouring addresses: swap the indices, keep each "
	  "field in an array of its own, or pass the tile through shared memory." },
	{ "bank-conflicts", spread_over_banks, NULL,
	  "Pad each row of the shared array by one element, or swizzle its index. 'hwassay banks' "
	  "lists every access." },
	{ "divergence", converge, NULL,
	  "Let all threads of a warp take the same side: branch on the warp's number, or sort the "
	  "work by kind." },
	{ "spills", keep_in_registers, NULL,
	  "Allow more registers (__launch_bounds__, -maxrregcount), keep fewer values alive, and "
	  "index private arrays only by constants." },
	{ "few-blocks", NULL, with_more_blocks,
	  "Split the work into more blocks, batch several launches, or run them in parallel "
	  "streams." },
	{ "tail-wave", NULL, without_tail,
	  "Make the number of blocks a multiple of the multiprocessors, or of all that they hold "
	  "at a time." },
	{ "fp64", narrow, NULL,
	  "Unless fp64 is meant, write constants as 0.5f and call sqrtf() and its kin." },
	{ "tensor-cores", NULL, on_tensor_cores,
	  "If it is a matrix product, call cuBLAS; a simple kernel with wmma gains far less. For "
	  "fp32 that means tf32, which keeps 10 bits of each fraction." },
};

double gpu_seconds_without(enum gpu_cause cause, const struct gpu_launch_case *launch)
{
	const struct gpu_work *work = &launch->variant->work;
	struct gpu_amounts mended = work->amounts;
	double seconds = launch->variant->seconds, without = INFINITY;

	if (!(launch->roofs->instructions_per_second > 0))
		return seconds;
	if (causes[cause].seconds_without && (!work->no_counts || !work->no_flops))
		without = causes[cause].seconds_without(launch);
	else if (causes[cause].mend && !work->no_counts && !work->is_library &&
		 causes[cause].mend(launch, mended.of))
		without = retime(launch, &mended);
	return without < seconds ? fmin(fmax(without, SHORTEST_LAUNCH_SECONDS), seconds) : seconds;
}

const char *gpu_cause_name(enum gpu_cause cause)
{
	return causes[cause].name;
}

const char *gpu_cause_remedy(enum gpu_cause cause, const struct gpu_launch_case *launch)
{
	if (!launch->variant->work.is_library)
		return causes[cause].remedy;
	if (cause == GPU_CAUSE_TENSOR_CORES)
		return "Use bf16 or fp16, or allow tf32, which keeps 10 bits of each fraction: "
		       "torch.set_float32_matmul_precision('high'), or cublasSetMathMode().";
	return "Give the library larger problems, or batch several in one call.";
}

bool gpu_cause_is_in_launch(enum gpu_cause cause, const struct gpu_launch_case *launch)
{
	return cause == GPU_CAUSE_FEW_BLOCKS || cause == GPU_CAUSE_TAIL_WAVE ||
	       launch->variant->work.is_library;
}
