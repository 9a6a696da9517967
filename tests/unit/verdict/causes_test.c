/* The split into causes and its remedies, on a made-up loop of 10^9 instructions at 1 GHz. */
#include "support/unit.h"

#include "base/text.h"
#include "verdict/causes/explanation.h"

#include <stdlib.h>

static struct counts counts;
static struct counts_function function;
static struct counts_loop loop;
static struct model_code code;
static struct model model = { .hertz = 1e9, .codes = &code, .code_count = 1 };
static struct explanation *explanation;
static struct document *document;

/* The model gives it 2 s: a chain of additions, over instructions that would take 0.5 s. */
static int make_loop(void **state)
{
	const struct quantities work = { .of[QUANTITY_INSTRUCTIONS] = 1000000000 };

	(void)state;
	counts = (struct counts){ .symbols = symbols_new(),
				  .is_sampled = true,
				  .total = work,
				  .functions = &function,
				  .function_count = 1,
				  .loops = &loop,
				  .loop_count = 1 };
	function = (struct counts_function){ .name = "sum",
					     .object_name = "a.out",
					     .work = work,
					     .object = symbols_object(counts.symbols, "") };
	loop = (struct counts_loop){ .function = &function,
				     .object = function.object,
				     .offset = 0x40,
				     .end = 0x50,
				     .iterations = 250000000,
				     .work = work };
	code = (struct model_code){
		.function = &function,
		.loop = &loop,
		.instructions = 100,
		.cycles = { [CAUSE_DEPENDENCY] = 150, [CAUSE_THROUGHPUT] = 50 },
		.cycles_without = { [CAUSE_DEPENDENCY] = 50, [CAUSE_THROUGHPUT] = 200 },
		.chain = { .steps = { { 0x44, "addsd xmm0, [rax]" } },
			   .step_count = 1,
			   .cycles = 8 },
	};
	document = document_new(NULL);
	return 0;
}

static int release(void **state)
{
	(void)state;
	explanation_free(explanation);
	document_free(document);
	symbols_free(counts.symbols);
	return 0;
}

static void explain(double seconds, double threads)
{
	loop.time.seconds = seconds;
	loop.time.cpu_seconds = seconds * threads;
	loop.time.samples = 1000;
	function.time = loop.time;
	counts_time_add(&counts.time, &loop.time);
	explanation =
		explanation_new(&(struct explanation_input){ .counts = &counts, .model = &model });
	explanation_add_priorities(explanation, document);
	explanation_add_overview(explanation, document);
	explanation_tabulate(explanation, document);
}

/* Of the loop, or with "total" of the program. NULL if there is none. */
static const struct row *cause_row(const char *name, const char *cause)
{
	struct row_list list =
		table_rows_with(document_table(document, "causes"), "function", name);

	for (size_t i = list.count; i--;)
		if (text_equal(row_text(list.rows[i], "cause"), cause))
			return list.rows[i];
	return NULL;
}

static double modelled_seconds(void)
{
	return row_real(document_table(document, "loops")->rows[0], "modelled_seconds");
}

static void a_model_that_agrees_splits_the_measured_time_and_is_not_fitted(void **state)
{
	(void)state;
	explain(2.4, 1);
	assert_near(modelled_seconds(), 2, 1e-9);
	assert_near(row_real(cause_row("sum", "dependency"), "seconds"), 1.8, 1e-9);
	assert_near(row_real(cause_row("sum", "dependency"), "gain"), 4, 1e-9);
	assert_near(row_real(cause_row("sum", "throughput"), "gain"), 1, 1e-9);
	assert_string_equal(row_text(cause_row("sum", "dependency"), "loop"), "0x40");
	assert_contains(row_text(cause_row("total", "dependency"), "evidence"),
			"8.0 cycles an iteration at 0x44: addsd");
	assert_contains(row_text(cause_row("sum", "throughput"), "evidence"), "at 0.5 a cycle");
	assert_null(cause_row("sum", "unexplained"));
}

static void time_beyond_the_model_is_unexplained(void **state)
{
	(void)state;
	explain(5, 1);
	assert_near(row_real(cause_row("sum", "unexplained"), "seconds"), 3, 1e-9);
	assert_near(row_real(cause_row("sum", "dependency"), "gain"), 5 / 3.5, 1e-9);
	assert_true(document_has_finding(document, "time-unexplained"));
}

