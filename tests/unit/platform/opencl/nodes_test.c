/* Device nodes that a user may not open. */
#include "support/unit.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/opencl/nodes.h"

#define NOBODY 65534

/* The problems of an ordinary user on a made-up machine whose dev/kfd is a file of this mode. */
static struct opencl_drivers check_node_of_mode(mode_t mode)
{
	char root[] = "/tmp/hwassay-nodes-XXXXXX";
	struct opencl_drivers drivers = { 0 };
	bool is_root = geteuid() == 0;
	bool is_ordinary;
	int root_fd;

	assert_non_null(mkdtemp(root));
	root_fd = open(root, O_RDONLY | O_CLOEXEC);
	assert_int_equal(mkdirat(root_fd, "dev", 0), 0);
	fchmod(root_fd, 0755);
	fchmodat(root_fd, "dev", 0755, 0);
	assert_int_equal(mknodat(root_fd, "dev/kfd", S_IFREG, 0), 0);
	fchmodat(root_fd, "dev/kfd", mode, 0);
	is_ordinary = !is_root || seteuid(NOBODY) == 0;
	gpu_nodes_check_access(root_fd, &drivers);
	assert_true(!is_root || seteuid(0) == 0);
	unlinkat(root_fd, "dev/kfd", 0);
	unlinkat(root_fd, "dev", AT_REMOVEDIR);
	close(root_fd);
	rmdir(root);
	if (!is_ordinary)
		skip();
	return drivers;
}

static void a_node_that_the_user_may_not_open_is_named_with_a_remedy(void **state)
{
	struct opencl_drivers drivers = check_node_of_mode(0444);

	(void)state;
	assert_int_equal(drivers.problem_count, 1);
	assert_string_equal(drivers.problems[0].id, "device-node-denied");
	assert_contains(drivers.problems[0].message, "/dev/kfd");
	assert_non_null(drivers.problems[0].remedy);
	opencl_drivers_release(&drivers);
	assert_int_equal(check_node_of_mode(0666).problem_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_that_the_user_may_not_open_is_named_with_a_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
