#include "support/unit.h"

#include "usage/profile/feed.h"
#include "usage/profile/names.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define START_SECONDS 1000.0
#define PERIOD_SECONDS 0.002
#define PID 0x7fff0000 /* no process has it */
#define CODE_START 0x10000

struct run {
	struct symbols *symbols;
	struct profile *profile;
};

static int start_run(void **state)
{
	static struct run run;

	run.symbols = symbols_new();
	run.profile = profile_new(run.symbols, START_SECONDS);
	profile_map(run.profile, PID,
		    &(struct profile_mapping){ .start = CODE_START, .end = 1 << 30, .path = "" });
	*state = &run;
	return 0;
}

static int end_run(void **state)
{
	struct run *run = *state;

	profile_free(run->profile);
	symbols_free(run->symbols);
	return 0;
}

/* Each thread has an instruction of its own, and so a leaf. */
static const struct profile_time *tell(const struct run *run, int thread, int cpu, double end,
				       enum profile_kind kind, double seconds)
{
	const struct profile_address address = { .pc = CODE_START + thread };
	struct profile_sample sample = {
		.stack = { .pid = PID, .addresses = &address, .address_count = 1 },
		.tid = thread,
		.cpu = cpu,
		.end_seconds = START_SECONDS + end,
		.system_call = kind == PROFILE_WAIT ? SYS_futex : PROFILE_NO_CALL,
	};

	sample.seconds[kind] = seconds;
	return &profile_add(run->profile, &sample)->time;
}

static const struct profile_time *tick(const struct run *run, int thread, int cpu, int number)
{
	return tell(run, thread, cpu, number * PERIOD_SECONDS, PROFILE_OWN, PERIOD_SECONDS);
}

static void parallel_threads_share_the_wall_time(void **state)
{
	const struct run *run = *state;
	const struct profile_time *serial = NULL;
	const struct profile_time *helper = NULL;

	for (int i = 1; i <= 10000; i++) {
		serial = tick(run, 1, 0, i);
		for (int thread = 2; i > 5000 && thread <= 4; thread++)
			helper = tick(run, thread, thread, i);
	}
	profile_finish(run->profile, START_SECONDS + 20);
	assert_near(serial->seconds[PROFILE_OWN], 10 + 2.5, 0.01);
	assert_near(helper->seconds[PROFILE_OWN], 2.5, 0.01);
	assert_near(helper->thread_seconds[PROFILE_OWN], 10, 1e-6);
	assert_int_equal(profile_crowd(run->profile), 4);
}

static void a_spinning_thread_takes_time_only_while_none_works(void **state)
{
	const struct run *run = *state;
	const struct profile_time *worker = NULL;
	const struct profile_time *spinner = NULL;

	for (int i = 1; i <= 1000; i++) {
		worker = i <= 600 ? tick(run, 1, 0, i) : worker;
		spinner = tell(run, 2, 1, i * PERIOD_SECONDS, PROFILE_SPIN, PERIOD_SECONDS);
	}
	profile_finish(run->profile, START_SECONDS + 2);
	assert_near(worker->seconds[PROFILE_OWN], 1.2, 0.01);
	assert_near(spinner->seconds[PROFILE_SPIN], 0.8, 0.01);
	assert_int_equal(profile_crowd(run->profile), 1);
}

static void threads_that_take_turns_on_a_cpu_are_not_parallel(void **state)
{
	const struct run *run = *state;

	for (int i = 1; i <= 1000; i += 2) {
		tick(run, 1, 0, i);
		tick(run, 2, 0, i);
	}
	profile_finish(run->profile, START_SECONDS + 2);
	assert_near(profile_total(run->profile).seconds[PROFILE_OWN], 2, 0.01);
	assert_int_equal(profile_crowd(run->profile), 1);
}

static void a_brief_helper_does_not_make_a_program_parallel(void **state)
{
	const struct run *run = *state;

	for (int i = 1; i <= 1000; i++) {
		tick(run, 1, 0, i);
		if (i <= 20)
			tick(run, 2, 1, i);
	}
	profile_finish(run->profile, START_SECONDS + 2);
	assert_int_equal(profile_crowd(run->profile), 1);
}

