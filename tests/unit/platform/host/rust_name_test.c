#include "support/unit.h"

#include <stdlib.h>

#include "platform/host/symbols.h"

static void assert_demangles(const char *symbol, const char *expected)
{
	char *name = symbols_demangle(symbol);

	assert_string_equal(name, expected);
	free(name);
}

/* The names are those of llvm-cxxfilt, without generic arguments. */
static void both_schemes_give_the_path_without_a_hash(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN1r4main17h086b0cfd890a8ea9E", "r::main" },
		{ "_ZN1r4main17h086b0cfd890a8ea9E.llvm.123", "r::main" },
		{ "_ZN38_$LT$a..B$LT$T$GT$$u20$as$u20$c..D$GT$4drop17hac867a960439bc52E",
		  "<a::B<T> as c::D>::drop" },
		{ "_RNvNtCsgEmfK2I1SDS_4core3fmt5write", "core::fmt::write" },
		{ "_RNvXsi_NtNtNtCsgEmfK2I1SDS_4core3fmt3num3impjNtB9_7Display3fmt",
		  "<usize as core::fmt::Display>::fmt" },
		{ "_RINvMNtCsgEmfK2I1SDS_4core3stre18trim_start_matchesReECsgY6Mt91CT9J_1a",
		  "<str>::trim_start_matches" },
		{ "_RNCNvCsjrHSEGnQ3l9_3std4finds_0B3_", "std::find::{closure#1}" },
		{ "_RNvMC1aTRShQDNtB2_1Tp1XbEL_E1f", "<(&[u8], &mut dyn a::T)>::f" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_demangles(cases[i][0], cases[i][1]);
}

static void other_symbols_are_not_taken_for_rust(void **state)
{
	(void)state;
	assert_demangles("_ZN1a17hash_of_the_inputEv", "a::hash_of_the_input()");
	assert_demangles("_Random", "_Random");
	assert_demangles("_RNvB_1f", "_RNvB_1f"); /* it refers to itself */
	assert_demangles("_RNvC1a9f", "_RNvC1a9f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_schemes_give_the_path_without_a_hash),
		cmocka_unit_test(other_symbols_are_not_taken_for_rust),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
