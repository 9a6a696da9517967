/* The short forms of long function names. */
#include "support/unit.h"

#include <stdlib.h>

#include "base/function_name.h"

static void names_lose_only_what_a_reader_can_spare(void **state)
{
	static const char *const cases[][2] = {
		{ "void grid::Solver<double>::step(int) const", "grid::Solver::step" },
		{ "(anonymous namespace)::f(int (*)(char))", "f" },
		{ "A::operator()(int)", "A::operator()" },
		{ "bool operator<(A const&, A const&)", "operator<" },
		{ "operator new(unsigned long)", "operator new" },
		{ "g(int) [clone ._omp_fn.0]", "g._omp_fn.0" },
		{ "<module> (a.py:3)", "<module> (a.py:3)" },
		{ "[waiting: futex]", "[waiting: futex]" },
		{ "a_very_long_name_that_goes_on_and_on", "...e_that_goes_on_and_on" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		char *brief = function_name_brief(cases[i][0], 24);

		assert_string_equal(brief, cases[i][1]);
		free(brief);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_only_what_a_reader_can_spare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
