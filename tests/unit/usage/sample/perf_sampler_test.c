/* The perf sampler, on the test's own thread. */
#include "usage/sample/perf_sampler.h"

#include <unistd.h>

#include "base/clock.h"
#include "platform/host/perf_event.h"
#include "support/unit.h"

#define HERTZ 499
#define STALL_SECONDS 0.8 /* far longer than the largest buffers of two CPUs last */

static void count_tick(const struct sample_event *event, void *ticks)
{
	*(int *)ticks += event->kind == SAMPLE_EVENT_TICK;
}

static void no_sample_is_lost_while_the_reader_is_busy(void **state)
{
	struct perf_event_attr probe = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	int fd = perf_event_open(&probe, 0, -1, -1), ticks = 0;
	struct perf_sampler *sampler;
	struct error err;

	(void)state;
	if (fd < 0)
		skip();
	close(fd);
	assert_int_equal(perf_sampler_open(HERTZ, PERF_DETAIL_PATHS, &sampler, &err), 0);
	assert_int_equal(perf_sampler_attach(sampler, getpid(), PERF_REACH_FAMILY), 0);
	while (clock_seconds_of(CLOCK_THREAD_CPUTIME_ID) < STALL_SECONDS)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	perf_sampler_drain(sampler, count_tick, &ticks);
	assert_true(ticks > 0.7 * HERTZ * STALL_SECONDS);
	perf_sampler_close(sampler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_sample_is_lost_while_the_reader_is_busy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
