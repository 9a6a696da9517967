#include "claims/rules/test.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

const struct property *test_argument_query(const char *argument)
{
	char name[128];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(argument, "*/"), argument);
	return property_find(name);
}

bool test_argument_value(const struct rules_test_input *input, const char *argument,
			 uint64_t *value)
{
	const struct property *query = test_argument_query(argument);
	const struct property_constant *constant;
	const char *operation = strpbrk(argument, "*/");
	struct error err;
	bool is_valid;

	if (query) {
		if (!claim_comparable(claimant_claim(input->claimant, query), query, value))
			return false;
		if (operation) {
			uint64_t operand = strtoull(operation + 1, NULL, 10);

			*value = *operation == '/' ? *value / operand : *value * operand;
		}
		return true;
	}
	constant = property_constant_named(input->property, argument);
	*value = constant ? constant->value : text_equal(argument, "true");
	is_valid = constant || *value || text_equal(argument, "false") ||
		   claim_scan_version(argument, value) || text_parse_u64(argument, value) == 0 ||
		   unit_parse_size(argument, value, &err) == 0;
	assert(is_valid);
	return is_valid;
}

static enum truth test_is(const struct rules_test_input *input)
{
	uint64_t unknown_flags = input->claim->unknown_flags;
	enum truth truth = TRUTH_NO;

	for (char *const *argument = input->arguments; *argument; argument++) {
		uint64_t actual;
		uint64_t wanted;

		if (text_ends_with(input->property->name, "_PROFILE"))
			truth = MAX(truth, truth_of(text_equal(input->claim->text, *argument)));
		else if (!claim_comparable(input->claim, input->property, &actual) ||
			 !test_argument_value(input, *argument, &wanted))
			truth = MAX(truth, TRUTH_UNKNOWN);
		else if (actual == (wanted & ~unknown_flags))
			truth = MAX(truth, unknown_flags ? TRUTH_UNKNOWN : TRUTH_YES);
	}
	return truth;
}

/* Every entry of a list must keep the bound. */
static enum truth keeps_bound(const struct rules_test_input *input, bool is_lower)
{
	const struct claim *claim = input->claim;
	uint64_t bound;
	uint64_t least = UINT64_MAX;
	uint64_t most = 0;

	if (!test_argument_value(input, input->arguments[0], &bound))
		return TRUTH_UNKNOWN;
	if (input->property->shape == PROPERTY_SHAPE_LIST) {
		for (size_t i = 0; i < claim->item_count; i++) {
			least = MIN(least, claim->items[i].number);
			most = MAX(most, claim->items[i].number);
		}
		return MIN(truth_of(is_lower ? least >= bound : most <= bound),
			   claim->is_partial ? TRUTH_UNKNOWN : TRUTH_YES);
	}
	if (!claim_comparable(claim, input->property, &least))
		return TRUTH_UNKNOWN;
	most = least | claim->unknown_flags;
	if (is_lower ? least >= bound : most <= bound)
		return TRUTH_YES;
	return (is_lower ? most < bound : least > bound) ? TRUTH_NO : TRUTH_UNKNOWN;
}

static enum truth test_at_least(const struct rules_test_input *input)
{
	return keeps_bound(input, true);
}

static enum truth test_at_most(const struct rules_test_input *input)
{
	return keeps_bound(input, false);
}

static uint64_t flags_of(const struct rules_test_input *input)
{
	uint64_t flags = 0;

	for (char *const *argument = input->arguments; *argument; argument++) {
		uint64_t flag = 0;

		test_argument_value(input, *argument, &flag);
		flags |= flag;
	}
	return flags;
}

static enum truth test_has(const struct rules_test_input *input)
{
	uint64_t missing;

	if (input->property->shape == PROPERTY_SHAPE_LIST)
		return test_list_has(input);
	missing = flags_of(input) & ~input->claim->number;
	if (missing & ~input->claim->unknown_flags)
		return TRUTH_NO;
	return missing ? TRUTH_UNKNOWN : TRUTH_YES;
}

static enum truth test_only(const struct rules_test_input *input)
{
	if (input->property->shape == PROPERTY_SHAPE_LIST)
		return test_list_only(input);
	if (input->claim->number & ~flags_of(input))
		return TRUTH_NO;
	return input->claim->unknown_flags & ~flags_of(input) ? TRUTH_UNKNOWN : TRUTH_YES;
}

static enum truth test_set(const struct rules_test_input *input)
{
	if (input->claim->number)
		return TRUTH_YES;
	return input->claim->unknown_flags ? TRUTH_UNKNOWN : TRUTH_NO;
}

static enum truth test_power_of_two(const struct rules_test_input *input)
{
	return truth_of(__builtin_popcountll(input->claim->number) == 1);
}

static enum truth test_is_low_half(const struct rules_test_input *input)
{
	uint64_t whole;

	if (!test_argument_value(input, input->arguments[0], &whole))
		return TRUTH_UNKNOWN;
	return truth_of(input->claim->number == (uint32_t)whole);
}

static enum truth test_mentions(const struct rules_test_input *input)
{
	for (char *const *argument = input->arguments; *argument; argument++)
		if (strstr(input->claim->text, *argument))
			return TRUTH_YES;
	return TRUTH_NO;
}

static enum truth test_given(const struct rules_test_input *input)
{
	return truth_of(input->claim->state == CLAIM_ANSWERED);
}

static enum truth test_answered(const struct rules_test_input *input)
{
	return input->claim->state == CLAIM_ABSENT ? TRUTH_UNKNOWN : test_given(input);
}

static const struct rules_test tests[] = {
	{ "is", test_is, "is", "is not", " or", false },
	{ "at-least", test_at_least, "is at least", "is under", "", false },
	{ "at-most", test_at_most, "is at most", "is over", "", false },
	{ "has", test_has, "has", "lacks", ",", false },
	{ "only", test_only, "has nothing but", NULL, ",", false },
	{ "set", test_set, "is set", "is not set", "", false },
	{ "power-of-two", test_power_of_two, "is a power of two", NULL, "", false },
	{ "is-low-half", test_is_low_half, "is the low 32 bits of", "is not the low 32 bits of", "",
	  false },
	{ "mentions", test_mentions, "mentions", NULL, " or", false },
	{ "given", test_given, "is given", "is not given", "", true },
	{ "answered", test_answered, "is answered", NULL, "", true },
	{ "reads", test_reads, "reads", NULL, "", false },
	{ "distinct", test_distinct, "has no entry twice", NULL, "", false },
	{ "same-names", test_same_names, "has the same entries as", NULL, "", false },
	{ "covers", test_covers, "has the entries of", NULL, "", false },
	{ "has-common", test_has_common, "has the entries common to every device's", NULL, "",
	  false },
	{ "has-version", test_has_version, "has the version of", NULL, "", false },
	{ "has-revision", test_has_revision, "has", NULL, " in at least version", false },
	{ "revised", test_revised, "gives the core features version", NULL, "", false },
	{ "counts", test_counts, "has as many entries as", NULL, "", false },
	{ "empty", test_empty, "is empty", "is not empty", "", false },
	{ "on-some-device", test_on_some_device, "has an entry on some device of the platform",
	  NULL, "", false },
};

const struct rules_test *test_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tests); i++)
		if (text_equal(tests[i].name, name))
			return &tests[i];
	return NULL;
}
