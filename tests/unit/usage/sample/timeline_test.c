#include "support/unit.h"

#include "usage/sample/timeline.h"

#define PERIOD_SECONDS 0.002

struct thread {
	int first_tick;
	int end_tick;
	unsigned cpu;
	bool spins;
	double seconds;
};

/* Threads on one CPU take turns in pairs of ticks, and so their samples come in bunches. */
static struct timeline_crowd play(struct thread *threads, int count, int ticks)
{
	struct timeline timeline = { .period_seconds = PERIOD_SECONDS };

	for (int tick = 0; tick < ticks; tick++) {
		for (int i = 0; i < count; i++) {
			bool shares = count == 2 && threads[0].cpu == threads[1].cpu;
			struct sample_event event = { .tid = 100 + i,
						      .seconds = 50 + (tick + 0.5) * PERIOD_SECONDS,
						      .sample = { .cpu = threads[i].cpu,
								  .periods = 1 } };

			if (tick >= threads[i].first_tick && tick < threads[i].end_tick &&
			    !(shares && tick % 2))
				timeline_add(&timeline, &event, threads[i].spins,
					     &threads[i].seconds);
		}
	}
	return timeline_finish(&timeline);
}

static void parallel_threads_share_the_wall_time(void **state)
{
	struct thread threads[] = { { .end_tick = 2000 },
				    { .first_tick = 1000, .end_tick = 2000, .cpu = 1 } };
	struct timeline_crowd crowd = play(threads, 2, 2000);

	(void)state;
	assert_near(threads[0].seconds, 3, 1e-6);
	assert_near(threads[1].seconds, 1, 1e-6);
	assert_int_equal(crowd.threads, 2);
	assert_near(crowd.mean_threads, 1.5, 1e-6);
}

static void a_spinning_thread_takes_time_only_while_none_works(void **state)
{
	struct thread threads[] = { { .end_tick = 1000 },
				    { .end_tick = 1500, .cpu = 1, .spins = true } };

	(void)state;
	assert_int_equal(play(threads, 2, 1500).threads, 1);
	assert_near(threads[0].seconds, 2, 1e-6);
	assert_near(threads[1].seconds, 1, 1e-6);
}

static void threads_that_take_turns_on_a_cpu_are_not_parallel(void **state)
{
	struct thread threads[] = { { .end_tick = 1000 }, { .end_tick = 1000 } };

	(void)state;
	assert_int_equal(play(threads, 2, 1000).threads, 1);
	assert_near(threads[0].seconds + threads[1].seconds, 2, 1e-6);
}

static void a_brief_helper_does_not_make_a_program_parallel(void **state)
{
	struct thread threads[] = { { .end_tick = 1000 }, { .end_tick = 20, .cpu = 1 } };

	(void)state;
	assert_int_equal(play(threads, 2, 1000).threads, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parallel_threads_share_the_wall_time),
		cmocka_unit_test(a_spinning_thread_takes_time_only_while_none_works),
		cmocka_unit_test(threads_that_take_turns_on_a_cpu_are_not_parallel),
		cmocka_unit_test(a_brief_helper_does_not_make_a_program_parallel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
