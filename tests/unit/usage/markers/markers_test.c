/* The library against its reader. Each test starts this program again, as a guest. */
#include "support/unit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/hwassay.h"
#include "lib/ledger_format.h"
#include "result/metrics.h"
#include "usage/markers/markers.h"

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(1))
#define MANY_THREADS 5000
#define PAGES 100

static void pass(const char *name)
{
	REQUIRE(hwassay_begin(name) == 0 && hwassay_end(name) == 0);
}

static void guest_nests(void)
{
	hwassay_begin("outer");
	for (int i = 0; i < 3; i++)
		pass("inner part");
	pass("outer");
	hwassay_end("outer");
	pass("total");
}

static void guest_errs(void)
{
	char overlong[HWASSAY_NAME_MAX + 2] = { 0 };

	memset(overlong, 'x', HWASSAY_NAME_MAX + 1);
	errno = EDOM;
	REQUIRE(hwassay_end("stray") == -EINVAL);
	REQUIRE(hwassay_begin(NULL) == -EINVAL && hwassay_begin("") == -EINVAL);
	REQUIRE(hwassay_begin(overlong) == -EINVAL && hwassay_region_end(NULL) == -EINVAL);
	REQUIRE(errno == EDOM);
	pass(overlong + 1);
}

static void guest_declares(void)
{
	struct hwassay_region_opts work = { sizeof(work), .flops = 100, .bytes = 24 };
	struct hwassay_region_opts negative = { sizeof(work), .flops = -1 };
	struct hwassay_region *region;

	REQUIRE(hwassay_region_get("work", &negative, &region) == -EINVAL && !region);
	REQUIRE(hwassay_region_get("work", &work, &region) == 0);
	REQUIRE(hwassay_region_add_work(region, 1, 1) == -EINVAL);
	pass("work");
	REQUIRE(hwassay_region_reset(region) == 0);
	pass("work");
	hwassay_region_begin(region);
	REQUIRE(hwassay_region_reset(region) == -EBUSY);
	REQUIRE(hwassay_region_add_work(region, 5, 0) == 0);
	hwassay_region_end(region);
}

static void guest_is_killed(void)
{
	pass("step");
	pass("step");
	hwassay_begin("step");
	raise(SIGKILL);
}

static void guest_forks(void)
{
	int status;
	pid_t child;

	hwassay_begin("around");
	pass("both");
	child = fork();
	pass("both");
	REQUIRE(hwassay_end("around") == 0);
	if (child == 0)
		_exit(0);
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *pass_on_thread(void *name)
{
	pass(name);
	return NULL;
}

/* The name is long, so that the ledger soon reaches the fill at which records are reused. */
static void guest_starts_threads(void)
{
	static char name[HWASSAY_NAME_MAX + 1];

	memset(name, 't', HWASSAY_NAME_MAX);
	for (int i = 0; i < MANY_THREADS; i++) {
		pthread_t thread;

		REQUIRE(pthread_create(&thread, NULL, pass_on_thread, name) == 0);
		pthread_join(thread, NULL);
	}
}

static void guest_scribbles(void)
{
	const char *variable = getenv(LEDGER_VARIABLE);
	struct ledger_header *ledger;

	REQUIRE(variable);
	ledger = shmat((int)strtol(variable, NULL, 10), NULL, 0);
	pass("victim");
	((struct ledger_record *)(ledger + 1))->name_bytes = UINT16_MAX;
}

static void guest_touches_pages(void)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	volatile char *pages = mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	pass("warm-up");
	hwassay_begin("touch");
	for (size_t i = 0; i < PAGES; i++)
		pages[i * page_bytes] = 1;
	hwassay_end("touch");
	hwassay_begin("closes");
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	hwassay_end("closes");
	pass("afterwards");
}

static void (*const guests[])(void) = {
	guest_nests, guest_errs,	   guest_declares,  guest_is_killed,
	guest_forks, guest_starts_threads, guest_scribbles, guest_touches_pages,
};

static struct markers_result observe(void (*guest)(void), const struct markers_setup *setup,
				     int status)
{
	char number[] = "0";
	char *argv[] = { "guest", number, NULL };
	struct process_spec spec = { .path = "/proc/self/exe", .argv = argv };
	struct markers_result result;
	struct markers *markers;
	struct run_observers observers = { 0 };
	struct process_end end;
	struct error err;

	while (guests[number[0] - '0'] != guest)
		number[0]++;
	assert_int_equal(markers_open(setup, &markers, &err), 0);
	run_observers_add(&observers, markers_observer(markers));
	assert_int_equal(run_program(&spec, &observers, &end, &err), 0);
	assert_int_equal(end.status, status);
	markers_read(markers, &result);
	markers_close(markers);
	return result;
}

static const struct markers_region *sum_of(const struct markers_result *result, const char *name)
{
	for (size_t i = 0; i < result->region_count; i++)
		if (text_equal(result->regions[i].name, name))
			return &result->regions[i];
	fail_msg("there is no region '%s'", name);
	abort();
}

