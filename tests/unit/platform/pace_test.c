/* The samples are made up. */
#include "support/unit.h"

#include "platform/timing/pace.h"

#define QUIET_CANARY 0.1

/* A negative figure stands for a sample that was taken beside a busy sibling. */
#define PACE_OF(...) \
	pace_of((double[]){ __VA_ARGS__ }, sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

static struct pace pace_of(const double *cycles, size_t count)
{
	static const struct core_clock clock = { .canary_ceiling = 1.5 * QUIET_CANARY };
	struct timing_series series = { 0 };
	struct pace pace;

	for (size_t i = 0; i < count; i++) {
		struct timing_sample sample = { .seconds = fabs(cycles[i]) / 3e9, .hertz = 3e9 };

		sample.canary_cycles = cycles[i] < 0 ? 2 * QUIET_CANARY : QUIET_CANARY;
		timing_series_add(&series, &sample);
	}
	pace = pace_find(&series, &clock);
	timing_series_release(&series);
	return pace;
}

static void one_steady_pace_settles_at_its_median(void **state)
{
	struct pace pace = PACE_OF(2.99, 3, 3, 3.01, 3, 3, 3.01, 3, 17);

	(void)state;
	assert_near(pace.cycles, 3, 1e-9);
	assert_true(pace.settled && !pace.rough);
	pace = PACE_OF(3, 3, 3);
	assert_true(pace.rough && !pace.settled);
}

static void of_two_paces_the_faster_stands(void **state)
{
	struct pace pace = PACE_OF(1, 1, 0.67, 1, 1, 0.67, 1, 1, 0.67);

	(void)state;
	assert_near(pace.cycles, 0.67, 1e-9);
	assert_false(pace.settled);
}

static void rare_fast_samples_are_doubted_and_followed_up(void **state)
{
	struct pace pace = PACE_OF(1, 1, 1, 1, 0.96, 0.96, 1, 1, 1, 1, 1);

	(void)state;
	assert_near(pace.cycles, 1, 1e-9);
	assert_false(pace.settled);
}

static void disturbed_samples_do_not_count(void **state)
{
	(void)state;
	assert_near(PACE_OF(-0.5, -0.5, -0.5, 1, 1, 1).cycles, 1, 1e-9);
	assert_true(PACE_OF(-1, -1, -1, -1, 1, 1).disturbed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_steady_pace_settles_at_its_median),
		cmocka_unit_test(of_two_paces_the_faster_stands),
		cmocka_unit_test(rare_fast_samples_are_doubted_and_followed_up),
		cmocka_unit_test(disturbed_samples_do_not_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