static void idle_time_goes_to_the_thread_that_works_otherwise(void **state)
{
	const struct run *run = *state;
	const struct profile_time *sleeper;
	const struct profile_time *pool;

	for (int i = 1; i <= 5000; i++)
		tick(run, 1, 0, i);
	sleeper = tell(run, 1, 0, 100, PROFILE_WAIT, 90);
	pool = tell(run, 2, 1, 100, PROFILE_WAIT, 100);
	profile_finish(run->profile, START_SECONDS + 100);
	assert_near(sleeper->seconds[PROFILE_WAIT], 90, 0.5);
	assert_near(pool->seconds[PROFILE_WAIT], 0, 0.5);
	assert_near(pool->thread_seconds[PROFILE_WAIT], 100, 1e-6);
	assert_near(profile_timeline(run->profile)->span_seconds * PROFILE_SPANS, 150, 50);
}

static void time_that_nothing_accounts_for_is_no_bystander_s_wait(void **state)
{
	const struct run *run = *state;
	const struct profile_time *pool;

	for (int i = 1; i <= 1000; i += 2)
		tick(run, 1, 0, i);
	pool = tell(run, 2, 1, 2, PROFILE_WAIT, 2);
	profile_finish(run->profile, START_SECONDS + 2);
	assert_near(pool->seconds[PROFILE_WAIT], 0, 0.01);
}

static void a_sleep_between_brief_workers_keeps_its_time(void **state)
{
	const struct run *run = *state;
	const struct profile_time *sleeper = NULL;

	for (int second = 0; second < 10000; second++) {
		tell(run, 2 + second, 0, second + 0.025, PROFILE_OWN, 0.025);
		tell(run, 2 + second, 0, second + 0.05, PROFILE_OWN, 0.025);
		sleeper = tell(run, 1, 1, second + 1, PROFILE_WAIT, 0.95);
	}
	profile_finish(run->profile, START_SECONDS + 10000);
	assert_near(sleeper->seconds[PROFILE_WAIT], 9500, 100);
}

static size_t add_new_paths(const struct run *run, int first, int count)
{
	size_t leaves;

	for (int i = first; i < first + count; i++) {
		const struct profile_address addresses[] = { { CODE_START + 1, 0 },
							     { CODE_START + 2 + i % 1000, 0 },
							     { CODE_START + 2 + i / 1000, 0 } };

		profile_add(
			run->profile,
			&(struct profile_sample){
				.stack = { .pid = PID, .addresses = addresses, .address_count = 3 },
				.tid = 1,
				.end_seconds = START_SECONDS + i * PERIOD_SECONDS,
				.seconds[PROFILE_OWN] = PERIOD_SECONDS,
				.system_call = PROFILE_NO_CALL });
	}
	profile_leaves(run->profile, &leaves);
	return leaves;
}

static void endless_new_paths_keep_their_time_but_not_their_memory(void **state)
{
	const struct run *run = *state;
	size_t early = add_new_paths(run, 0, 100000);
	size_t late = add_new_paths(run, 100000, 900000);
	size_t count;
	struct profile_site *sites;

	assert_true(late < 3 * early && late < 200000);
	profile_finish(run->profile, START_SECONDS + 2000);
	sites = profile_sites(run->profile, &count);
	assert_int_equal(count, 1);
	assert_near(profile_sites_within(sites, count, sites->object, CODE_START, CODE_START + 1)
			    .thread_seconds[PROFILE_OWN],
		    2000, 1e-3);
	free(sites);
}

static void a_forked_process_has_its_parent_s_names(void **state)
{
	const struct run *run = *state;
	const struct profile_address addresses[] = { { CODE_START + 1, 0 },
						     { CODE_START + 17, 0 } };
	struct profile_stack stack = { .pid = PID, .addresses = addresses, .address_count = 2 };
	char *text;

	symbols_name_code(symbols_generated(run->symbols, PID), CODE_START, CODE_START + 16,
			  "a;b\n");
	profile_path_of(run->profile, &stack);
	profile_fork(run->profile, PID, ++stack.pid);
	text = profile_path_text(profile_path_of(run->profile, &stack));
	assert_string_equal(text, "[jit];a\\x3bb\\x0a");
	free(text);
}

#define RUN_TEST(name) cmocka_unit_test_setup_teardown(name, start_run, end_run)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN_TEST(parallel_threads_share_the_wall_time),
		RUN_TEST(a_spinning_thread_takes_time_only_while_none_works),
		RUN_TEST(threads_that_take_turns_on_a_cpu_are_not_parallel),
		RUN_TEST(a_brief_helper_does_not_make_a_program_parallel),
		RUN_TEST(idle_time_goes_to_the_thread_that_works_otherwise),
		RUN_TEST(time_that_nothing_accounts_for_is_no_bystander_s_wait),
		RUN_TEST(a_sleep_between_brief_workers_keeps_its_time),
		RUN_TEST(endless_new_paths_keep_their_time_but_not_their_memory),
		RUN_TEST(a_forked_process_has_its_parent_s_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
