/* Reads a claim from any of the spellings that dumps use. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/spelling.h"

#define NOTHING "(n/a)"

/* Decimal, 0x1002 or the AMD SDK's 1002h. Returns what follows, or NULL. */
static const char *scan_number(const char *text, uint64_t *number)
{
	size_t hex_digits = strspn(text, "0123456789abcdefABCDEF");
	bool has_suffix = hex_digits && tolower((unsigned char)text[hex_digits]) == 'h' &&
			  !text[hex_digits + 1];
	char *end;

	if (!has_suffix && !isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, has_suffix || strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	/* 1,048,576 and 1.5 are not the number 1. */
	if (errno || ((*end == ',' || *end == '.') && isdigit((unsigned char)end[1])))
		return NULL;
	return end + has_suffix;
}

static bool parse_constant(const struct property *property, const char *word, uint64_t *number)
{
	const struct property_constant *constant = property_constant_named(property, word);

	if (constant)
		*number = constant->value;
	return constant || text_parse_u64(word, number) == 0;
}

static bool parse_bool(const char *text, uint64_t *number)
{
	static const char *const words[] = { "No",  "Yes",    "CL_FALSE",   "CL_TRUE",
					     "0",   "1",      "false",	    "true",
					     "Big", "Little", "Big-Endian", "Little-Endian" };

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*number = i % 2;
			return true;
		}
	}
	return false;
}

bool spelling_parse_bit_ranges(const char *text, uint64_t *bits)
{
	for (*bits = 0; *text; text += strspn(text, ", ")) {
		char *end;
		unsigned long first = strtoul(text, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (end == text || last > 63)
			return false;
		while (first <= last)
			*bits |= UINT64_C(1) << first++;
		text = end;
	}
	return true;
}

static bool parse_number(const struct property *property, const char *text, uint64_t *number)
{
	if (property->type == PROPERTY_BOOL)
		return parse_bool(text, number);
	if (property->type == PROPERTY_ENUM)
		return parse_constant(property, text, number);

	return scan_number(text, number);
}

/* A word that this version doesn't know may be any of the flags that seem to be missing. */
static bool parse_flags(struct claim *claim, const struct property *property, char *text)
{
	uint64_t flags = 0;
	bool understood = true;

	while (text) {
		const char *word = text_trim(strsep(&text, "|,"));
		uint64_t flag = 0;

		understood &= !*word || parse_constant(property, word, &flag);
		flags |= flag;
	}
	if (!understood && !flags)
		return false;
	claim->number = flags;
	claim->unknown_flags = understood ? 0 : property_flag_mask(property) & ~flags;
	return true;
}

static void parse_constants(struct claim *claim, const struct property *property, char *text)
{
	const char *separators =
		text_starts_with(text, "CL_") || text_starts_with(text, "0x") ? " \t|," : ",";

	while (text) {
		const char *word = text_trim(strsep(&text, separators));
		uint64_t number;

		if (*word && parse_constant(property, word, &number))
			claim_add_item(claim, property, NULL, number);
		else if (*word)
			claim->is_partial = true;
	}
}

/* "1024x1024x64", "1024 1024 64" or "16760832 (15.98GiB) 16760832 (15.98GiB)" */
static bool parse_numbers(struct claim *claim, const struct property *property, const char *text)
{
	int base = property->type == PROPERTY_HANDLES ? 16 : 10;

	if (*text && !isdigit((unsigned char)*text))
		return false;
	while (isdigit((unsigned char)*text)) {
		char *end;

		claim_add_item(claim, property, NULL, strtoull(text, &end, base));
		text = end + strspn(end, " \t,xX");
		if (*text == '(')
			text = strchrnul(text, ')');
		text += strspn(text, ") \t");
	}
	claim->is_partial |= *text != '\0';
	return true;
}

/* The start of the first word in `text` that is a version: 0x400000, or a bare 0. */
static char *find_version(char *text)
{
	for (char *at = text; *(at += strcspn(at, ": \t"));) {
		at++;
		if (at[0] == '0' && (!at[1] || strchr("xX \t", at[1])))
			return at;
	}
	return NULL;
}

/* "OpenCL C:0x400000 OpenCL C:0x401000" or "OpenCL C   0x400000 (1.0.0)" */
static bool parse_versions(struct claim *claim, const struct property *property, char *text)
{
	size_t count_before = claim->item_count;
	char *version;

	while ((version = find_version(text))) {
		char *end;
		uint64_t number = strtoull(version, &end, 16);

		version[-1] = '\0';
		claim_add_item(claim, property, text_trim(text), number);
		text = end + strspn(end, " \t");
		if (*text == '(')
			text = strchrnul(text, ')');
		text += strspn(text, ") \t");
	}
	if (*text && claim->item_count == count_before)
		return false;
	claim->is_partial |= *text != '\0';
	return true;
}

static bool parse_list(struct claim *claim, const struct property *property, char *text)
{
	switch (property->type) {
	case PROPERTY_VERSIONS:
		return parse_versions(claim, property, text);
	case PROPERTY_ENUMS:
	case PROPERTY_WIDE_ENUMS:
		parse_constants(claim, property, text);
		return true;
	case PROPERTY_TEXTS:
		while (text) {
			const char *word = strsep(&text, " \t,");

			if (*word)
				claim_add_item(claim, property, word, 0);
		}
		return true;
	default:
		return parse_numbers(claim, property, text);
	}
}

/* clinfo prints a failure in the value's place: <printDeviceInfo:76: get X : error -30> */
static bool parse_refusal(struct claim *claim, const char *text)
{
	const char *code = strcasestr(text, ": error -");

	if (!code || !strchr(code, '>') || claim->state != CLAIM_ABSENT)
		return false;
	claim->state = CLAIM_REFUSED;
	claim->status = (int)strtol(code + strlen(": error "), NULL, 10);
	return true;
}

bool spelling_parse(struct claim *claim, const struct property *property, const char *text)
{
	char *copy = text_copy(strcasecmp(text, NOTHING) == 0 ? "" : text);
	uint64_t number = 0;
	bool parsed = true;

	if (*text == '<') {
		free(copy);
		return parse_refusal(claim, text);
	}
	if (property->shape == PROPERTY_SHAPE_TEXT || property->type == PROPERTY_WORDS)
		claim_set_text(claim, property, copy);
	else if (property->shape == PROPERTY_SHAPE_FLAGS)
		parsed = parse_flags(claim, property, copy);
	else if (property->shape == PROPERTY_SHAPE_LIST)
		parsed = parse_list(claim, property, text_trim(copy));
	else if ((parsed = parse_number(property, text_trim(copy), &number)))
		claim->number = number;
	if (parsed)
		claim->state = CLAIM_ANSWERED;
	free(copy);
	return parsed;
}
