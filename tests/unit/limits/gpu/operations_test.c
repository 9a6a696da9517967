/* The host's check of each GPU operation. */
#include "limits/gpu/operations.h"

#include "limits/gpu/unit_rates.h"
#include "support/unit.h"

static const struct operation_definition *find(const char *form)
{
	for (size_t i = 0; i < gpu_operation_count; i++)
		if (strcmp(gpu_operations[i].form, form) == 0)
			return &gpu_operations[i];
	fail_msg("no operation '%s'", form);
	return gpu_operations;
}

static bool chooses(char *pattern, const char *form)
{
	return gpu_operation_is_chosen(find(form), (char *[]){ pattern, NULL });
}

static void a_pattern_fits_words_in_any_case_and_spacing(void **state)
{
	(void)state;
	assert_true(chooses("FMA", "fma fp64"));
	assert_true(chooses("  int*\tmul ", "mul int64"));
	assert_true(chooses("sin", "sin+add fp32"));
	assert_false(chooses("add", "sin+add fp32"));
	assert_false(chooses("mul", "mul_hi int32"));
	assert_false(chooses(" ", "fma fp32"));
}

static void forms_are_distinct_and_chains_stay_finite(void **state)
{
	(void)state;
	for (const struct operation_definition *at = gpu_operations;
	     at < gpu_operations + gpu_operation_count; at++) {
		uint64_t seeds[OPERATION_SEEDS];

		assert_ptr_equal(find(at->form), at);
		gpu_operation_seeds(at, seeds);
		for (size_t i = 0; i < OPERATION_SEEDS && gpu_scalar_types[at->scalar].epsilon > 0;
		     i++)
			if (!isnormal(1 + fabs(gpu_scalar_value(
						  at->scalar,
						  gpu_operation_follow(at, seeds, i, 2000)))))
				fail_msg("the chain of %s overflows", at->form);
	}
}

static void only_an_approximate_operation_may_be_a_bit_off(void **state)
{
	const uint64_t one = gpu_scalar_bits(SCALAR_FP32, 1);

	(void)state;
	assert_false(gpu_operation_agrees(find("fma fp32"), one + 1, one, 1));
	assert_true(gpu_operation_agrees(find("native_cos fp32"), one + 1, one, 1));
	assert_false(gpu_operation_agrees(find("native_cos fp32"),
					  gpu_scalar_bits(SCALAR_FP32, 1.01), one, 1));
	assert_false(gpu_operation_agrees(find("native_cos fp32"),
					  gpu_scalar_bits(SCALAR_FP32, NAN), one, 1));
}

static void halves_round_to_nearest_even(void **state)
{
	(void)state;
	for (uint64_t bits = 0; bits < 0x7c00; bits++) {
		double value = gpu_scalar_value(SCALAR_FP16, bits);
		double next = bits == 0x7bff ? 65536 : gpu_scalar_value(SCALAR_FP16, bits + 1);

		assert_int_equal(gpu_scalar_bits(SCALAR_FP16, -value), bits | 0x8000);
		assert_int_equal(gpu_scalar_bits(SCALAR_FP16, (value + next) / 2), bits + bits % 2);
	}
	assert_near(gpu_scalar_value(SCALAR_FP16, 0x7bff), 65504, 0);
	assert_near(gpu_scalar_value(SCALAR_FP16, 1), 0x1p-24, 0);
}

static void a_rate_is_known_unconfirmed_or_missing(void **state)
{
	(void)state;
	assert_near(gpu_unit_rate("sm_90", "local").per_cycle, 128, 0);
	assert_false(gpu_unit_rate("sm_90", "local").unconfirmed);
	assert_true(gpu_unit_rate("sm_75", "mma_fp16").unconfirmed);
	assert_true(isnan(gpu_unit_rate("sm_90", "L2").per_cycle));
	assert_true(isnan(gpu_unit_rate("xe2", "local").per_cycle));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pattern_fits_words_in_any_case_and_spacing),
		cmocka_unit_test(forms_are_distinct_and_chains_stay_finite),
		cmocka_unit_test(only_an_approximate_operation_may_be_a_bit_off),
		cmocka_unit_test(halves_round_to_nearest_even),
		cmocka_unit_test(a_rate_is_known_unconfirmed_or_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
