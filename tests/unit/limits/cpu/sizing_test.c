/* Working sets and rows, for machines that are described and never run on. */
#include "support/unit.h"

#include <errno.h>
#include <stdlib.h>

#include "limits/cpu/rows.h"
#include "support/machine.h"

#define MIB (1ULL << 20)

struct machine {
	struct topology topology;
	struct team_member members[16];
	struct team team;
	struct document *document;
};

/* Sixteen Emerald Rapids cores of a guest, under the host's whole L3. */
static struct machine *open_machine(size_t threads, uint64_t available_bytes)
{
	struct machine *machine = calloc(1, sizeof(*machine));

	assert_true(machine_load("l3:1(size=300MiB) l2:16(size=2MiB) l1d:1(size=48KiB) core:1 pu:1",
				 NULL, &machine->topology));
	machine->topology.available_bytes = available_bytes;
	machine->team = (struct team){ .topology = &machine->topology,
				       .cpus = topology_place(&machine->topology, threads),
				       .members = machine->members,
				       .size = threads,
				       .cores = threads };
	for (size_t i = 0; i < threads; i++) {
		machine->members[i].model =
			(struct cpu_model){ .vendor = "GenuineIntel", .family = 6, .model = 0xcf };
		assert_true(cpu_model_look_up(&machine->members[i].model));
	}
	machine->document = document_new(NULL);
	return machine;
}

static void close_machine(struct machine *machine)
{
	document_free(machine->document);
	free(machine->team.cpus.ids);
	topology_release(&machine->topology);
	free(machine);
}

static void each_level_gets_a_set_that_lies_in_it(void **state)
{
	(void)state;
	for (size_t threads = 1; threads <= 16; threads += 5) {
		struct machine *machine = open_machine(threads, 65536 * MIB);

		for (unsigned level = 1; level <= WORKLOAD_DRAM; level++)
			assert_int_equal(workload_level(&machine->team,
							workload_size_for(&machine->team, level)),
					 level);
		assert_true(workload_size_for(&machine->team, WORKLOAD_DRAM) >= 4 * 300 * MIB);
		close_machine(machine);
	}
}

static void a_large_cache_does_not_outgrow_a_small_memory_limit(void **state)
{
	struct machine *machine = open_machine(16, 1024 * MIB);
	uint64_t bytes = workload_size_for(&machine->team, WORKLOAD_DRAM);
	struct arena arena;
	struct error err;

	(void)state;
	assert_in_range(bytes, 400 * MIB, 512 * MIB);
	rows_check_dram_size(machine->document, &machine->team, bytes);
	assert_string_equal(machine->document->findings[0].id, "dram-set-small");
	assert_int_equal(arena_map(&machine->team, 1024 * MIB, &arena, &err), -ENOMEM);
	assert_contains(err.message, "can be had");
	close_machine(machine);
}

/* Scalar fp64 code, one pass of which takes `cycles` at 1 GHz. */
static const struct row *add_row(struct machine *machine, enum stream_kernel_id kernel,
				 enum stream_stores stores, uint64_t array_bytes, double cycles,
				 bool disturbed)
{
	const struct stream_loop loop = { .kernel = kernel, .stores = stores, .parts = 1 };
	const struct race_entry entry = {
		{ &stream_kernels[kernel], PRECISION_FP64, stream_isas, &loop },
		{ .seconds = cycles * 1e-9,
		  .cycles = cycles,
		  .hertz = 1e9,
		  .disturbed = disturbed },
	};

	return rows_add_bandwidth(machine->document, &machine->team,
				  &(struct race){ .array_bytes = array_bytes }, &entry);
}

static void write_allocate_is_counted_where_a_store_misses(void **state)
{
	static const struct {
		enum stream_kernel_id kernel;
		enum stream_stores stores;
		double requested, traffic; /* bytes an element */
	} cases[] = {
		{ STREAM_LOAD, STORES_ORDINARY, 8, 8 },
		{ STREAM_STORE, STORES_ORDINARY, 8, 16 },
		{ STREAM_STORE, STORES_NON_TEMPORAL, 8, 8 },
		{ STREAM_COPY, STORES_ORDINARY, 16, 24 },
		{ STREAM_UPDATE, STORES_ORDINARY, 16, 16 },
		{ STREAM_DAXPY, STORES_ORDINARY, 24, 24 },
		{ STREAM_TRIAD, STORES_ORDINARY, 24, 32 },
		{ STREAM_TRIAD, STORES_NON_TEMPORAL, 24, 24 },
		{ STREAM_TRIAD4, STORES_ORDINARY, 32, 40 },
	};
	struct machine *machine = open_machine(1, 0);

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const struct row *far =
			add_row(machine, cases[i].kernel, cases[i].stores, 8e9, 1e9, false);
		const struct row *near =
			add_row(machine, cases[i].kernel, cases[i].stores, 8000, 4000, false);

		assert_near(row_real(far, "bytes_per_second"), 1e9 * cases[i].requested, 1);
		assert_near(row_real(far, "traffic_bytes_per_second"), 1e9 * cases[i].traffic, 1);
		assert_near(row_real(near, "traffic_bytes_per_second"),
			    row_real(near, "bytes_per_second"), 1);
	}
	close_machine(machine);
}

/* The core does three scalar loads a cycle, so 3,000 elements take at least 1,000 cycles. */
static void no_share_exceeds_the_peak(void **state)
{
	struct machine *machine = open_machine(1, 0);
	const struct row *half = add_row(machine, STREAM_LOAD, STORES_ORDINARY, 24000, 2000, true);
	const struct row *full = add_row(machine, STREAM_LOAD, STORES_ORDINARY, 24000, 1010, true);
	const struct row *misread =
		add_row(machine, STREAM_LOAD, STORES_ORDINARY, 24000, 970, true);
	const struct row *other = add_row(machine, STREAM_LOAD, STORES_ORDINARY, 24000, 500, false);

	(void)state;
	assert_near(row_real(half, "share_of_peak"), 0.5, 1e-9);
	assert_true(row_bool(half, "disturbed"));
	assert_false(row_bool(full, "disturbed"));
	assert_false(row_has(misread, "bytes_per_cycle") || row_has(misread, "share_of_peak"));
	assert_contains(row_note(misread, "bytes_per_cycle"), "clock");
	assert_false(row_has(other, "share_of_peak"));
	assert_contains(row_note(other, "share_of_peak"), "above the known peak");
	close_machine(machine);
}

static void an_unknown_core_has_no_share_and_stays_disturbed(void **state)
{
	struct machine *machine = open_machine(1, 0);
	const struct row *row;

	(void)state;
	machine->members[0].model.model = 1;
	assert_false(cpu_model_look_up(&machine->members[0].model));
	row = add_row(machine, STREAM_LOAD, STORES_ORDINARY, 24000, 1000, true);
	assert_near(row_real(row, "bytes_per_cycle"), 24, 1e-9);
	assert_contains(row_note(row, "share_of_peak"), "does not know");
	assert_true(row_bool(row, "disturbed"));
	close_machine(machine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_level_gets_a_set_that_lies_in_it),
		cmocka_unit_test(a_large_cache_does_not_outgrow_a_small_memory_limit),
		cmocka_unit_test(write_allocate_is_counted_where_a_store_misses),
		cmocka_unit_test(no_share_exceeds_the_peak),
		cmocka_unit_test(an_unknown_core_has_no_share_and_stays_disturbed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
