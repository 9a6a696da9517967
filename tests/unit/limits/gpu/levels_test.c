/* The cache levels in a GPU's latency curve. */
#include "limits/gpu/levels.h"

#include "base/memory.h"
#include "support/unit.h"

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)

/* Measured on an H200. Only ratios matter, so the times are in cycles. */
static const struct gpu_point hopper[] = {
	{ KIB(16), 40 },  { KIB(64), 40 },  { KIB(128), 40 },  { KIB(512), 288 },
	{ MIB(4), 288 },  { MIB(16), 288 }, { MIB(24), 340 },  { MIB(32), 498 },
	{ MIB(48), 555 }, { MIB(64), 665 }, { MIB(128), 665 }, { MIB(512), 665 },
};

static void a_cache_in_two_partitions_is_one_level(void **state)
{
	struct gpu_levels levels =
		gpu_levels_find(hopper, ARRAY_LENGTH(hopper), GPU_LEVEL_STEP, true);

	(void)state;
	assert_int_equal(levels.count, 3);
	assert_int_equal(levels.at[0].size_bytes, KIB(128));
	assert_string_equal(levels.at[1].name, "L2");
	assert_int_equal(levels.at[1].full_speed_bytes, MIB(16));
	assert_int_equal(levels.at[1].size_bytes, MIB(48));
	assert_string_equal(gpu_levels_name(&levels, KIB(1)), "L1");
	assert_null(gpu_levels_name(&levels, MIB(32)));
	assert_string_equal(gpu_levels_name(&levels, MIB(4096)), "DRAM");
}

static void a_curve_that_ends_in_a_cache_gives_it_no_size(void **state)
{
	struct gpu_levels levels = gpu_levels_find(hopper, 6, GPU_LEVEL_STEP, false);

	(void)state;
	assert_int_equal(levels.count, 2);
	assert_string_equal(levels.at[1].name, "L2");
	assert_int_equal(levels.at[1].size_bytes, 0);
	assert_null(gpu_levels_name(&levels, MIB(64)));
}

static void disturbed_points_make_no_level(void **state)
{
	struct gpu_point noisy[ARRAY_LENGTH(hopper)];
	struct gpu_levels levels;

	(void)state;
	memcpy(noisy, hopper, sizeof(noisy));
	noisy[0].seconds = noisy[1].seconds = 120;
	noisy[4].seconds = 900;
	levels = gpu_levels_find(noisy, ARRAY_LENGTH(noisy), GPU_LEVEL_STEP, true);
	assert_int_equal(levels.count, 3);
	assert_near(noisy[levels.at[0].typical_point].seconds, 40, 0);
	assert_near(noisy[levels.at[1].typical_point].seconds, 288, 0);
}

static void a_tlbs_reach_is_no_level(void **state)
{
	const struct gpu_point guest[] = { { KIB(8), 4 },    { KIB(32), 4 },   { MIB(8), 500 },
					   { MIB(64), 520 }, { MIB(96), 820 }, { MIB(512), 880 } };
	struct gpu_levels levels =
		gpu_levels_find(guest, ARRAY_LENGTH(guest), CPU_LEVEL_STEP, true);

	(void)state;
	assert_int_equal(levels.count, 2);
	assert_string_equal(levels.at[1].name, "DRAM");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cache_in_two_partitions_is_one_level),
		cmocka_unit_test(a_curve_that_ends_in_a_cache_gives_it_no_size),
		cmocka_unit_test(disturbed_points_make_no_level),
		cmocka_unit_test(a_tlbs_reach_is_no_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
