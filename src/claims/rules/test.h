/* The tests that a condition can make of one claim. Private to this folder. */
#pragma once

#include "claims/inventory.h"

struct rules_test_input {
	const struct claimant *claimant;
	const struct property *property;
	const struct claim *claim;
	char *const *arguments; /* NULL-terminated */
	char **evidence;	/* may be NULL; a list that fails says why here */
};

struct rules_test {
	const char *name;
	enum truth (*run)(const struct rules_test_input *input);
	const char *phrase;
	const char *negated_phrase;
	const char *conjunction; /* between its arguments */
	bool takes_unanswered;
};

/* NULL if there is none. */
const struct rules_test *test_find(const char *name);

/* The query in an argument such as GLOBAL_MEM_SIZE/4, or NULL. */
const struct property *test_argument_query(const char *argument);

/* What an argument stands for. False if that is unknown. */
bool test_argument_value(const struct rules_test_input *input, const char *argument,
			 uint64_t *value);

/* What the argument of `reads` demands, in English. */
const char *test_format_description(const char *name);

/* From test_lists.c. */
enum truth test_list_has(const struct rules_test_input *input);
enum truth test_list_only(const struct rules_test_input *input);
enum truth test_distinct(const struct rules_test_input *input);
enum truth test_same_names(const struct rules_test_input *input);
enum truth test_covers(const struct rules_test_input *input);
enum truth test_has_common(const struct rules_test_input *input);
enum truth test_has_version(const struct rules_test_input *input);
enum truth test_has_revision(const struct rules_test_input *input);
enum truth test_revised(const struct rules_test_input *input);
enum truth test_counts(const struct rules_test_input *input);
enum truth test_empty(const struct rules_test_input *input);
enum truth test_on_some_device(const struct rules_test_input *input);
enum truth test_reads(const struct rules_test_input *input);
