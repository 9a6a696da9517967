#include "support/unit.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"

static void a_run_ends_when_the_program_does_and_not_when_that_is_noticed(void **state)
{
	const struct process_spec spec = { .path = "true", .argv = (char *[]){ "true", NULL } };
	struct process process;
	struct process_end end;
	struct error err;
	siginfo_t info;
	double gone_seconds;

	(void)state;
	assert_int_equal(process_start(&spec, &process, &err), 0);
	assert_int_equal(process_release(&process, &err), 0);
	assert_int_equal(waitid(P_PID, process.pid, &info, WEXITED | WNOWAIT), 0);
	usleep(1000);
	gone_seconds = clock_seconds();
	assert_true(process_wait(&process, -1, &end));
	assert_true(end.seconds > 0 && end.clock_seconds < gone_seconds);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_ends_when_the_program_does_and_not_when_that_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
