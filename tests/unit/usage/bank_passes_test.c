/* The passes that each bank rule gives. */
#include "support/unit.h"

#include <errno.h>
#include <stdlib.h>

#include "base/lanes.h"
#include "base/memory.h"
#include "usage/banks/index.h"
#include "usage/banks/random.h"
#include "usage/banks/search.h"

static struct bank_cost cost_of(const char *name, const char *index, unsigned bytes,
				const char *when)
{
	const struct bank_architecture *architecture = bank_architecture_find(name);
	char *expressions[] = { (char *)index };
	struct bank_index_request request = { { expressions, 1 }, .when = when, .bytes = bytes };
	struct bank_trace trace = { 0 };
	struct error err = { "" };
	struct bank_cost cost;

	assert_int_equal(bank_index_trace(&request, architecture->wave, &trace, &err), 0);
	cost = bank_passes(architecture, &trace.written.items[0].access);
	bank_trace_release(&trace);
	return cost;
}

static unsigned passes(const char *name, const char *index, unsigned bytes)
{
	return cost_of(name, index, bytes, NULL).passes;
}

static void every_rule_serves_each_lane_once(void **state)
{
	size_t count;
	const struct bank_architecture *all = bank_architectures(&count);

	(void)state;
	for (size_t i = 0; i < count * 3 * 3; i++) {
		const struct bank_architecture *architecture = &all[i / 9];
		const struct bank_rule *rule = bank_rule_for(architecture, i / 3 % 3, 4 << i % 3);
		uint64_t served = 0;

		assert_non_null(rule->source);
		assert_ptr_equal(bank_architecture_find(architecture->id), architecture);
		if (rule->split_bytes)
			rule = bank_rule_for(architecture, i / 3 % 3, rule->split_bytes);
		for (unsigned group = 0; group < rule->group_count; group++) {
			assert_int_equal(served & rule->groups[group], 0);
			served |= rule->groups[group];
		}
		assert_int_equal(served, UINT64_MAX >> (BANK_LANES - architecture->wave));
		assert_in_range(rule->banks, 16, BANK_MAX_BANKS);
	}
}

static void cards_are_found_by_the_names_that_drivers_give(void **state)
{
	static const char *const cards[][2] = {
		{ "NVIDIA H100 80GB HBM3", "hopper" },
		{ "NVIDIA A100-SXM4-40GB", "ampere" },
		{ "Tesla V100-SXM2-16GB", "volta" },
		{ "8.9", "ada" },
		{ "NVIDIA GeForce RTX 4090", "ada" },
		{ "NVIDIA RTX 6000 Ada Generation", "ada" },
		{ "gfx90a:sramecc+:xnack-", "cdna2" },
		{ "AMD Instinct MI300X", "cdna3" },
		{ "Radeon RX 7900 XTX", "rdna3" },
		{ "HD 7970", "gcn1" },
		{ "Kabini", "gcn" },
		{ "RDNA 3", "rdna3" },
		{ "rdna3-wave64", "rdna-wave64" },
		{ "sm_90", "hopper" },
		{ "Intel(R) Arc(TM) A770 Graphics", "intel-xe" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cards); i++) {
		const struct bank_architecture *found = bank_architecture_find(cards[i][0]);

		assert_string_equal(found ? found->id : cards[i][0], cards[i][1]);
	}
	assert_null(bank_architecture_find("Tesla Z9000"));
	assert_null(bank_architecture_find("rdna 9"));
	assert_null(bank_architecture_find("cdna-7"));
	assert_null(bank_architecture_find("pthread-skylake-avx512-AMD EPYC"));
	assert_null(bank_architecture_find(""));
}

static void hopper_merges_loads_that_pair_up_and_never_stores(void **state)
{
	(void)state;
	assert_int_equal(passes("hopper", "lid", 16), 4);
	assert_int_equal(passes("hopper", "lid/2", 16), 2);
	assert_int_equal(passes("hopper", "lid/4*2 + lid%2", 16), 2);
	assert_int_equal(passes("hopper", "lid%4", 16), 4);
	assert_int_equal(passes("hopper", "lid/2 + (lid == 31)", 16), 4);
	assert_int_equal(passes("hopper", "store lid/2", 16), 4);
}

static void idle_groups_cost_a_pass_on_amd_and_only_time_on_nvidia(void **state)
{
	(void)state;
	assert_int_equal(cost_of("mi250", "lid", 4, "lid == 0").passes, 2);
	assert_int_equal(cost_of("mi250", "lid", 4, "lid == 0").ideal_passes, 2);
	assert_int_equal(cost_of("h200", "lid", 16, "lid == 0").passes, 1);
	assert_int_equal(cost_of("h200", "lid", 16, "lid == 0").cycles, 2);
	assert_int_equal(cost_of("h200", "store lid", 16, "lid == 0").cycles, 4);
}

static void older_and_other_chips_keep_their_quirks(void **state)
{
	(void)state;
	assert_int_equal(passes("tesla", "lid", 1), 8);
	assert_int_equal(passes("tesla", "lid", 8), 8);
	assert_int_equal(passes("tesla", "7", 4), 2);
	assert_int_equal(passes("fermi", "lid", 1), 1);
	assert_int_equal(passes("fermi", "lid", 16), 8);
	assert_int_equal(passes("kepler", "lid*2", 4), 1);
	assert_int_equal(passes("kepler", "lid*2 + 32", 4), 2);
	assert_int_equal(passes("kepler-8", "lid*2 + 32", 4), 1);
	assert_int_equal(passes("intel-gen", "0", 4), 1);
	assert_int_equal(passes("intel-gen", "store 0", 4), 16);
	assert_int_equal(passes("cdna4", "lid*32", 12), 64);
	assert_int_equal(passes("hopper", "lid", 12), 3);
	assert_int_equal(passes("hopper", "atomic lid%2", 4), 16);
}

