#include "claims/rules/condition.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "claims/rules/test.h"
#include "claims/spelling.h"

/* From the one that binds most tightly. */
enum joint { JOINT_AND, JOINT_OR, JOINT_EXACTLY_WHEN, JOINT_END };

static const struct {
	const char *word;
	const char *phrase;
} joints[] = {
	[JOINT_AND] = { "and", " and " },
	[JOINT_OR] = { "or", ", or " },
	[JOINT_EXACTLY_WHEN] = { "exactly-when", " exactly when " },
	[JOINT_END] = { NULL, "" },
};

enum term_kind { TERM_TEST, TERM_VERSIONS, TERM_PROFILE, TERM_EXTENSION, TERM_FEATURE };

struct term {
	enum term_kind kind;
	bool is_negated;
	const char *word;
	uint64_t least_version;
	uint64_t most_version;
	const struct property *query; /* NULL for the one being judged */
	const struct rules_test *test;
	char **arguments;
	enum joint joint; /* with the next term */
};

struct condition {
	char *text;
	char **words; /* NULL where a joint stood */
	struct term *terms;
};

struct scope {
	const struct claimant *claimant;
	const struct property *query;
	char **evidence;
};

/* "1.2", "1.2+" or "2.0-2.2" */
static bool parse_versions(struct term *term)
{
	const char *rest = claim_scan_version(term->word, &term->least_version);

	term->most_version = rest && *rest == '+' ? UINT64_MAX : term->least_version;
	if (rest && *rest == '-')
		claim_scan_version(rest + 1, &term->most_version);
	return rest;
}

static void parse_term(struct term *term, char **words)
{
	term->is_negated = text_equal(*words, "not");
	words += term->is_negated;
	term->word = *words;
	assert(term->word);
	if (parse_versions(term)) {
		term->kind = TERM_VERSIONS;
	} else if (text_equal(term->word, "full") || text_equal(term->word, "embedded")) {
		term->kind = TERM_PROFILE;
	} else if (text_starts_with(term->word, "cl")) {
		term->kind = TERM_EXTENSION;
	} else if (text_starts_with(term->word, "__opencl_c_")) {
		term->kind = TERM_FEATURE;
	} else {
		term->query = property_find(term->word);
		words += term->query != NULL;
		term->test = test_find(*words ? *words++ : "set");
		term->arguments = words;
		assert(term->test && (!term->is_negated || term->test->negated_phrase));
	}
	assert(term->test || !words[1]);
}

static enum joint joint_of(const char *word)
{
	enum joint joint = JOINT_AND;

	while (joint < JOINT_END && !text_equal(joints[joint].word, word))
		joint++;
	return joint;
}

static const struct term *terms_of(const char *text)
{
	static struct map parsed;
	struct condition *condition = map_get(&parsed, (uintptr_t)text);
	size_t word_count = 0;
	size_t term_count = 0;

	if (condition)
		return condition->terms;
	condition = memory_alloc(1, sizeof(*condition));
	condition->text = text_copy(text);
	for (char *rest = condition->text; rest;)
		*ARRAY_APPEND(condition->words, word_count) = strsep(&rest, " ");
	*ARRAY_APPEND(condition->words, word_count) = NULL;
	for (size_t i = 0, first = 0; i < word_count; i++) {
		enum joint joint = joint_of(condition->words[i]);
		struct term *term;

		if (condition->words[i] && joint == JOINT_END)
			continue;
		condition->words[i] = NULL;
		term = ARRAY_APPEND(condition->terms, term_count);
		term->joint = joint;
		parse_term(term, &condition->words[first]);
		first = i + 1;
	}
	map_put(&parsed, (uintptr_t)text, condition);
	return condition->terms;
}

static enum truth profile_holds(const struct term *term, const struct claimant *claimant)
{
	const char *profile = claimant_text(claimant, claimant->kind == PROPERTY_OWNER_DEVICE ?
							      "PROFILE" :
							      "CL_PLATFORM_PROFILE");
	bool is_full = strcasecmp(profile, "FULL_PROFILE") == 0;

	if (!is_full && strcasecmp(profile, "EMBEDDED_PROFILE") != 0)
		return TRUTH_UNKNOWN;
	return truth_of(is_full == text_equal(term->word, "full"));
}

static enum truth test_holds(const struct term *term, const struct scope *scope)
{
	const struct property *property = term->query ?: scope->query;
	struct rules_test_input input = { .claimant = scope->claimant,
					  .property = property,
					  .arguments = term->arguments,
					  .evidence = term->query ? NULL : scope->evidence };
	enum truth truth;
	uint64_t version;

	assert(property);
	input.claim = claimant_claim(scope->claimant, property);
	if (input.claim->state != CLAIM_ANSWERED && !term->test->takes_unanswered)
		return TRUTH_UNKNOWN;
	truth = term->test->run(&input);
	/* What the start of a text lacks, its rest may have. */
	if (truth == TRUTH_NO && input.claim->is_partial &&
	    property->shape == PROPERTY_SHAPE_TEXT &&
	    !claim_comparable(input.claim, property, &version))
		return TRUTH_UNKNOWN;
	return truth;
}

static enum truth plain_term_holds(const struct term *term, const struct scope *scope)
{
	uint64_t version;