static void a_model_that_predicts_too_much_is_unexplained_too(void **state)
{
	(void)state;
	explain(1, 1);
	assert_near(modelled_seconds(), 2, 1e-9);
	assert_near(row_real(cause_row("total", "unexplained"), "share"), 0.5, 1e-9);
	assert_contains(row_text(cause_row("sum", "unexplained"), "evidence"), "gives 2.00 s");
}

static void threads_share_the_modelled_time(void **state)
{
	(void)state;
	explain(1, 2);
	assert_near(modelled_seconds(), 1, 1e-9);
}

static void a_failed_replay_costs_only_its_figure(void **state)
{
	(void)state;
	code.failure = "its replay faulted";
	counts.time.system_seconds = 2;
	explain(2, 1);
	assert_true(isnan(modelled_seconds()));
	assert_contains(row_text(cause_row("sum", "unexplained"), "evidence"), "replay faulted");
	assert_near(row_real(cause_row("total", "system-calls"), "gain"), 2, 1e-9);
}

static void a_busy_machine_is_no_cause_of_a_loop(void **state)
{
	(void)state;
	loop.time.queued_seconds = 6;
	code.cycles_after[MODEL_MORE_ACCUMULATORS] = 50;
	explain(2, 1);
	assert_near(row_real(document_table(document, "remedies")->rows[0], "saved_share"), 0.75,
		    1e-9);
	assert_null(cause_row("sum", "waiting"));
	assert_near(row_real(cause_row("sum", "dependency"), "gain"), 4, 1e-9);
	assert_near(row_real(cause_row("total", "waiting"), "share"), 0.75, 1e-9);
}

static void a_near_tie_names_both(void **state)
{
	(void)state;
	code.cycles[CAUSE_DEPENDENCY] = 95;
	code.cycles[CAUSE_THROUGHPUT] = 105;
	explain(2, 1);
	assert_string_equal(row_text(document_table(document, "loops")->rows[0], "cause"),
			    "throughput and dependency");
}

static void only_a_predicted_gain_is_advised_and_the_greatest_comes_first(void **state)
{
	(void)state;
	code.cycles_after[MODEL_MORE_ACCUMULATORS] = 50;
	code.cycles_after[MODEL_VECTORS] = 100;
	code.cycles_after[MODEL_NON_TEMPORAL_STORES] = 190;
	code.cycles_after[MODEL_BRANCH_FREE] = 250;
	counts.time.asleep_seconds = 1;
	explain(2, 1);
	assert_int_equal(document_table(document, "remedies")->row_count, 2);
	assert_contains(document->summary[0],
			"To save 50% of the run in the loop at 0x40 in sum, use several");
	assert_contains(document->summary[1], "33% of the run goes to waiting");
}

static void a_cause_lies_in_the_function_with_most_of_it_however_that_is_spread(void **state)
{
	struct counts_function functions[] = { function, function };
	struct model_code codes[] = { code, code, code };

	(void)state;
	/* `sum` has 2 s in its loop and 2 s outside. `other` has 3 s in one stretch. */
	loop.function = &functions[0];
	codes[0].function = codes[1].function = &functions[0];
	loop.time = (struct counts_time){ .seconds = 2, .cpu_seconds = 2 };
	functions[0].time = (struct counts_time){ .seconds = 4, .cpu_seconds = 4 };
	functions[0].work.of[QUANTITY_INSTRUCTIONS] = 2000000000;
	functions[1].name = "other";
	functions[1].time = (struct counts_time){ .seconds = 3, .cpu_seconds = 3 };
	functions[1].work.of[QUANTITY_INSTRUCTIONS] = 1500000000;
	codes[1].loop = codes[2].loop = NULL;
	codes[2].function = &functions[1];
	counts.functions = functions;
	counts.function_count = 2;
	counts.time.seconds = 7;
	explanation = explanation_new(&(struct explanation_input){
		.counts = &counts,
		.model = &(struct model){ .hertz = 1e9, .codes = codes, .code_count = 3 } });
	explanation_add_priorities(explanation, document);
	assert_contains(document->summary[0],
			"75% of the run goes to dependency, most of all in sum");
}

