/* Where a CPU's claimed clocks come from. */
#include "support/unit.h"

#include <unistd.h>

#include "claims/host_clock.h"

static struct host_clocks clocks_of(unsigned cpu, const char *brand)
{
	int root_fd = fixture_open("machines/turbo");
	struct host_clocks clocks = host_clocks_read(root_fd, cpu, brand);

	close(root_fd);
	return clocks;
}

static enum truth judge(struct host_clocks clocks, uint64_t megahertz)
{
	struct inventory inventory = { 0 };
	struct claimant *device =
		inventory_add_device(&inventory, inventory_add_platform(&inventory, 0), 0);
	enum truth held;

	*claimant_claim(device, property_find("MAX_CLOCK_FREQUENCY")) =
		(struct claim){ .state = CLAIM_ANSWERED, .number = megahertz };
	host_clocks_try(&clocks, device);
	assert_int_equal(device->trial_count, 1);
	held = device->trials[0].held;
	inventory_release(&inventory);
	return held;
}

static void the_clocks_are_kept_apart(void **state)
{
	struct host_clocks clocks = clocks_of(0, "CPU @ 1.00GHz");

	(void)state;
	assert_near(clocks.of[HOST_CLOCK_NOMINAL].hertz, 2.1e9, 0);
	assert_near(clocks.of[HOST_CLOCK_MAXIMUM].hertz, 4.7e9, 0);
	assert_near(clocks.of[HOST_CLOCK_CURRENT].hertz, 0.8e9, 0);
	assert_true(isnan(clocks.of[HOST_CLOCK_MEASURED].hertz));
	assert_near(clocks_of(2, "CPU @ 2.20GHz").of[HOST_CLOCK_NOMINAL].hertz, 2.2e9, 1);
}

static void an_idle_clock_is_a_fault_and_turbo_above_the_claim_is_none(void **state)
{
	(void)state;
	assert_int_equal(judge(clocks_of(0, ""), 800), TRUTH_NO);
	assert_int_equal(judge(clocks_of(0, ""), 2100), TRUTH_YES);
	assert_int_equal(judge(clocks_of(0, ""), 4700), TRUTH_YES);
	assert_int_equal(judge(clocks_of(1, ""), 1700), TRUTH_NO);
	assert_int_equal(judge(clocks_of(1, ""), 3700), TRUTH_YES);
}

static void without_evidence_the_claim_is_unknown(void **state)
{
	(void)state;
	assert_int_equal(judge(clocks_of(2, "A CPU"), 100), TRUTH_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_clocks_are_kept_apart),
		cmocka_unit_test(an_idle_clock_is_a_fault_and_turbo_above_the_claim_is_none),
		cmocka_unit_test(without_evidence_the_claim_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
