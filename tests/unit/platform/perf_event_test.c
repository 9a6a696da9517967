/* What is advised when perf events are denied. */
#include "support/unit.h"

#include <errno.h>
#include <unistd.h>

#include "platform/host/perf_event.h"

static struct error advice_on(const char *machine)
{
	struct error err = { "" };
	int root_fd = fixture_open(machine);

	assert_int_equal(perf_event_explain(root_fd, -EPERM, PERF_EVENT_OWN_USER_CODE, &err),
			 -EACCES);
	close(root_fd);
	return err;
}

static void a_container_on_debian_needs_more_than_perfmon(void **state)
{
	struct error err = advice_on("machines/container-on-debian");

	(void)state;
	assert_contains(err.message, "--cap-add=SYS_ADMIN");
	assert_contains(err.message, "kernel.perf_event_paranoid=2' on the host");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_container_on_debian_needs_more_than_perfmon),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
