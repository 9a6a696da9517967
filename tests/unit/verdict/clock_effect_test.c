/* Against a made-up machine whose clock falls with width, with FMA and with busy cores. */
#include "support/unit.h"

#include "base/memory.h"
#include "verdict/clock_effect.h"

#define VALUE(name_, type_)                                            \
	{                                                              \
		.name = (name_), .role = COLUMN_VALUE, .type = (type_) \
	}

static const struct column columns[] = {
	VALUE("kernel", TYPE_TEXT),
	VALUE("width", TYPE_TEXT),
	VALUE("threads", TYPE_INT),
	VALUE("relative_clock", TYPE_REAL),
	VALUE("lowers_clock", TYPE_BOOL),
	VALUE("command", TYPE_TEXT),
	VALUE("widest", TYPE_TEXT),
	VALUE("widest_move", TYPE_TEXT),
	VALUE("cpu_share", TYPE_REAL),
	VALUE("fma_share", TYPE_REAL),
	VALUE("simd128_share", TYPE_REAL),
	VALUE("simd512_share", TYPE_REAL),
	VALUE("amx_share", TYPE_REAL),
	VALUE("simd_move_share", TYPE_REAL),
	VALUE("disturbed", TYPE_BOOL),
	VALUE("scalar_share", TYPE_REAL),
	VALUE("simd256_share", TYPE_REAL),
	VALUE("integer_simd_share", TYPE_REAL),
	VALUE("pid", TYPE_INT),
	VALUE("widest_integer", TYPE_TEXT),
};

static struct document *response;
static struct document *document;

static int describe_machine(void **state)
{
	static const struct {
		const char *kernel, *width;
		int threads;
		double clock;
	} measured[] = {
		{ "mul+add", "128", 1, 1 },
		{ "mul+add", "512", 1, 0.95 },
		{ "fma", "512", 1, 0.9 },
		{ "fma", "512", 32, 0.7 },
	};
	struct table *table;

	(void)state;
	response = document_new(NULL);
	table = document_add_table(response, "clock", "", columns, ARRAY_LENGTH(columns));
	for (size_t i = 0; i < ARRAY_LENGTH(measured); i++) {
		struct row *row = table_add_row(table);

		row_set_text(row, "kernel", measured[i].kernel);
		row_set_text(row, "width", measured[i].width);
		row_set_int(row, "threads", measured[i].threads);
		row_set_real(row, "relative_clock", measured[i].clock);
		row_set_bool(row, "lowers_clock", measured[i].clock < 1);
		row_set_bool(row, "disturbed", measured[i].clock == 0.95);
	}
	return 0;
}

static int release(void **state)
{
	(void)state;
	document_free(response);
	document_free(document);
	return 0;
}

struct process {
	const char *column;
	double share;
	double fma_share;
	double cpus;
	int copies; /* beside itself */
	const char *widest_move;
};

#define JUDGED(...) judged((struct process){ .column = __VA_ARGS__ })

static const struct row *judged(struct process process)
{
	struct row *row;

	document_free(document);
	document = document_new(NULL);
	row = table_add_row(
		document_add_table(document, "processes", "", columns, ARRAY_LENGTH(columns)));
	row_set_text(row, "command", "solver");
	row_set_text(row, "widest", "any");
	row_set_real(row, process.column, process.share);
	row_set_real(row, "fma_share", process.fma_share);
	row_set_real(row, "cpu_share", process.cpus);
	row_set_text(row, "widest_move", process.widest_move);
	for (int i = 0; i < process.copies; i++)
		table_copy_row(document_table(document, "processes"), row);
	clock_effect_add(document, response);
	return row;
}

static void fma_and_busy_cores_pick_the_measurement(void **state)
{
	(void)state;
	assert_near(row_real(JUDGED("simd512_share", .share = 0.1), "relative_clock"), 0.95, 0);
	assert_near(
		row_real(JUDGED("simd512_share", .share = 0.1, .fma_share = 1), "relative_clock"),
		0.9, 0);
	assert_near(row_real(JUDGED("simd512_share", .share = 1, .fma_share = 1, .cpus = 16),
			     "relative_clock"),
		    0.7, 0);
	assert_contains(document->summary[0], "by 30%");
}

static void many_small_processes_add_up(void **state)
{
	const struct row *row =
		JUDGED("simd512_share", .share = 1, .fma_share = 1, .cpus = 1, .copies = 15);

	(void)state;
	assert_near(row_real(row, "relative_clock"), 0.7, 0);
	assert_contains(document->summary[0], "and 11 more");
}

static void a_disturbed_measurement_gives_a_bound(void **state)
{
	(void)state;
	assert_contains(row_note(JUDGED("simd512_share", .share = 1), "relative_clock"),
			"disturbed");
	assert_contains(document->summary[0], "by up to 5%");
}

static void a_stray_sample_convicts_nobody(void **state)
{
	const struct row *row = JUDGED("simd512_share", .share = 0.005);

	(void)state;
	assert_true(row_has(row, "lowers_clock") && !row_bool(row, "lowers_clock"));
}

static void what_was_not_measured_has_no_verdict(void **state)
{
	(void)state;
	assert_contains(row_note(JUDGED("amx_share", .share = 1), NULL),
			"no figure for its AMX code");
	assert_false(row_has(JUDGED("simd_move_share", .share = 1, .widest_move = "512"),
			     "lowers_clock"));
	assert_true(row_has(JUDGED("simd_move_share", .share = 1, .widest_move = "128"),
			    "lowers_clock"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fma_and_busy_cores_pick_the_measurement),
		cmocka_unit_test(many_small_processes_add_up),
		cmocka_unit_test(a_disturbed_measurement_gives_a_bound),
		cmocka_unit_test(a_stray_sample_convicts_nobody),
		cmocka_unit_test(what_was_not_measured_has_no_verdict),
	};

	return cmocka_run_group_tests(tests, describe_machine, release);
}