	switch (term->kind) {
	case TERM_VERSIONS:
		version = claimant_version(scope->claimant);
		return version ? truth_of(version >= term->least_version &&
					  version <= term->most_version) :
				 TRUTH_UNKNOWN;
	case TERM_PROFILE:
		return profile_holds(term, scope->claimant);
	case TERM_EXTENSION:
		return claimant_has_extension(scope->claimant, term->word);
	case TERM_FEATURE:
		return claim_lists(claimant_named(scope->claimant, "OPENCL_C_FEATURES"),
				   term->word);
	default:
		return test_holds(term, scope);
	}
}

/* Each of these judges from `*term` on, and leaves it at the last term that it used. */
static enum truth all_hold(const struct term **term, const struct scope *scope)
{
	for (enum truth all = TRUTH_YES;; ++*term) {
		enum truth truth = plain_term_holds(*term, scope);

		all = MIN(all, (*term)->is_negated ? TRUTH_YES - truth : truth);
		if ((*term)->joint != JOINT_AND)
			return all;
	}
}

static enum truth any_holds(const struct term **term, const struct scope *scope)
{
	for (enum truth any = TRUTH_NO;; ++*term) {
		enum truth truth = all_hold(term, scope);

		any = MAX(any, truth);
		if ((*term)->joint != JOINT_OR)
			return any;
	}
}

static enum truth judge(const char *text, const struct scope *scope)
{
	const struct term *term = terms_of(text);
	enum truth left = any_holds(&term, scope);
	enum truth right;

	if (term->joint == JOINT_END)
		return left;
	term++;
	right = any_holds(&term, scope);
	return left == TRUTH_UNKNOWN || right == TRUTH_UNKNOWN ? TRUTH_UNKNOWN :
								 truth_of(left == right);
}

enum truth condition_holds(const char *text, const struct claimant *claimant,
			   const struct property *query)
{
	return *text ? judge(text, &(struct scope){ claimant, query, NULL }) : TRUTH_YES;
}

char *condition_evidence(const char *text, const struct claimant *claimant,
			 const struct property *query)
{
	const struct term *first = terms_of(text);
	char *evidence = NULL;

	judge(text, &(struct scope){ claimant, query, &evidence });
	if (!evidence && query->shape == PROPERTY_SHAPE_LIST && first->test == test_find("has"))
		return text_format("has %s", first->arguments[0]);
	return evidence;
}

static void describe_query(char **text, const char *word, const struct claimant *claimant)
{
	const struct property *query = test_argument_query(word);
	const char *operation = strpbrk(word, "*/");
	char *value;

	text_append(text, "%s", query->name);
	if (claimant && query->shape != PROPERTY_SHAPE_LIST &&
	    query->shape != PROPERTY_SHAPE_FLAGS && query->owner != PROPERTY_OWNER_LOADER) {
		value = spelling_brief(claimant_claim(claimant, query), query);
		text_append(text, " [%s]", value);
		free(value);
	}
	if (operation)
		text_append(text, " %c %s", *operation, operation + 1);
}

static void describe_test(char **text, const struct term *term, const struct claimant *claimant)
{
	const struct rules_test *test = term->test;

	if (term->query)
		describe_query(text, term->word, claimant);
	text_append(text, "%s%s", term->query ? " " : "",
		    term->is_negated ? test->negated_phrase : test->phrase);
	for (char **argument = term->arguments; *argument; argument++) {
		size_t digits = strspn(*argument, "0123456789");

		/* Arguments without a conjunction only narrow the test, as its summary says. */
		if (argument > term->arguments && !*test->conjunction)
			break;
		text_append(text, "%s ", argument > term->arguments ? test->conjunction : "");
		if (text_equal(test->name, "reads"))
			text_append(text, "%s", test_format_description(*argument));
		else if (test_argument_query(*argument))
			describe_query(text, *argument, claimant);
		else if (text_ends_with(*argument, "iB"))
			text_append(text, "%.*s %s", (int)digits, *argument, *argument + digits);
		else
			text_append(text, "%s", *argument);
	}
}

static void describe_term(char **text, const struct term *term, const struct claimant *claimant)
{
	const char *negation = term->is_negated ? "not " : "";

	if (term->kind == TERM_VERSIONS && term->most_version == UINT64_MAX)
		text_append(text, "the version is %s %.3s", term->is_negated ? "under" : "at least",
			    term->word);
	else if (term->kind == TERM_VERSIONS)
		text_append(text, "the version is %s%s", negation, term->word);
	else if (term->kind == TERM_PROFILE)
		text_append(text, "the profile is %s%s", negation, term->word);
	else if (term->kind == TERM_TEST)
		describe_test(text, term, claimant);
	else
		text_append(text, "%s is %slisted", term->word, negation);
}

/* Up to the first joint that binds as loosely as `end`. */
static char *describe_from(const struct term *term, enum joint end, const struct claimant *claimant)
{
	char *text = NULL;

	for (;; term++) {
		describe_term(&text, term, claimant);
		if (term->joint >= end)
			return text;
		text_append(&text, "%s", joints[term->joint].phrase);
	}
}

char *condition_describe(const char *text, const struct claimant *claimant)
{
	return describe_from(terms_of(text), JOINT_END, claimant);
}

char *condition_describe_reason(const char *text, const struct claimant *claimant,
				const struct property *query)
{
	const struct scope scope = { claimant, query, NULL };

	for (const struct term *last = terms_of(text);; last++) {
		const struct term *first = last;

		if (all_hold(&last, &scope) == TRUTH_YES || last->joint != JOINT_OR)
			return describe_from(first, JOINT_OR, NULL);
	}
}
