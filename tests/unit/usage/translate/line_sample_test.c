#include "support/unit.h"

#include "usage/translate/session.h"
#include "usage/translate/x86/line_hash.h"

static void assert_one_line_a_group(uint32_t rate)
{
	for (uint64_t address = 1 << 16; address < 1UL << 47; address += address / 64) {
		uint64_t first = (address >> CACHE_LINE_SHIFT) / rate * rate;
		unsigned sampled = 0;

		for (uint64_t line = first; line < first + rate; line++)
			sampled += cache_line_hash(line) % rate == 0;
		assert_int_equal(sampled, 1);
	}
}

static void each_aligned_group_has_one_sampled_line(void **state)
{
	(void)state;
	assert_one_line_a_group(DENSE_SAMPLE_RATE);
	assert_one_line_a_group(SPARSE_SAMPLE_RATE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_aligned_group_has_one_sampled_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
