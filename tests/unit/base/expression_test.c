/* Formulas and indices: their values, and the messages for wrong ones. */
#include "base/expression.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "support/unit.h"

/* Every name is 5. */
static int evaluate(const char *text, int64_t *result, struct error *err)
{
	static const int64_t values[] = { 5, 5, 5, 5 };
	struct expression *expression;
	int rc = expression_parse(text, EXPRESSION_INTEGER, &expression, err);

	if (rc < 0)
		return rc;
	rc = expression_integer(expression, values, result, err);
	expression_free(expression);
	return rc;
}

static int64_t integer(const char *text)
{
	struct error err;
	int64_t result = 0;

	if (evaluate(text, &result, &err) < 0)
		fail_msg("%s", err.message);
	return result;
}

/* The first name is 3 and the second was not counted. */
static double real(const char *text)
{
	struct expression *expression;
	struct error err;
	double result;

	assert_int_equal(expression_parse(text, EXPRESSION_REAL, &expression, &err), 0);
	result = expression_real(expression, (const double[]){ 3, NAN });
	expression_free(expression);
	return result;
}

static void assert_fault(const char *text, int code, const char *words)
{
	struct error err;
	int64_t result;

	assert_int_equal(evaluate(text, &result, &err), -code);
	assert_contains(err.message, words);
}

#pragma GCC diagnostic ignored "-Wparentheses"
#define assert_as_c(code) assert_int_equal(integer(#code), (code))

static void integers_agree_with_the_c_compiler(void **state)
{
	int x = 5;

	(void)state;
	assert_as_c(1 + x * 3 - 8 / 3 % 2);
	assert_as_c(x << 1 + 2 >> 1);
	assert_as_c(x ^ 3 & 6 | 8);
	assert_as_c(x & 4 == 4);
	assert_as_c(-x / 2 + -x % 3 * 100);
	assert_as_c(~x + !x - -x);
	assert_as_c(x < 3 ? 1 : x < 6 ? 2 : 3);
	assert_as_c(x > 4 || x < 2 && x % 2 == 0);
	assert_as_c(010 + 0x1F + 0b11 + 7L);
	assert_as_c(x * 2654435761U >> 27);
	assert_as_c((unsigned)(x - 6) % 7);
	assert_as_c((size_t)(x - 6) % 7);
	assert_as_c((unsigned char)(x * 100) + (short)(x * 10000));
	assert_int_equal(integer("mad24(x, 2, 1) + clamp(9, 0, x) + min(4, x, 2)"), 18);
	assert_int_equal(integer("x == 5 || 1 / 0"), 1);
}

static void work_item_spellings_are_names(void **state)
{
	struct expression *expression;
	struct error err;

	(void)state;
	assert_int_equal(expression_parse("threadIdx.x + get_local_id( 1 ) * threadIdx.x",
					  EXPRESSION_INTEGER, &expression, &err),
			 0);
	assert_int_equal(expression_name_count(expression), 2);
	assert_string_equal(expression_name(expression, 1), "get_local_id(1)");
	error_format(&err, "unknown");
	expression_locate_name(expression, 1, &err);
	assert_contains(err.message, "column 15");
	expression_free(expression);
}

static void faults_point_at_the_place(void **state)
{
	(void)state;
	assert_fault("1 + 4 / (x - 5)", EDOM, "column 7 of '1 + 4 / (x - 5)', at '/ (x - 5)'");
	assert_fault("x << 62", EDOM, "overflows");
	assert_fault("1 << -x", EDOM, "shift");
	assert_fault("(x + 1", EINVAL, "at the end of '(x + 1': expected ')'");
	assert_fault("x y", EINVAL, "column 3");
	assert_fault("1.5", EINVAL, "not an integer");
	assert_fault("09", EINVAL, "not an integer");
	assert_fault("f(x)", EINVAL, "unknown function 'f'");
	assert_fault("clamp(x)", EINVAL, "3 arguments");
	assert_fault("99999999999999999999", EINVAL, "too large");
	assert_fault("", EINVAL, "expected a number");
}

static void assert_repeats(const char *before, const char *after, int times, int code)
{
	char *text = NULL;
	struct error err;
	int64_t result;

	for (int i = 0; i < 2 * times + 1; i++)
		text_append(&text, "%s", i < times ? before : i == times ? "1" : after);
	assert_int_equal(evaluate(text, &result, &err), -code);
	free(text);
}

static void size_and_nesting_are_limited(void **state)
{
	(void)state;
	assert_repeats("(", ")", EXPRESSION_LIMIT_NESTING, 0);
	assert_repeats("(", ")", EXPRESSION_LIMIT_NESTING + 1, E2BIG);
	assert_repeats("-", "", 5000, E2BIG);
	assert_repeats("1?1:", "", 2000, E2BIG);
	assert_repeats("min(", ")", 2000, E2BIG);
	assert_repeats("1+", "", EXPRESSION_LIMIT_CHAIN, 0);
	assert_repeats("1+", "", EXPRESSION_LIMIT_CHAIN + 1, E2BIG);
	assert_repeats(" ", "", EXPRESSION_LIMIT_BYTES - 1, 0);
	assert_repeats(" ", "", EXPRESSION_LIMIT_BYTES, E2BIG);
}

static void formulas_read_a_caret_as_power(void **state)
{
	(void)state;
	assert_near(real("-2^2 + 2^3^2 + 2^-1"), 508.5, 0);
	assert_near(real("1.E-06*(PMC1+1)*64.0/2"), 128e-6, 1e-18);
	assert_near(real("MAX(1,5)+sqrt(16)+avg(1,2,x)+sum(1,1)"), 13, 0);
	assert_near(real("7/2"), 3.5, 0);
}

static void what_cannot_be_had_is_no_number(void **state)
{
	(void)state;
	assert_true(isnan(real("1/0")));
	assert_true(isnan(real("1/(1/0)")));
	assert_true(isnan(real("max(counted, uncounted)")));
	assert_true(isnan(real("counted > uncounted")));
	assert_near(real("counted > 0 ? 2 : uncounted"), 2, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_agree_with_the_c_compiler),
		cmocka_unit_test(work_item_spellings_are_names),
		cmocka_unit_test(faults_point_at_the_place),
		cmocka_unit_test(size_and_nesting_are_limited),
		cmocka_unit_test(formulas_read_a_caret_as_power),
		cmocka_unit_test(what_cannot_be_had_is_no_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
