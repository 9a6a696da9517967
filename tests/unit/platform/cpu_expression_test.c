/* The CPUs that an expression names, on a made-up machine. */
#include "support/unit.h"

#include <errno.h>
#include <stdlib.h>

#include "platform/host/cpu_expression.h"
#include "support/machine.h"

/* Two sockets of four cores, numbered as Linux does: CPU N's sibling is N + 8. */
#define MACHINE                                 \
	"pack:2 numa:1 l3:2(size=8MiB) core:2 " \
	"pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"

/* `expected` is the list, or after a '!' a part of the error. */
static void check(const char *allowed, enum cpu_numbering numbering, const char *text,
		  const char *expected)
{
	struct topology topology;
	struct cpu_list cpus;
	struct error err = { "" };
	char *listed;
	int rc;

	assert_true(machine_load(MACHINE, allowed, &topology));
	rc = cpu_expression_parse(&topology, text, numbering, &cpus, &err);
	listed = cpu_list_format(&cpus);
	if (*expected == '!') {
		assert_int_equal(rc, -EINVAL);
		assert_contains(err.message, expected + 1);
	} else if (strcmp(listed, expected) != 0) {
		fail_msg("'%s' gave '%s', not '%s' %s", text, listed, expected, err.message);
	}
	free(listed);
	free(cpus.ids);
	topology_release(&topology);
}

static void gives(const char *text, const char *expected)
{
	check(NULL, CPU_NUMBERS_ARE_IDS, text, expected);
}

static void plain_lists_keep_order_and_repeats(void **state)
{
	(void)state;
	gives("0,2,4-7", "0,2,4-7");
	gives("3-1,1", "3,2,1,1");
	gives(" 0 2\t4 - 5\r\n", "0,2,4-5");
}

static void places_count_cores_before_siblings(void **state)
{
	(void)state;
	gives("S1:0-4", "4-7,12");
	gives("L:S1:0-4", "4-7,12");
	gives("c1", "2-3,10-11");
	gives("M1:0@S0:1", "4,1");
}

static void strides_count_siblings_together(void **state)
{
	(void)state;
	gives("E:N:4", "0,8,1,9");
	gives("E:N:4:1:2", "0-3");
	gives("E:S1:4:2:4", "4,12,6,14");
	gives("E:N:2:1:2:1", "8-9");
	gives("E:C0:5", "0,8,1,9,0");
	gives("E:C0:4:1:3", "0,9,0,9");
	gives("E:C0:5:2:3", "0,8-9,0,8");
	gives("E:C0", "0,8,1,9");
	check(NULL, CPU_NUMBERS_AS_LIKWID, "C0", "0,8,1,9");
}

static void policies_spread_over_domains(void **state)
{
	(void)state;
	gives("S:scatter:6", "0,4,1,5,2,6");
	gives("C:scatter:5", "0,2,4,6,1");
	gives("S:balanced:4", "0,8,4,12");
	gives("S:cbalanced:4", "0-1,4-5");
}

static void only_allowed_cpus_are_named(void **state)
{
	(void)state;
	check("5-6,13", CPU_NUMBERS_ARE_IDS, "S0", "5-6,13");
	check("5-6,13", CPU_NUMBERS_ARE_IDS, "0", "!CPU 0 is not available");
	check("5-6,13", CPU_NUMBERS_AS_LIKWID, "0,2", "5,13");
	check("5-6,13", CPU_NUMBERS_AS_LIKWID, "S0:3", "5");
	check("5-6,13", CPU_NUMBERS_ARE_IDS, "S0:3", "!places 0 to 2");
}

static void mistakes_are_named(void **state)
{
	(void)state;
	gives("", "!expected a number");
	gives("0,,1", "!expected a number");
	gives("1-2-3", "!not '2-3'");
	gives("S2:0", "!no domain 'S2'");
	gives("L:0-1", "!L:DOMAIN:LIST");
	gives("E:N:0", "!at least 1");
	gives("E:N:4:1", "!E:DOMAIN:COUNT");
	gives("X:scatter", "!not 'X'");
	gives("E:N:999999", "!more than 16384");
	gives("99999999999", "!expected a number");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_lists_keep_order_and_repeats),
		cmocka_unit_test(places_count_cores_before_siblings),
		cmocka_unit_test(strides_count_siblings_together),
		cmocka_unit_test(policies_spread_over_domains),
		cmocka_unit_test(only_allowed_cpus_are_named),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
