/* Which of two measurements of a ceiling is kept. */
#include "support/unit.h"

#include "base/memory.h"
#include "limits/cpu/evidence.h"
#include "limits/cpu/rows.h"

#define SUSPECT (1U << CEILINGS_DRAM)

struct figure {
	double rate;
	bool disturbed;
	int64_t mebibytes;
};

static struct document *measurement(struct figure figure)
{
	struct document *document = document_new(NULL);
	struct row *row = rows_add(rows_bandwidth_table(document));

	row_set_text(row, "kernel", "load");
	row_set_text(row, "level", "DRAM");
	row_set_int(row, "working_set", figure.mebibytes << 20);
	row_set_real(row, "bytes_per_second", figure.rate);
	rows_set_disturbed(row, figure.disturbed);
	return document;
}

static void the_best_evidence_is_kept(void **state)
{
	static const struct {
		struct figure kept, found;
		unsigned suspect_parts;
		double rate;
		bool disturbed;
	} cases[] = {
		{ { 39, true, 512 }, { 25, false, 512 }, 0, 39, false },
		{ { 25, false, 512 }, { 39, true, 512 }, 0, 39, false },
		{ { 39, false, 512 }, { 25, false, 512 }, 0, 39, false },
		{ { 25, true, 512 }, { 39, true, 512 }, 0, 39, true },
		{ { 39, false, 512 }, { 5, true, 512 }, SUSPECT, 39, false },
		{ { 39, false, 512 }, { 25, false, 512 }, SUSPECT, 25, false },
		{ { 39, false, 512 }, { 10, false, 512 }, 0, 10, false },
		{ { 60, false, 80 }, { 39, false, 512 }, 0, 39, false },
		{ { 39, false, 512 }, { 60, false, 80 }, 0, 39, false },
		{ { 39, false, 512 }, { NAN, false, 64 }, SUSPECT, 39, false },
		{ { NAN, false, 64 }, { 25, true, 512 }, 0, 25, true },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct document *kept = measurement(cases[i].kept);
		struct document *found = measurement(cases[i].found);
		struct document *best = evidence_join(kept, found, cases[i].suspect_parts);
		const struct table *table = document_table(best, "bandwidth");

		assert_int_equal(table->row_count, 1);
		assert_int_equal(row_int(table->rows[0], "bytes_per_second"), cases[i].rate);
		assert_int_equal(row_bool(table->rows[0], "disturbed"), cases[i].disturbed);
		assert_int_equal(row_note(table->rows[0], NULL) != NULL, cases[i].disturbed);
		document_free(best);
		document_free(found);
		document_free(kept);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_best_evidence_is_kept) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
