/* What the translator counts. Every figure that it reports is a sum of these. */
#pragma once

#include <stdint.h>

enum quantity {
	QUANTITY_INSTRUCTIONS,
	QUANTITY_SPIN_INSTRUCTIONS,
	QUANTITY_LOAD_BYTES,
	QUANTITY_STORE_BYTES,
	QUANTITY_STREAMED_BYTES, /* of non-temporal stores */

	/* Each precision in the order of enum x86_width. */
	QUANTITY_DP_SCALAR,
	QUANTITY_DP_128,
	QUANTITY_DP_256,
	QUANTITY_DP_512,
	QUANTITY_SP_SCALAR,
	QUANTITY_SP_128,
	QUANTITY_SP_256,
	QUANTITY_SP_512,
	QUANTITY_FP16,
	QUANTITY_BF16,
	QUANTITY_X87,
	QUANTITY_AMX_BF16,
	QUANTITY_FUSED_FLOPS,
	QUANTITY_AMX_INT8,

	/* Where the cache model runs in bursts. */
	QUANTITY_BURST_INSTRUCTIONS,
	QUANTITY_UNMODELLED_BYTES, /* loads and stores whose traffic is not known */

	/* Of the sampler, in marker regions: all, the translator's, and the program's in bursts. */
	QUANTITY_PERIODS,
	QUANTITY_ADDED_PERIODS,
	QUANTITY_BURST_PERIODS,

	/* From the cache model, in bytes. */
	QUANTITY_L2_BYTES,
	QUANTITY_L3_BYTES,
	QUANTITY_DRAM_LOADS,
	QUANTITY_DRAM_ALLOCATES,
	QUANTITY_DRAM_WRITE_BACKS,
	QUANTITY_DRAM_WITH_HALF_L3,

	QUANTITY_COUNT,
	QUANTITY_FIRST_TRAFFIC = QUANTITY_L2_BYTES,
};

#define TRAFFIC_COUNT (QUANTITY_COUNT - QUANTITY_FIRST_TRAFFIC)

struct quantities {
	uint64_t of[QUANTITY_COUNT];
};

static inline void quantities_add(struct quantities *sum, const struct quantities *part)
{
	for (int i = 0; i < QUANTITY_COUNT; i++)
		sum->of[i] += part->of[i];
}

static inline void quantities_scale_traffic(struct quantities *work, double scale)
{
	for (int i = QUANTITY_FIRST_TRAFFIC; i < QUANTITY_COUNT; i++)
		work->of[i] = (uint64_t)((double)work->of[i] * scale);
}
