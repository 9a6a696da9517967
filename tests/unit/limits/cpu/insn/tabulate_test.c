/* From timings, which are made up here, to rows. */
#include "support/unit.h"

#include <signal.h>
#include <stdlib.h>

#include "base/text.h"
#include "limits/cpu/insn/tabulate.h"
#include "support/insn_forms.h"

#define DISTURBED (-1.0)
#define FAULTED (-2.0)

/* The cycles of each loop of the form, in the order in which they are built. */
#define ROW_OF(name, ...) \
	row_of(name, (double[]){ __VA_ARGS__ }, sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

static struct document *document;

static int release(void **state)
{
	document_free(document);
	return insn_forms_tear_down(state);
}

static const struct row *row_of(const char *name, const double *cycles, size_t count)
{
	const struct insn_form *form = form_named(name);
	struct insn_loops loops;

	loops_build(&(struct insn_selection){ &form, 1 }, &loops);
	assert_int_equal(loops.count, count);
	for (size_t i = 0; i < count; i++) {
		loops.items[i].timed.pace = (struct pace){ .cycles = fabs(cycles[i]),
							   .disturbed = cycles[i] == DISTURBED };
		loops.items[i].timed.signal = cycles[i] == FAULTED ? SIGILL : 0;
	}
	document_free(document);
	document = document_new(NULL);
	tabulate_figures(&loops, "a core", document);
	loops_release(&loops);
	return document_table(document, "instructions")->rows[0];
}

static void latency_is_that_of_the_slowest_operand(void **state)
{
	const struct row *row = ROW_OF("imul r64, r64", 3, 4, 1);

	(void)state;
	assert_near(row_real(row, "latency_cycles"), 4, 0);
	assert_near(row_real(row, "latency_min_cycles"), 3, 0);
	assert_near(row_real(row, "rthroughput_cycles"), 1, 0);
	assert_string_equal(row_text(row, "remark"), "latency 3 from operand 1, 4 from 2");
	assert_string_equal(row_text(ROW_OF("imul r64, r64", 1.52, 2.03, 1), "remark"),
			    "latency 1.5 from operand 1, 2 from 2");
}

static void a_slower_dense_chain_is_shown_apart(void **state)
{
	const struct row *row = ROW_OF("pabsd xmm, xmm", 2, 1.05, 0.25);

	(void)state;
	assert_near(row_real(row, "latency_cycles"), 1.05, 0);
	assert_near(row_real(row, "latency_dense_cycles"), 2, 0);
	row = ROW_OF("pabsd xmm, xmm", 1, 1.33, 0.5);
	assert_near(row_real(row, "latency_cycles"), 1, 0);
	assert_false(row_has(row, "latency_dense_cycles"));
}

static void eliminated_moves_and_idioms_are_named(void **state)
{
	(void)state;
	assert_contains(row_text(ROW_OF("mov r64, r64", 0.14, 0.14), "remark"), "eliminated");
	assert_contains(row_text(ROW_OF("xor r32, r32 (same register)", 0.13, 0.13), "remark"),
			"zero idiom");
	assert_contains(row_text(ROW_OF("xor r8, r8 (same register)", 1, 0.2), "remark"),
			"not an idiom");
	assert_null(row_text(ROW_OF("mov r64, r64", 1, 0.25), "remark"));
}

static void values_give_a_range(void **state)
{
	const struct row *row = ROW_OF("div r64", 18, 18, 13, 10, 10, 7);

	(void)state;
	assert_near(row_real(row, "latency_cycles"), 18, 0);
	assert_near(row_real(row, "rthroughput_min_cycles"), 7, 0);
	assert_string_equal(row_text(row, "remark"),
			    "latency 10 to 18 by value; throughput 7.0 to 13.0 by value");
}

static void a_crossing_has_only_a_round_trip(void **state)
{
	const struct row *row = ROW_OF("cvtsi2sd xmm, r64", 3, 3, 10, 1);

	(void)state;
	assert_false(row_has(row, "latency_cycles"));
	assert_near(row_real(row, "round_trip_cycles"), 10, 0);
}

static void one_disturbed_chain_leaves_no_number(void **state)
{
	const struct row *row = ROW_OF("imul r64, r64", 3, DISTURBED, 1);

	(void)state;
	assert_false(row_has(row, "latency_cycles") || row_has(row, "latency_min_cycles"));
	assert_contains(row_note(row, NULL), "disturbed");
	assert_string_equal(row_text(row, "remark"), "disturbed");
	assert_near(row_real(row, "rthroughput_cycles"), 1, 0);
	assert_string_equal(document->findings[0].id, "instructions-disturbed");
}

static void a_fault_is_named(void **state)
{
	const struct row *row = ROW_OF("imul r64, r64", 3, 3, FAULTED);

	(void)state;
	assert_false(row_has(row, "rthroughput_cycles"));
	assert_contains(row_note(row, NULL), "Illegal instruction");
	assert_string_equal(document->findings[0].id, "instructions-failed");
}

static void a_loop_bound_by_its_chains_says_so(void **state)
{
	(void)state;
	assert_contains(row_text(ROW_OF("imul r64, r64", 12, 12, 1), "remark"), "loop may limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(latency_is_that_of_the_slowest_operand),
		cmocka_unit_test(a_slower_dense_chain_is_shown_apart),
		cmocka_unit_test(eliminated_moves_and_idioms_are_named),
		cmocka_unit_test(values_give_a_range),
		cmocka_unit_test(a_crossing_has_only_a_round_trip),
		cmocka_unit_test(one_disturbed_chain_leaves_no_number),
		cmocka_unit_test(a_fault_is_named),
		cmocka_unit_test(a_loop_bound_by_its_chains_says_so),
	};

	return cmocka_run_group_tests(tests, insn_forms_set_up, release);
}
