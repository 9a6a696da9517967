/* The time in which at least one thread was in a region. */
#include "support/unit.h"

#include "base/memory.h"
#include "usage/markers/wall_time.h"

#define assert_wall_ns(expected, ...)                                                        \
	do {                                                                                 \
		struct wall_time_span spans_[] = { __VA_ARGS__ };                            \
		assert_near(1e9 * wall_time_seconds(spans_, ARRAY_LENGTH(spans_)), expected, \
			    1e-6);                                                           \
	} while (0)

static void threads_in_step_count_once(void **state)
{
	(void)state;
	assert_wall_ns(400, { 1000, 2000, 400 }, { 1000, 2000, 400 }, { 1000, 2000, 300 });
}

static void threads_in_turn_add_up(void **state)
{
	(void)state;
	assert_wall_ns(500, { 3000, 3300, 300 }, { 1000, 2000, 200 });
}

static void single_passes_give_their_union(void **state)
{
	(void)state;
	assert_wall_ns(250, { 0, 100, 100 }, { 50, 200, 150 }, { 60, 70, 10 }, { 900, 950, 50 });
}

static void threads_without_a_pass_add_nothing(void **state)
{
	(void)state;
	assert_wall_ns(0, { 0, 0, 0 });
	assert_wall_ns(70, { 0, 0, 0 }, { 100, 200, 70 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_in_step_count_once),
		cmocka_unit_test(threads_in_turn_add_up),
		cmocka_unit_test(single_passes_give_their_union),
		cmocka_unit_test(threads_without_a_pass_add_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
