#include "limits/cpu/insn/select.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/tsv.h"

#define PATTERN_MAX 200
#define NEAR_MISS 2

extern const char embedded_insn_common_tsv[];

struct alias {
	const char *other;
	const char *zydis;
};

static const struct alias conditions[] = {
	{ "e", "z" },	{ "ne", "nz" }, { "c", "b" },	{ "nc", "nb" }, { "nae", "b" },
	{ "ae", "nb" }, { "a", "nbe" }, { "na", "be" }, { "g", "nle" }, { "ng", "le" },
	{ "ge", "nl" }, { "nge", "l" }, { "pe", "p" },	{ "po", "np" }, { "cc", "*" },
};
static const struct alias mnemonics[] = { { "sal", "shl" }, { "movabs", "mov" } };

struct insn_selection select_marked(const struct insn_catalogue *catalogue, const bool *chosen)
{
	struct insn_selection selection = { 0 };

	for (size_t i = 0; i < catalogue->count; i++)
		if (catalogue->forms[i].supported && (!chosen || chosen[i]))
			*ARRAY_APPEND(selection.forms, selection.count) = &catalogue->forms[i];
	return selection;
}

struct insn_selection select_all(const struct insn_catalogue *catalogue)
{
	return select_marked(catalogue, NULL);
}

/* The name of an address holds brackets and a star of its own. */
static bool matches(const char *pattern, const struct insn_form *form)
{
	if (!strchr(pattern, ' '))
		return fnmatch(pattern, ZydisMnemonicGetString(form->mnemonic), 0) == 0;
	return text_equal(pattern, form->name) || fnmatch(pattern, form->name, 0) == 0;
}

struct insn_selection select_common(const struct insn_catalogue *catalogue)
{
	struct insn_selection selection = { 0 };
	struct tsv table;

	tsv_open(&table, embedded_insn_common_tsv);
	for (size_t i = 0; i < catalogue->count; i++) {
		const struct insn_form *form = &catalogue->forms[i];
		bool wanted = false;

		if (!form->supported ||
		    (selection.count &&
		     text_equal(selection.forms[selection.count - 1]->name, form->name)))
			continue;
		for (size_t row = 0; row < table.row_count && !wanted; row++)
			wanted = matches(tsv_text(&table, row, "form"), form);
		if (wanted)
			*ARRAY_APPEND(selection.forms, selection.count) = form;
	}
	tsv_close(&table);
	return selection;
}

/* Lower case, one space between words, and one after each comma and none before it. */
static char *tidy(const char *typed)
{
	char *text = memory_alloc(2 * strlen(typed) + 1, 1), *end = text;
	bool gap = false;

	for (const unsigned char *at = (const unsigned char *)typed; *at; at++) {
		if (isspace(*at)) {
			gap = end > text;
			continue;
		}
		if (gap && *at != ',')
			*end++ = ' ';
		*end++ = (char)tolower(*at);
		gap = *at == ',';
	}
	return text;
}

static const char *find_alias(const struct alias *aliases, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(aliases[i].other, word))
			return aliases[i].zydis;
	return word;
}

static char *normalise(const char *typed)
{
	char *text = tidy(typed), *operands = text, *pattern;
	const char *word = strsep(&operands, " ");
	int stem = text_starts_with(word, "cmov") ? 4 : text_starts_with(word, "set") ? 3 : 0;

	pattern = text_format("%.*s%s", stem, word,
			      stem ? find_alias(conditions, ARRAY_LENGTH(conditions), word + stem) :
				     find_alias(mnemonics, ARRAY_LENGTH(mnemonics), word));
	if (operands)
		text_append(&pattern, " %s", operands);
	free(text);
	return pattern;
}

static const struct insn_form *first_match(const struct insn_catalogue *catalogue,
					   const char *pattern)
{
	for (size_t i = 0; i < catalogue->count; i++)
		if (matches(pattern, &catalogue->forms[i]))
			return &catalogue->forms[i];
	return NULL;
}

static bool is_an_instruction(const char *pattern)
{
	for (int mnemonic = 1; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
		if (fnmatch(pattern, ZydisMnemonicGetString(mnemonic), 0) == 0)
			return true;
	return false;
}

static const char *nearest_mnemonic(const struct insn_catalogue *catalogue, const char *word)
{
	size_t least = NEAR_MISS + 1;
	const char *nearest = NULL;

	for (size_t i = 0; i < catalogue->count; i++) {
		const char *mnemonic = ZydisMnemonicGetString(catalogue->forms[i].mnemonic);
		size_t distance = text_distance(word, mnemonic);

		if (distance < least && distance < strlen(word)) {
			least = distance;
			nearest = mnemonic;
		}
	}
	return nearest;
}

static int explain_no_match(const struct insn_catalogue *catalogue, const char *typed,
			    char *pattern, struct error *err)
{
	const struct insn_form *form = first_match(catalogue, pattern);
	const char *mnemonic = strsep(&pattern, " ");
	const char *nearest = nearest_mnemonic(catalogue, mnemonic);

	if (form)
		return error_set(err, ENOTSUP, "'%s' needs %s, which this CPU lacks", typed,
				 form->extension);
	form = first_match(catalogue, mnemonic);
	if (form)
		return error_set(err, EINVAL,
				 "no form matches '%s'; forms are written as '%s', and "
				 "`hwassay insn --list '%s'` shows them",
				 typed, form->name, mnemonic);
	if (is_an_instruction(mnemonic))
		return error_set(
			err, EINVAL,
			"'%s' is not measured: insn runs only computation, loads and stores on "
			"general and vector registers, and no system, branch, stack, string, x87, "
			"AMX or non-temporal instruction",
			typed);
	if (nearest)
		return error_set(err, EINVAL, "no x86 instruction matches '%s'; did you mean '%s'?",
				 typed, nearest);
	return error_set(err, EINVAL,
			 "no x86 instruction matches '%s'; see `hwassay insn --all --list`", typed);
}

int select_mark(const struct insn_catalogue *catalogue, const char *pattern, bool *chosen,
		struct error *err)
{
	bool found = false;
	char *normal;
	int rc;

	if (strlen(pattern) > PATTERN_MAX)
		return error_set(err, EINVAL, "a pattern may have at most %d characters",
				 PATTERN_MAX);
	normal = normalise(pattern);
	for (size_t i = 0; i < catalogue->count; i++)
		if (catalogue->forms[i].supported && matches(normal, &catalogue->forms[i]))
			found = chosen[i] = true;
	rc = found ? 0 : explain_no_match(catalogue, pattern, normal, err);
	free(normal);
	return rc;
}
