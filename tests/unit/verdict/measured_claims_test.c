/* A device's claims, held against what was measured. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "claims/spelling.h"
#include "verdict/measured_claims.h"

static const struct column columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "level", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "size_bytes", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ .name = "measured_units", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ .name = "hertz", .role = COLUMN_VALUE, .type = TYPE_INT },
};

static void add(struct document *document, const char *table, const char *level, const char *column,
		int64_t value)
{
	struct row *row = table_add_row(
		document_add_table(document, table, "", columns, ARRAY_LENGTH(columns)));

	row_set_text(row, "device", "0:0");
	row_set_text(row, "level", level);
	if (value)
		row_set_int(row, column, value);
}

/* Of a device that claims `value`, and was measured as an H200 is, or not at all. */
static enum truth outcome(const char *type, const char *query, const char *value, bool is_measured)
{
	struct inventory inventory = { 0 };
	struct claimant *device =
		inventory_add_device(&inventory, inventory_add_platform(&inventory, 0), 0);
	const struct property *property = property_find(query);
	struct document *measured = document_new(NULL);
	int held = -1;

	spelling_parse(claimant_claim(device, property_find("TYPE")), property_find("TYPE"), type);
	spelling_parse(claimant_claim(device, property), property, value);
	if (is_measured) {
		add(measured, "cache_levels", "L1", "size_bytes", 224 << 10);
		add(measured, "cache_levels", "L2", "size_bytes", 48 << 20);
		add(measured, "cache_levels", "DRAM", "size_bytes", 0);
		add(measured, "compute_units", NULL, "measured_units", 132);
		add(measured, "gpu_devices", NULL, "hertz", 1980000000);
	}
	measured_claims_try(device, measured);
	for (size_t i = 0; i < device->trial_count; i++)
		if (text_equal(device->trials[i].query, property->name))
			held = (int)device->trials[i].held;
	document_free(measured);
	inventory_release(&inventory);
	return held;
}

static void a_cache_size_must_be_near_a_level(void **state)
{
	(void)state;
	assert_int_equal(outcome("GPU", "GLOBAL_MEM_CACHE_SIZE", "52428800", true), TRUTH_YES);
	assert_int_equal(outcome("GPU", "GLOBAL_MEM_CACHE_SIZE", "4325376", true), TRUTH_NO);
	assert_int_equal(outcome("CPU", "GLOBAL_MEM_CACHE_SIZE", "4325376", true), TRUTH_UNKNOWN);
	assert_int_equal(outcome("GPU", "GLOBAL_MEM_CACHE_SIZE", "4325376", false), TRUTH_UNKNOWN);
}

static void the_compute_units_must_all_run(void **state)
{
	(void)state;
	assert_int_equal(outcome("GPU", "MAX_COMPUTE_UNITS", "132", true), TRUTH_YES);
	assert_int_equal(outcome("GPU", "MAX_COMPUTE_UNITS", "9999", true), TRUTH_NO);
	assert_int_equal(outcome("CPU", "MAX_COMPUTE_UNITS", "264", true), TRUTH_UNKNOWN);
	assert_int_equal(outcome("GPU", "MAX_COMPUTE_UNITS", "132", false), TRUTH_UNKNOWN);
}

static void the_clock_must_be_near_its_claim(void **state)
{
	(void)state;
	assert_int_equal(outcome("GPU", "MAX_CLOCK_FREQUENCY", "1800", true), TRUTH_YES);
	assert_int_equal(outcome("GPU", "MAX_CLOCK_FREQUENCY", "345", true), TRUTH_NO);
	assert_int_equal(outcome("GPU", "MAX_CLOCK_FREQUENCY", "1980", false), TRUTH_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cache_size_must_be_near_a_level),
		cmocka_unit_test(the_compute_units_must_all_run),
		cmocka_unit_test(the_clock_must_be_near_its_claim),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
