/* The verdict on made-up counts, under round ceilings. */
#include "support/unit.h"

#include "verdict/advice.h"
#include "verdict/roofline.h"

#include <stdlib.h>

/* One core at 1 GHz with two FMA units of 512 bits. */
static struct roofs machine(void)
{
	struct roofs roofs = { .threads = 1, .bytes_per_second = { 128e9, 64e9, 32e9, 10e9 } };

	for (enum roof_precision p = 0; p < ROOF_PRECISION_COUNT; p++) {
		for (enum cpu_width w = 0; w < CPU_WIDTH_COUNT; w++) {
			double lanes = cpu_width_lanes(w, p == ROOF_FP64 ? 8 : 4);

			roofs.rates[p][w] =
				(struct roof_rates){ 4e9 * lanes, 2e9 * lanes, 4e9 * lanes, false };
		}
	}
	return roofs;
}

static struct work arithmetic(enum cpu_width width, double flops, bool fused, double seconds)
{
	struct work work = {
		.instructions = flops / cpu_width_lanes(width, 8),
		.flops = flops,
		.fused_flops = fused ? flops : 0,
		.seconds = seconds,
		.translated_seconds = NAN,
		.threads = 1,
		.is_vectorised = width != CPU_WIDTH_SCALAR,
	};

	work.flops_by_kind[ROOF_FP64][width] = flops;
	return work;
}

static struct work triad(double seconds)
{
	struct work work = arithmetic(CPU_WIDTH_512, 2e9, true, seconds);

	work.bytes[ROOF_L1] = 24e9;
	work.bytes[ROOF_L2] = work.bytes[ROOF_L3] = work.bytes[ROOF_DRAM] = 32e9;
	return work;
}

static struct work_placement assert_verdict(struct work work, enum roof bound, const char *words)
{
	struct roofs roofs = machine();
	struct work_placement place = work_place(&work, &roofs);
	char *limit = advice_bound(&work, &place, &roofs);
	char *remarks = advice_remarks(&work, &place, &roofs);
	char sentence[1024];

	snprintf(sentence, sizeof(sentence), "%s; %s", limit, remarks ? remarks : "");
	free(limit);
	free(remarks);
	assert_string_equal(roof_name(place.bound), roof_name(bound));
	assert_contains(sentence, words);
	return place;
}

static void a_triad_is_bound_by_dram(void **state)
{
	(void)state;
	assert_near(assert_verdict(triad(4), ROOF_DRAM, "at 80% of 10.0 GB/s").share, 0.8, 1e-9);
}

static void the_compute_ceiling_follows_width_and_fusion(void **state)
{
	(void)state;
	assert_verdict(arithmetic(CPU_WIDTH_512, 32e9, true, 1), ROOF_COMPUTE,
		       "at 100% of 32.0 GFLOP/s for fp64 512-bit FMA code");
	assert_verdict(arithmetic(CPU_WIDTH_512, 16e9, false, 1), ROOF_COMPUTE,
		       "100% of 16.0 GFLOP/s for fp64 512-bit code");
	assert_verdict(arithmetic(CPU_WIDTH_SCALAR, 3e9, true, 1), ROOF_COMPUTE,
		       "75% of 4.00 GFLOP/s for fp64 scalar FMA code (the machine's best is 32.0 "
		       "GFLOP/s)");
}

static void mixed_widths_share_the_time(void **state)
{
	struct work work = arithmetic(CPU_WIDTH_512, 36e9, true, 4);

	(void)state;
	work.flops_by_kind[ROOF_FP64][CPU_WIDTH_512] = 32e9;
	work.flops_by_kind[ROOF_FP64][CPU_WIDTH_SCALAR] = 4e9;
	assert_near(assert_verdict(work, ROOF_COMPUTE, "50%").compute_ceiling, 18e9, 1);
}

static void time_in_the_kernel_or_waiting_is_no_bound(void **state)
{
	struct work work = triad(8);

	(void)state;
	assert_verdict(work, ROOF_DRAM, "no limit holds it (40% of DRAM bandwidth)");
	work.idle_share = 0.6;
	assert_verdict(work, ROOF_NONE, "in the kernel or waiting");
}

static void translated_time_gives_only_a_lower_bound(void **state)
{
	struct work work = triad(NAN);

	(void)state;
	assert_true(isnan(assert_verdict(work, ROOF_DRAM, "by its counts").share));
	work.translated_seconds = 8;
	assert_true(assert_verdict(work, ROOF_DRAM, "at least 40%").is_lower_bound);
}

static void integer_code_is_given_no_bound(void **state)
{
	struct work work = { .instructions = 3e9, .bytes = { 1e9 }, .seconds = 1, .threads = 1 };

	(void)state;
	assert_verdict(work, ROOF_NONE, "no floating point");
}

static void an_interpreter_is_given_no_bound(void **state)
{
	struct work work = arithmetic(CPU_WIDTH_SCALAR, 2e7, false, 1);

	(void)state;
	work.instructions = 5e9;
	work.bytes[ROOF_L1] = 20e9;
	assert_verdict(work, ROOF_NONE, "no limit holds it");
}

static void without_time_only_heavy_traffic_binds_integer_code(void **state)
{
	struct work work = { .instructions = 1e9, .bytes = { 1e9, 0, 0, 1e9 }, .seconds = NAN };

	(void)state;
	assert_verdict(work, ROOF_NONE, "no limit");
	work.instructions = 1e8;
	assert_verdict(work, ROOF_DRAM, "by its counts");
}

static void a_program_that_used_a_gpu_is_told_so(void **state)
{
	const struct counts counts = { .total.of[QUANTITY_INSTRUCTIONS] = 1000,
				       .device_runtimes = (char[]){ "CUDA" } };
	struct document *verdict = document_new(NULL);
	struct roofs roofs = machine();

	(void)state;
	roofline_judge(&(struct explanation_input){ .counts = &counts }, &roofs,
		       &(struct roofline_run){ "a.out", 1 }, verdict);
	assert_int_equal(verdict->finding_count, 1);
	assert_contains(verdict->findings[0].message, "loaded CUDA");
	assert_string_equal(row_text(document_table(verdict, "roofline")->rows[0], "bound"),
			    "none");
	document_free(verdict);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_triad_is_bound_by_dram),
		cmocka_unit_test(the_compute_ceiling_follows_width_and_fusion),
		cmocka_unit_test(mixed_widths_share_the_time),
		cmocka_unit_test(time_in_the_kernel_or_waiting_is_no_bound),
		cmocka_unit_test(translated_time_gives_only_a_lower_bound),
		cmocka_unit_test(integer_code_is_given_no_bound),
		cmocka_unit_test(an_interpreter_is_given_no_bound),
		cmocka_unit_test(without_time_only_heavy_traffic_binds_integer_code),
		cmocka_unit_test(a_program_that_used_a_gpu_is_told_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
