/* Pointer chases, and the cache levels in their curves. */
#include "support/unit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "limits/cpu/chase.h"
#include "limits/cpu/plateaus.h"
#include "limits/cpu/study_defaults.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)

struct step {
	uint64_t until_bytes;
	double latency;
};

struct found {
	struct plateau_point points[128];
	struct plateau plateaus[6];
	size_t count;
};

static void find_levels(const struct step *steps, size_t step_count, struct found *found)
{
	size_t count = 0;

	for (uint64_t bytes = 4 * KIB; step_count--; steps++)
		for (; bytes <= steps->until_bytes; bytes = study_next_size(bytes, true))
			found->points[count++] = (struct plateau_point){ bytes, steps->latency };
	found->count =
		plateaus_find(found->points, count, found->plateaus, ARRAY_LENGTH(found->plateaus));
}

#define FIND(found, ...)                            \
	find_levels((struct step[]){ __VA_ARGS__ }, \
		    ARRAY_LENGTH(((struct step[]){ __VA_ARGS__ })), found)

static void assert_level(const struct found *found, size_t index, double latency,
			 uint64_t last_bytes)
{
	assert_near(found->points[found->plateaus[index].typical].latency, latency, 0);
	assert_int_equal(found->points[found->plateaus[index].last].bytes, last_bytes);
}

static void four_steps_are_four_levels(void **state)
{
	struct found found;

	(void)state;
	FIND(&found, { 48 * KIB, 5 }, { 2 * MIB, 16 }, { 32 * MIB, 90 }, { 512 * MIB, 400 });
	assert_int_equal(found.count, 4);
	assert_level(&found, 0, 5, 48 * KIB);
	assert_level(&found, 1, 16, 2 * MIB);
	assert_level(&found, 2, 90, 32 * MIB);
	assert_level(&found, 3, 400, 512 * MIB);
}

static void a_spike_and_a_step_of_the_tlb_are_no_levels(void **state)
{
	struct found found;

	(void)state;
	FIND(&found, { 8 * KIB, 4 }, { 10 * KIB, 30 }, { 32 * KIB, 4 }, { 256 * KIB, 14 },
	     { MIB, 20 }, { 64 * MIB, 400 });
	assert_int_equal(found.count, 3);
	assert_level(&found, 0, 4, 32 * KIB);
	assert_level(&found, 1, 14, MIB);
}

static void a_level_too_short_to_see_is_not_added_to_its_neighbours(void **state)
{
	struct found found;

	(void)state;
	FIND(&found, { 32 * KIB, 4 }, { MIB, 14 }, { 1536 * KIB, 52 }, { 512 * MIB, 540 });
	assert_int_equal(found.count, 3);
	assert_level(&found, 1, 14, MIB);
	assert_true(found.points[found.plateaus[2].first].bytes > 1536 * KIB);
}

static void a_short_level_counts_if_it_ends_in_a_cliff(void **state)
{
	struct found found;

	(void)state;
	FIND(&found, { 32 * KIB, 4 }, { MIB, 14 }, { 2 * MIB, 52 }, { 512 * MIB, 540 });
	assert_int_equal(found.count, 4);
	assert_level(&found, 2, 52, 2 * MIB);
	FIND(&found, { 32 * KIB, 4 }, { MIB, 14 }, { 2 * MIB, 28 }, { 32 * MIB, 52 });
	assert_int_equal(found.count, 3);
	assert_level(&found, 2, 52, 32 * MIB);
}

static void one_point_shows_no_level(void **state)
{
	struct found found;

	(void)state;
	FIND(&found, { 4 * KIB, 4 });
	assert_int_equal(found.count, 0);
}

static void a_growing_chase_stays_one_cycle_in_no_simple_order(void **state)
{
	struct chase chase = { .start = memory_alloc(1000, CHASE_LINE_BYTES), .random = 1 };

	(void)state;
	for (size_t lines = 100; lines <= 1000; lines += 300) {
		void **start;
		size_t steps = 0, neighbours = 0;

		chase_grow(&chase, lines * CHASE_LINE_BYTES);
		start = chase.position;
		do {
			char *from = (char *)chase.position;

			chase_follow(&chase, 1);
			neighbours += labs((char *)chase.position - from) == CHASE_LINE_BYTES;
		} while (++steps <= lines && chase.position != start);
		assert_int_equal(steps, lines);
		assert_true(neighbours < 10);
	}
	free(chase.start);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(four_steps_are_four_levels),
		cmocka_unit_test(a_spike_and_a_step_of_the_tlb_are_no_levels),
		cmocka_unit_test(a_level_too_short_to_see_is_not_added_to_its_neighbours),
		cmocka_unit_test(a_short_level_counts_if_it_ends_in_a_cliff),
		cmocka_unit_test(one_point_shows_no_level),
		cmocka_unit_test(a_growing_chase_stays_one_cycle_in_no_simple_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