static void regions_nest_recurse_and_add_up(void **state)
{
	struct markers_result result = observe(guest_nests, NULL, 0);

	(void)state;
	assert_string_equal(result.regions[0].name, "outer");
	assert_int_equal(sum_of(&result, "outer")->calls, 2);
	assert_int_equal(sum_of(&result, "inner part")->calls, 3);
	assert_true(sum_of(&result, "outer")->seconds >= sum_of(&result, "inner part")->seconds);
	assert_int_equal(sum_of(&result, "total (marker)")->calls, 1);
	markers_result_release(&result);
}

static void misuse_is_an_error_and_a_finding(void **state)
{
	struct markers_result result = observe(guest_errs, NULL, 0);
	struct document *document = document_new(NULL);

	(void)state;
	assert_int_equal(result.bad_names, 3);
	markers_report(&result, false, false, document);
	assert_int_equal(document->finding_count, 2);
	assert_string_equal(document->findings[0].id, "marker-not-started");
	assert_string_equal(document->findings[1].id, "marker-bad-name");
	assert_true(isnan(metrics_value(metrics_table(document), "stray", "seconds")));
	document_free(document);
	markers_result_release(&result);
}

static void declared_work_adds_up_after_a_reset(void **state)
{
	struct markers_result result = observe(guest_declares, NULL, 0);
	struct document *document = document_new(NULL);
	struct table *metrics = metrics_table(document);

	(void)state;
	markers_report(&result, true, false, document);
	assert_near(metrics_value(metrics, "work", "calls"), 2, 0);
	assert_near(metrics_value(metrics, "work", "declared_flops"), 205, 0);
	assert_near(metrics_value(metrics, "work", "declared_bytes"), 48, 0);
	assert_true(isnan(metrics_value(metrics, "work", "seconds")));
	assert_true(metrics_value(metrics, "work", "translated_seconds") >= 0);
	document_free(document);
	markers_result_release(&result);
}

static void finished_passes_survive_a_kill(void **state)
{
	struct markers_result result = observe(guest_is_killed, NULL, 128 + SIGKILL);

	(void)state;
	assert_int_equal(sum_of(&result, "step")->calls, 2);
	assert_int_equal(sum_of(&result, "step")->unfinished, 1);
	markers_result_release(&result);
}

static void a_child_adds_only_its_own_passes(void **state)
{
	struct markers_result result = observe(guest_forks, NULL, 0);

	(void)state;
	assert_int_equal(sum_of(&result, "both")->calls, 3);
	assert_int_equal(sum_of(&result, "both")->threads, 2);
	assert_int_equal(sum_of(&result, "around")->calls, 1);
	assert_int_equal(sum_of(&result, "around")->stray_ends, 0);
	markers_result_release(&result);
}

static void late_threads_share_records_and_lose_no_pass(void **state)
{
	struct markers_result result = observe(guest_starts_threads, NULL, 0);

	(void)state;
	assert_int_equal(result.regions[0].calls, MANY_THREADS);
	assert_in_range(result.region_count, 1000, MANY_THREADS - 1000);
	markers_result_release(&result);
}

static void an_overwritten_ledger_gives_no_figures(void **state)
{
	struct markers_result result = observe(guest_scribbles, NULL, 0);

	(void)state;
	assert_true(result.damaged);
	assert_int_equal(result.region_count, 0);
	markers_result_release(&result);
}

static void perf_events_are_counted_and_reopened(void **state)
{
	const struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_PAGE_FAULTS,
						.exclude_kernel = 1 };
	const struct markers_group group = { &faults, 1, .cpu = -1 };
	int probe_fd = (int)syscall(SYS_perf_event_open, &faults, 0, -1, -1, 0);
	struct markers_result result;

	(void)state;
	if (probe_fd < 0) {
		print_message("perf events: %s\n", strerror(errno));
		skip();
		return;
	}
	close(probe_fd);
	result = observe(guest_touches_pages,
			 &(struct markers_setup){ .groups = &group, .group_count = 1 }, 0);
	assert_int_equal(result.group_errors[0], 0);
	/* A sanitizer's shadow pages fault too. */
	assert_in_range(sum_of(&result, "touch")->counters[MARKERS_FIRST_EVENT], PAGES,
			PAGES + PAGES / 4);
	assert_int_equal(sum_of(&result, "closes")->uncounted_calls, 1);
	assert_int_equal(sum_of(&result, "afterwards")->uncounted_calls, 0);
	markers_result_release(&result);
}

static void outside_hwassay_markers_do_nothing(void **state)
{
	(void)state;
	assert_int_equal(hwassay_end("never begun"), 0);
	assert_int_equal(hwassay_region_begin(NULL), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_nest_recurse_and_add_up),
		cmocka_unit_test(misuse_is_an_error_and_a_finding),
		cmocka_unit_test(declared_work_adds_up_after_a_reset),
		cmocka_unit_test(finished_passes_survive_a_kill),
		cmocka_unit_test(a_child_adds_only_its_own_passes),
		cmocka_unit_test(late_threads_share_records_and_lose_no_pass),
		cmocka_unit_test(an_overwritten_ledger_gives_no_figures),
		cmocka_unit_test(perf_events_are_counted_and_reopened),
		cmocka_unit_test(outside_hwassay_markers_do_nothing),
	};

	if (argc == 2) {
		guests[argv[1][0] - '0']();
		_exit(0);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
