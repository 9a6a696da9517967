/* A control group's limits, read from recorded machines. */
#include "support/unit.h"

#include <unistd.h>

#include "platform/host/cgroup.h"

static void assert_limits(const char *machine, double cpus, uint64_t bytes, uint64_t free_bytes)
{
	int root_fd = fixture_open(machine);
	struct cgroup_limits limits = cgroup_read_limits(root_fd);

	assert_near(limits.cpus, cpus, 0);
	assert_int_equal(limits.memory_bytes, bytes);
	assert_int_equal(limits.memory_free_bytes, free_bytes);
	close(root_fd);
}

/* The job may have 4,000 MB, of which 3,500 are used and 200 of those are page cache. Its step has
 * a lower limit, 1,000 MB, but more of that left. */
static void the_tightest_ancestor_counts(void **state)
{
	(void)state;
	assert_limits("cgroups/nested-v2", 1.5, 1000000000, 700000000);
}

static void a_container_finds_its_group_at_the_mount_point(void **state)
{
	(void)state;
	assert_limits("cgroups/container-v1", 2, 536870912, 436870912);
}

static void no_control_groups_mean_no_limits(void **state)
{
	(void)state;
	assert_limits("cgroups", 0, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tightest_ancestor_counts),
		cmocka_unit_test(a_container_finds_its_group_at_the_mount_point),
		cmocka_unit_test(no_control_groups_mean_no_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