static void the_evidence_of_waiting_has_each_kind_of_it(void **state)
{
	(void)state;
	counts.time.asleep_seconds = 3;
	counts.time.queued_seconds = 4;
	loop.time.spin_seconds = 1;
	explain(2, 1);
	assert_string_equal(
		row_text(cause_row("total", "waiting"), "evidence"),
		"3.00 s asleep; 1.00 s spinning for another thread or rank, most of all in "
		"the loop at 0x40 in sum; 4.00 s ready to run, while other work held the CPUs");
}

static void a_mean_over_all_levels_is_not_given_as_the_latency_of_one(void **state)
{
	(void)state;
	code.cycles[CAUSE_MEMORY_LATENCY] = 200;
	code.latency = (struct model_access){ .at = { 0x48, "mov eax, [rax]" },
					      .miss_rate = 0.9,
					      .miss_cycles = 60,
					      .level = MODEL_DRAM };
	explain(4, 1);
	assert_contains(row_text(cause_row("sum", "memory-latency"), "evidence"),
			"misses L1 90% of the time, and then waits 60 cycles on average");
}

static void a_cause_from_other_code_is_said_to_be_so(void **state)
{
	(void)state;
	code.chain = (struct model_chain){ 0 };
	code.cycles[CAUSE_DIVIDER] = code.cycles[CAUSE_BRANCH_MISSES] = 100;
	code.branch = (struct model_branch){ .at = { 0x20, "jmp rax" },
					     .miss_rate = 0.5,
					     .leads_here = true };
	explain(4, 1);
	assert_contains(row_text(cause_row("sum", "branch-misses"), "evidence"),
			"at 0x20, in the code that runs just before, is missed 50%");
	assert_contains(row_text(cause_row("sum", "divider"), "evidence"),
			"none of its own instructions");
	assert_null(row_text(cause_row("sum", "dependency"), "evidence"));
}

static void a_rate_of_issue_is_given_only_if_the_measured_time_bears_it_out(void **state)
{
	(void)state;
	explain(5, 1);
	assert_string_equal(row_text(cause_row("sum", "throughput"), "evidence"),
			    "a scalar loop at 0x40 runs 4 instructions an iteration");
}

static void generated_code_is_not_offered_a_pragma(void **state)
{
	(void)state;
	loop.object = symbols_generated(counts.symbols, 1);
	code.independence = MODEL_INDEPENDENT_BUT_SUM;
	code.chain.is_float = true;
	explain(2, 1);
	assert_string_equal(row_text(document_table(document, "loops")->rows[0], "why_scalar"),
			    "its iterations were independent but for an ordered sum");
}

static void a_load_that_stays_put_is_not_said_to_jump_about(void **state)
{
	(void)state;
	code.cycles[CAUSE_SCATTERED_ACCESS] = 10;
	code.scatter = (struct model_access){ .at = { 0x48, "mov eax, [rdi]" },
					      .stays_put = true,
					      .level = MODEL_L3 };
	explain(2, 1);
	assert_string_equal(
		row_text(cause_row("sum", "scattered-access"), "evidence"),
		"the load at 0x48 mostly stays at one address, and goes to L3 when it moves on");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_loop, release)
	const struct CMUnitTest tests[] = {
		TEST(a_model_that_agrees_splits_the_measured_time_and_is_not_fitted),
		TEST(time_beyond_the_model_is_unexplained),
		TEST(a_model_that_predicts_too_much_is_unexplained_too),
		TEST(threads_share_the_modelled_time),
		TEST(a_failed_replay_costs_only_its_figure),
		TEST(a_busy_machine_is_no_cause_of_a_loop),
		TEST(a_near_tie_names_both),
		TEST(only_a_predicted_gain_is_advised_and_the_greatest_comes_first),
		TEST(a_cause_lies_in_the_function_with_most_of_it_however_that_is_spread),
		TEST(the_evidence_of_waiting_has_each_kind_of_it),
		TEST(a_mean_over_all_levels_is_not_given_as_the_latency_of_one),
		TEST(a_cause_from_other_code_is_said_to_be_so),
		TEST(a_rate_of_issue_is_given_only_if_the_measured_time_bears_it_out),
		TEST(generated_code_is_not_offered_a_pragma),
		TEST(a_load_that_stays_put_is_not_said_to_jump_about),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
