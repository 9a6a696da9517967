/* The account of a GPU's time, on made-up operations. */
#include "usage/gpu/account.h"

#include "support/unit.h"

#define PID 7
#define MICROSECOND 1e-6

#define assert_about(value, expected) assert_near(value, expected, 1e-3 * (expected))

static struct gpu_track track;

static struct gpu_account *new_account(void)
{
	struct gpu_account *account = gpu_account_new(0);

	track = (struct gpu_track){ 0 };
	gpu_account_note_launcher(account, PID, PID);
	return account;
}

static void add(struct gpu_account *account, enum gpu_activity activity, double start, double end)
{
	gpu_account_add(account, &(struct gpu_operation_time){
					 activity, start, end, &track, { .pid = PID }, NULL });
}

static void hear(struct gpu_account *account, const struct profile_leaf *leaf, pid_t tid,
		 double start, double end)
{
	struct profile_sample sample = { .stack.pid = PID, .tid = tid, .end_seconds = end };

	sample.seconds[PROFILE_OWN] = end - start;
	gpu_account_hear(leaf, &sample, account);
}

static double idle_at(const struct gpu_account *account, const struct profile_leaf *leaf)
{
	const struct gpu_account_result *result = gpu_account_result(account);
	double seconds = 0;

	for (size_t i = 0; i < result->place_count; i++)
		seconds += result->places[i].leaf == leaf ? result->places[i].seconds : 0;
	return seconds;
}

static void overlapping_operations_in_any_order_count_each_instant_once(void **state)
{
	struct gpu_account *account = new_account();

	(void)state;
	add(account, GPU_KERNEL, 8, 9);
	add(account, GPU_KERNEL, 3, 5);
	add(account, GPU_COPY, 1, 6);
	add(account, GPU_KERNEL, 2, 4);
	add(account, GPU_PAUSE, 9, 12);
	gpu_account_finish(account, 13);
	assert_about(track.first_seconds, 1);
	assert_about(track.times.busy_seconds[GPU_KERNEL], 4);
	assert_about(track.times.busy_seconds[GPU_COPY], 2);
	assert_about(track.times.busy_seconds[GPU_PAUSE], 3);
	assert_about(track.times.long_gap_seconds, 2);
	gpu_account_free(account);
}

static void the_launching_thread_is_blamed_only_for_idle_time(void **state)
{
	struct gpu_account *account = new_account();
	struct profile_leaf loading, waiting, bystander;

	(void)state;
	add(account, GPU_KERNEL, 2, 5);
	add(account, GPU_KERNEL, 7, 9);
	hear(account, &loading, PID, 0, 3);
	hear(account, &waiting, PID, 3, 5);
	hear(account, &loading, PID, 5, 7.5);
	hear(account, &bystander, PID + 1, 0, 9);
	gpu_account_finish(account, 9);
	assert_about(idle_at(account, &loading), 4);
	assert_true(idle_at(account, &waiting) == 0 && idle_at(account, &bystander) == 0);
	gpu_account_free(account);
}

/* More operations and samples than can wait, after a slow start. */
static void a_long_run_keeps_its_sums_and_finds_its_steady_state(void **state)
{
	const double launches = 1e6, warm_up = 100, period = 100 * MICROSECOND;
	struct gpu_account *account = new_account();
	const struct gpu_account_result *result = gpu_account_result(account);
	struct profile_leaf launching;

	(void)state;
	add(account, GPU_KERNEL, 0, MICROSECOND);
	for (int i = 0; i < (int)launches; i++) {
		add(account, GPU_KERNEL, warm_up + i * period, warm_up + (i + 0.25) * period);
		hear(account, &launching, PID, warm_up + i * period, warm_up + (i + 1) * period);
	}
	gpu_account_finish(account, warm_up + launches * period);
	assert_about(track.times.launch_gap_seconds, 0.75 * launches * period);
	assert_about(track.times.long_gap_seconds, warm_up);
	assert_about(result->steady.launch_gap_seconds / gpu_times_span(&result->steady), 0.75);
	assert_about(idle_at(account, &launching), 0.75 * launches * period);
	assert_in_range(result->timeline.span_count, 500, 2100);
	gpu_account_free(account);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlapping_operations_in_any_order_count_each_instant_once),
		cmocka_unit_test(the_launching_thread_is_blamed_only_for_idle_time),
		cmocka_unit_test(a_long_run_keeps_its_sums_and_finds_its_steady_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