static void an_unspecified_broadcast_gives_a_range(void **state)
{
	/* Lanes 0-7 share a word, and lanes 8-15 each have a bank of their own. */
	struct bank_cost cost = cost_of("tesla", "lid < 8 ? 0 : lid", 4, "lid < 16");

	(void)state;
	assert_int_equal(cost.least_passes, 1);
	assert_int_equal(cost.passes, 2);
}

/* The rule as it is stated, word by word, with none of the model's short cuts. */
static unsigned literal_passes(const struct bank_access *access, uint64_t group, unsigned banks)
{
	bool seen[16384 / 4] = { false };
	unsigned depth[BANK_MAX_BANKS] = { 0 };
	unsigned deepest = 0;

	BANK_EACH_LANE (lane, group & access->active) {
		for (unsigned byte = 0; byte < access->bytes; byte++) {
			unsigned word = (access->address[lane] + byte) / 4;

			depth[word % banks] += !seen[word];
			seen[word] = true;
			deepest = depth[word % banks] > deepest ? depth[word % banks] : deepest;
		}
	}
	return deepest ? deepest : 1;
}

static void random_patterns_follow_the_literal_rule(void **state)
{
	const struct bank_architecture *architecture = bank_architecture_find("cdna4");
	uint64_t seed = 5;

	(void)state;
	for (unsigned i = 0; i < 3000; i++) {
		struct bank_access access;
		unsigned expected = 0;

		bank_random_access(&seed, BANK_LANES, &access);

		const struct bank_rule *rule = bank_rule_for(architecture, access.op, access.bytes);

		for (unsigned group = 0; group < rule->group_count; group++)
			expected += literal_passes(&access, rule->groups[group], rule->banks);
		assert_int_equal(bank_passes(architecture, &access).passes, expected);
	}
}

static void a_layout_is_one_to_one_and_fits_its_stated_size(void **state)
{
	static const struct bank_layout layouts[] = {
		{ BANK_LAYOUT_PAD, 32, 1, 0 },
		{ BANK_LAYOUT_PAD, 17, 3, 0 },
		{ BANK_LAYOUT_XOR, 32, 1, 32 },
		{ BANK_LAYOUT_XOR, 48, 4, 4 },
	};
	struct bank_array array = { .size_bytes = 4 * 999, .element_bytes = 4 };
	struct bank_trace trace = { .arrays = &array, .array_count = 1 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
		uint32_t end = array.size_bytes + bank_layout_extra_bytes(&layouts[i], &array);
		bool taken[2048] = { false };

		for (uint32_t address = 0; address < array.size_bytes; address += 4) {
			struct bank_access access = { BANK_LOAD, 4, 1, { address } };

			assert_true(bank_layout_apply(&layouts[i], &trace, 0, &access));
			assert_true(access.address[0] < end);
			assert_false(taken[access.address[0] / 4]);
			taken[access.address[0] / 4] = true;
		}
	}
	assert_false(bank_layout_apply(&layouts[0], &trace, 0,
				       &(struct bank_access){ BANK_LOAD, 16, 1, { 120 } }));
}

static void a_row_read_in_a_loop_is_scored_both_ways(void **state)
{
	char *expressions[] = { "b[lx][k]" };
	char *arrays[] = { "float b[16][16]" };
	char *definitions[] = { "k=0..15" };
	struct bank_index_request request = {
		{ expressions, 1 }, { arrays, 1 }, { definitions, 1 }, .group = { 16, 2, 1 }
	};
	struct bank_trace trace = { 0 };
	struct error err = { "" };
	struct bank_fixes fixes;

	(void)state;
	assert_int_equal(bank_index_trace(&request, 32, &trace, &err), 0);
	assert_true(trace.sites[0].may_fuse);
	bank_search(bank_architecture_find("hopper"), &trace, 0, &fixes);
	assert_near(fixes.of_kind[BANK_LAYOUT_PLAIN].score.passes, 16 * 8, 0);
	assert_near(fixes.of_kind[BANK_LAYOUT_PLAIN].score.fused_passes, 4 * 16, 0);
	assert_near(fixes.of_kind[BANK_LAYOUT_PAD].score.passes, 16, 0);
	assert_near(fixes.of_kind[BANK_LAYOUT_PAD].score.fused_passes, 16, 0);
	bank_trace_release(&trace);
}

static void lanes_are_written_as_ranges(void **state)
{
	(void)state;
	assert_string_equal(lanes_format(0xf0000f).text, "0-3,20-23");
	assert_string_equal(lanes_format(UINT64_MAX).text, "0-63");
	assert_string_equal(lanes_format(1ULL << 63 | 1).text, "0,63");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_rule_serves_each_lane_once),
		cmocka_unit_test(cards_are_found_by_the_names_that_drivers_give),
		cmocka_unit_test(hopper_merges_loads_that_pair_up_and_never_stores),
		cmocka_unit_test(idle_groups_cost_a_pass_on_amd_and_only_time_on_nvidia),
		cmocka_unit_test(older_and_other_chips_keep_their_quirks),
		cmocka_unit_test(an_unspecified_broadcast_gives_a_range),
		cmocka_unit_test(random_patterns_follow_the_literal_rule),
		cmocka_unit_test(a_layout_is_one_to_one_and_fits_its_stated_size),
		cmocka_unit_test(a_row_read_in_a_loop_is_scored_both_ways),
		cmocka_unit_test(lanes_are_written_as_ranges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
