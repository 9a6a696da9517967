/* Tests of lists, and of the form of texts. A list that a dump cuts short can prove that it has an
 * entry, but not that it lacks one. JSON objects serve as sets. */
#include <assert.h>
#include <jansson.h>
#include <regex.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/rules/test.h"

#define EVIDENCE_LIMIT_BYTES 400

/* No format looks further into a text. */
#define FORMAT_LIMIT_BYTES 256

static struct format {
	const char *name;
	const char *pattern;
	const char *description;
	bool needs_entry;
	bool is_compiled;
	regex_t compiled;
} formats[] = {
#define FORMAT(...)                                       \
	{                                                 \
		.name = __VA_ARGS__, .is_compiled = false \
	}
	FORMAT("api-version", "^OpenCL [0-9]+\\.[0-9]+( |$)", "\"OpenCL major.minor ...\""),
	FORMAT("language-version", "^OpenCL C [0-9]+\\.[0-9]+( |$)",
	       "\"OpenCL C major.minor ...\""),
	FORMAT("conformance-version",
	       "^v[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])-[0-9]{2}$", "vYYYY-MM-DD-NN"),
	FORMAT("names", "^[A-Za-z0-9_]+$", "as names between spaces"),
	FORMAT("kernel-names", "^[^ ,]+$", "as names between semicolons"),
	FORMAT("language-entries", "^OpenCL C$", "\"OpenCL C\" in every entry"),
	FORMAT("il-versions", "^[^,;]+_[0-9]+\\.[0-9]+$", "as prefix_major.minor between spaces"),
	FORMAT("spir-versions", "^[0-9]+\\.[0-9]+$", "as one or more major.minor", true),
};

static enum truth blame(const struct rules_test_input *input, const char *verb, const char *entry)
{
	char **evidence = input->evidence;

	if (evidence && (!*evidence || strlen(*evidence) < EVIDENCE_LIMIT_BYTES))
		text_append(evidence, "%s%s %.100s", *evidence ? ", " : "", verb, entry);
	return TRUTH_NO;
}

static enum truth unless_partial(const struct claim *claim)
{
	return claim->state == CLAIM_ANSWERED && !claim->is_partial ? TRUTH_YES : TRUTH_UNKNOWN;
}

static bool is_among(char *const *words, const char *word)
{
	while (*words && !text_equal(*words, word))
		words++;
	return *words;
}

static json_t *keys_of(const struct claim *claim)
{
	json_t *keys = json_object();

	for (size_t i = 0; i < claim->item_count; i++)
		json_object_set_new_nocheck(keys, claim->items[i].key, json_true());
	return keys;
}

static const struct claim *other_claim(const struct rules_test_input *input)
{
	return claimant_named(input->claimant, input->arguments[0]);
}

static enum truth require_entry(const struct rules_test_input *input, const char *key)
{
	enum truth truth = claim_lists(input->claim, key);

	return truth == TRUTH_NO ? blame(input, "lacks", key) : truth;
}

enum truth test_list_has(const struct rules_test_input *input)
{
	enum truth truth = TRUTH_YES;

	for (char *const *argument = input->arguments; *argument; argument++) {
		enum truth listed = require_entry(input, *argument);

		truth = MIN(truth, listed);
	}
	return truth;
}

enum truth test_list_only(const struct rules_test_input *input)
{
	enum truth truth = unless_partial(input->claim);

	for (size_t i = 0; i < input->claim->item_count; i++)
		if (!is_among(input->arguments, input->claim->items[i].key))
			truth = blame(input, "has", input->claim->items[i].key);
	return truth;
}

enum truth test_distinct(const struct rules_test_input *input)
{
	enum truth truth = unless_partial(input->claim);
	json_t *unseen = keys_of(input->claim);

	for (size_t i = 0; i < input->claim->item_count; i++)
		if (json_object_del(unseen, input->claim->items[i].key) < 0)
			truth = blame(input, "repeats", input->claim->items[i].key);
	json_decref(unseen);
	return truth;
}

/* Whether `whole` has each entry of `part` that `filter`, unless it is empty, names. */
static enum truth contains(const struct rules_test_input *input, const struct claim *whole,
			   const struct claim *part, char *const *filter, const char *verb)
{
	enum truth truth = unless_partial(part);
	json_t *keys = keys_of(whole);

	for (size_t i = 0; i < part->item_count; i++) {
		const char *key = part->items[i].key;

		if (json_object_get(keys, key) || (*filter && !is_among(filter, key)))
			continue;
		if (unless_partial(whole) == TRUTH_YES)
			truth = blame(input, verb, key);
		else
			truth = MIN(truth, TRUTH_UNKNOWN);
	}
	json_decref(keys);
	return truth;
}

enum truth test_covers(const struct rules_test_input *input)
{
	return contains(input, input->claim, other_claim(input), input->arguments + 1, "lacks");
}

enum truth test_same_names(const struct rules_test_input *input)
{
	enum truth forward = test_covers(input);
	enum truth backward =
		contains(input, other_claim(input), input->claim, input->arguments + 1, "adds");

