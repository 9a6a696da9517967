/* Where threads are placed on a made-up machine, and how its cores are told apart. */
#include "support/unit.h"

#include <stdlib.h>

#include "platform/host/cpu_model.h"
#include "support/machine.h"

#define MACHINE "pack:2 numa:1 l3:1(size=32MiB) l2:2(size=1MiB) l1d:1(size=32KiB) core:1 pu:2"

static void assert_placed(const char *allowed, size_t threads, const char *expected, size_t cores,
			  uint64_t l3_mebibytes)
{
	struct topology topology;
	struct cpu_list cpus;
	char *text;

	assert_true(machine_load(MACHINE, allowed, &topology));
	cpus = topology_place(&topology, threads);
	text = cpu_list_format(&cpus);
	assert_string_equal(text, expected);
	assert_int_equal(topology_cores_of(&topology, &cpus), cores);
	assert_int_equal(topology_cache_bytes(&topology, &cpus, 2), cores << 20);
	assert_int_equal(topology_cache_bytes(&topology, &cpus, 3), l3_mebibytes << 20);
	free(text);
	free(cpus.ids);
	topology_release(&topology);
}

static void threads_take_caches_in_turn_and_siblings_last(void **state)
{
	(void)state;
	assert_placed(NULL, 1, "0", 1, 32);
	assert_placed(NULL, 3, "0,4,2", 3, 64);
	assert_placed(NULL, 6, "0,4,2,6,1,5", 4, 64);
}

static void threads_stay_on_allowed_cpus_and_wrap_around(void **state)
{
	(void)state;
	assert_placed("1-3", 5, "1-3,1-2", 2, 32);
}

static void a_cpu_quota_lowers_the_usable_threads(void **state)
{
	struct topology topology = { .cpu_count = 8 };

	(void)state;
	assert_int_equal(topology_usable_threads(&topology), 8);
	topology.limits.cpus = 2.5;
	assert_int_equal(topology_usable_threads(&topology), 2);
	topology.limits.cpus = 0.25;
	assert_int_equal(topology_usable_threads(&topology), 1);
	topology.limits.cpus = 64;
	assert_int_equal(topology_usable_threads(&topology), 8);
}

static void assert_core(struct cpu_model model, const char *name)
{
	assert_int_equal(cpu_model_look_up(&model), *name != '\0');
	assert_string_equal(model.uarch.name, name);
}

static void cores_are_told_apart_by_stepping_and_type(void **state)
{
	(void)state;
	assert_core((struct cpu_model){ "GenuineIntel", .family = 6, 0x55, 4 }, "skx");
	assert_core((struct cpu_model){ "GenuineIntel", .family = 6, 0x55, 7 }, "clx");
	assert_core((struct cpu_model){ "GenuineIntel", .family = 6, 0x97, 2, 0x20 }, "adl_e");
	assert_core((struct cpu_model){ "GenuineIntel", .family = 6, 0x97, 2, 0x40 }, "adl_p");
	assert_core((struct cpu_model){ "AuthenticAMD", .family = 0x19, 0x01 }, "zen3");
	assert_core((struct cpu_model){ "AuthenticAMD", .family = 0x19, 0x11 }, "zen4");
	assert_core((struct cpu_model){ "0x41", .model = 0xd4f }, "neoverse_v2");
	assert_core((struct cpu_model){ "AuthenticAMD", .family = 0x15, 0x01 }, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_take_caches_in_turn_and_siblings_last),
		cmocka_unit_test(threads_stay_on_allowed_cpus_and_wrap_around),
		cmocka_unit_test(a_cpu_quota_lowers_the_usable_threads),
		cmocka_unit_test(cores_are_told_apart_by_stepping_and_type),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
