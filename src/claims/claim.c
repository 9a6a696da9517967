#include "claims/claim.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define LARGEST_VERSION_PART 1023

static void release_item(struct claim_item *item)
{
	if (item->key != item->name)
		free(item->key);
	free(item->name);
}

void claim_release(struct claim *claim)
{
	for (size_t i = 0; i < claim->item_count; i++)
		release_item(&claim->items[i]);
	free(claim->items);
	free(claim->text);
	*claim = (struct claim){ 0 };
}

static char *name_of_number(const struct property *property, uint64_t number)
{
	const struct property_constant *constant = property_constant_of(property, number);

	if (constant)
		return text_copy(constant->name);
	if (property->constant_count || property->type == PROPERTY_HANDLES)
		return text_format("%#" PRIx64, number);
	return text_format("%" PRIu64, number);
}

void claim_add_item(struct claim *claim, const struct property *property, const char *name,
		    uint64_t number)
{
	struct claim_item *item;

	claim->state = CLAIM_ANSWERED;
	if (claim->item_count == CLAIM_LIMIT_ITEMS) {
		claim->is_partial = true;
		return;
	}
	item = ARRAY_APPEND(claim->items, claim->item_count);
	item->number = number;
	item->name = name ? text_copy(name) : name_of_number(property, number);
	if (text_equal(property->set, "language"))
		item->key = text_format("%u.%u", CLAIM_MAJOR(number), CLAIM_MINOR(number));
	else if (text_equal(property->set, "il"))
		item->key = text_format("%s_%u.%u", item->name, CLAIM_MAJOR(number),
					CLAIM_MINOR(number));
	else
		item->key = item->name;
}

static const char *separators_of(const struct property *property)
{
	return text_equal(property->set, "semicolons") ? ";" : " \t\r\n";
}

static void add_words(struct claim *claim, const struct property *property, const char *text)
{
	char *copy = text_copy(text);

	for (char *rest = copy; rest;) {
		const char *word = text_trim(strsep(&rest, separators_of(property)));

		if (*word)
			claim_add_item(claim, property, word, 0);
	}
	free(copy);
}

void claim_continue_words(struct claim *claim, const struct property *property, const char *text)
{
	text_append(&claim->text, " %s", text);
	add_words(claim, property, text);
}

void claim_set_text(struct claim *claim, const struct property *property, const char *text)
{
	struct claim earlier = *claim;

	*claim = (struct claim){ .state = CLAIM_ANSWERED, .text = text_copy(text) };
	if (property->type == PROPERTY_WORDS)
		add_words(claim, property, text);
	claim_release(&earlier);
}

void claim_drop_last_word(struct claim *claim)
{
	size_t length = strlen(claim->text);

	if (!claim->item_count)
		return;
	while (length && !isblank((unsigned char)claim->text[length - 1]))
		length--;
	claim->text[length] = '\0';
	release_item(&claim->items[--claim->item_count]);
}

enum truth claim_lists(const struct claim *claim, const char *pattern)
{
	bool is_plain = !strchr(pattern, '*');

	for (size_t i = 0; i < claim->item_count; i++)
		if (is_plain ? strcmp(pattern, claim->items[i].key) == 0 :
			       fnmatch(pattern, claim->items[i].key, 0) == 0)
			return TRUTH_YES;
	return claim->state == CLAIM_ANSWERED && !claim->is_partial ? TRUTH_NO : TRUTH_UNKNOWN;
}

const char *claim_scan_version(const char *text, uint64_t *version)
{
	unsigned long major;
	unsigned long minor;
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	major = strtoul(text, &end, 10);
	if (*end != '.' || !isdigit((unsigned char)end[1]))
		return NULL;
	minor = strtoul(end + 1, &end, 10);
	if (major > LARGEST_VERSION_PART || minor > LARGEST_VERSION_PART)
		return NULL;
	*version = CLAIM_VERSION(major, minor);
	return end;
}

bool claim_comparable(const struct claim *claim, const struct property *property, uint64_t *value)
{
	if (claim->state != CLAIM_ANSWERED || property->shape == PROPERTY_SHAPE_LIST)
		return false;
	if (property->shape == PROPERTY_SHAPE_TEXT)
		return strncasecmp(claim->text, "OpenCL", strlen("OpenCL")) == 0 &&
		       claim_scan_version(claim->text + strcspn(claim->text, "0123456789"), value);
	*value = claim->number;
	if (property->type == PROPERTY_VERSION)
		*value -= CLAIM_PATCH(*value);
	return true;
}