	return MIN(forward, backward);
}

enum truth test_has_common(const struct rules_test_input *input)
{
	const struct claimant *platform = input->claimant;
	json_t *common = NULL;
	json_t *own = keys_of(input->claim);
	enum truth truth = TRUTH_YES;
	const char *key;
	json_t *unused;

	for (size_t i = 0; i < platform->device_count; i++) {
		const struct claim *list =
			claimant_named(platform->devices[i], input->arguments[0]);
		json_t *keys = keys_of(list);
		void *next;

		truth = MIN(truth, unless_partial(list));
		json_object_foreach_safe (keys, next, key, unused) {
			if (common && !json_object_get(common, key))
				json_object_del(keys, key);
		}
		json_decref(common);
		common = keys;
	}
	if (input->claim->is_partial ||
	    claimant_number(platform, "DEVICES") != platform->device_count)
		truth = TRUTH_UNKNOWN;
	json_object_foreach (common, key, unused)
		if (truth != TRUTH_UNKNOWN && !json_object_get(own, key))
			truth = blame(input, "lacks", key);
	json_decref(common);
	json_decref(own);
	return truth;
}

enum truth test_has_version(const struct rules_test_input *input)
{
	uint64_t version;
	char key[24];

	if (!test_argument_value(input, input->arguments[0], &version))
		return TRUTH_UNKNOWN;
	snprintf(key, sizeof(key), "%u.%u", CLAIM_MAJOR(version), CLAIM_MINOR(version));
	return require_entry(input, key);
}

enum truth test_has_revision(const struct rules_test_input *input)
{
	uint64_t least = 0;

	claim_scan_version(input->arguments[1], &least);
	for (size_t i = 0; i < input->claim->item_count; i++)
		if (text_equal(input->claim->items[i].key, input->arguments[0]))
			return truth_of(input->claim->items[i].number >= least);
	return input->claim->is_partial ? TRUTH_UNKNOWN : TRUTH_NO;
}

enum truth test_revised(const struct rules_test_input *input)
{
	enum truth truth = unless_partial(input->claim);
	uint64_t wanted = 0;

	claim_scan_version(input->arguments[0], &wanted);
	for (size_t i = 0; i < input->claim->item_count; i++) {
		const struct claim_item *item = &input->claim->items[i];
		char verb[32];

		snprintf(verb, sizeof(verb), "%u.%u.%u for", CLAIM_MAJOR(item->number),
			 CLAIM_MINOR(item->number), CLAIM_PATCH(item->number));
		if (is_among(input->arguments + 1, item->key) && item->number != wanted)
			truth = blame(input, verb, item->key);
	}
	return truth;
}

enum truth test_counts(const struct rules_test_input *input)
{
	uint64_t wanted;

	if (input->claim->is_partial || !test_argument_value(input, input->arguments[0], &wanted))
		return TRUTH_UNKNOWN;
	return truth_of(input->claim->item_count == wanted);
}

enum truth test_empty(const struct rules_test_input *input)
{
	return input->claim->item_count ? TRUTH_NO : unless_partial(input->claim);
}

enum truth test_on_some_device(const struct rules_test_input *input)
{
	const struct claimant *platform = input->claimant->platform;
	enum truth truth = claimant_number(platform, "DEVICES") == platform->device_count ?
				   TRUTH_NO :
				   TRUTH_UNKNOWN;

	for (size_t i = 0; i < platform->device_count; i++) {
		const struct claim *claim = claimant_claim(platform->devices[i], input->property);

		if (claim->item_count)
			return TRUTH_YES;
		if (claim->is_partial)
			truth = TRUTH_UNKNOWN;
	}
	return truth;
}

static struct format *find_format(const char *name)
{
	struct format *format = formats;

	while (!text_equal(format->name, name)) {
		format++;
		assert(format < formats + ARRAY_LENGTH(formats));
	}
	return format;
}

const char *test_format_description(const char *name)
{
	return find_format(name)->description;
}

static bool fits(struct format *format, const char *text)
{
	char start[FORMAT_LIMIT_BYTES];

	if (!format->is_compiled) {
		int status = regcomp(&format->compiled, format->pattern, REG_EXTENDED | REG_NOSUB);

		memory_require(status == 0 ? format : NULL);
		format->is_compiled = true;
	}
	snprintf(start, sizeof(start), "%.*s", (int)sizeof(start) - 1, text);
	return regexec(&format->compiled, start, 0, NULL, 0) == 0;
}

enum truth test_reads(const struct rules_test_input *input)
{
	struct format *format = find_format(input->arguments[0]);
	const struct claim *claim = input->claim;
	enum truth truth = unless_partial(claim);

	if (input->property->shape == PROPERTY_SHAPE_TEXT)
		return truth_of(fits(format, claim->text));
	if (format->needs_entry && !claim->item_count && !claim->is_partial)
		return TRUTH_NO;
	for (size_t i = 0; i < claim->item_count; i++)
		if (!fits(format, claim->items[i].name))
			truth = blame(input, "has", claim->items[i].name);
	return truth;
}
