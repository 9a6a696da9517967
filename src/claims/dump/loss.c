/* The signs of a value that is shown only in part, and the notes that name their causes. */
#include "claims/dump/loss.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/labels.h"

#define HORIZONTAL_ELLIPSIS "\xe2\x80\xa6"
#define VERTICAL_ELLIPSIS "\xe2\x8b\xae"
#define NAMED_LIMIT_BYTES 160
#define MORE_QUERIES " and others"

static const char *const causes[] = {
	[INVENTORY_LOSS_END] = "The dump stops early",
	[INVENTORY_LOSS_ELIDED] = "Parts of the dump were left out",
	[INVENTORY_LOSS_WIDTH] = "Lines of the dump are cut short",
	[INVENTORY_LOSS_WRAPPED] = "Lines of the dump are wrapped, and not all could be rejoined",
	[INVENTORY_LOSS_FILTERED] = "The dump lacks lines that clinfo always prints, as after grep",
};

static const char *const ellipses[] = { "..", ". .", HORIZONTAL_ELLIPSIS, VERTICAL_ELLIPSIS };
static const char *const remarks[] = { "snip",	  "snipped", "cut",	"truncated", "omitted",
				       "skipped", "removed", "trimmed", "etc",	     "more" };

static bool is_remark(const char *word)
{
	size_t length = 0;

	word += strspn(word, "[(<{*-");
	while (isalpha((unsigned char)word[length]))
		length++;
	for (size_t i = 0; i < ARRAY_LENGTH(remarks) && word[length] != '_'; i++)
		if (strlen(remarks[i]) == length && strncasecmp(word, remarks[i], length) == 0)
			return true;
	return false;
}

static const char *find_ellipsis(const char *text)
{
	const char *first = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(ellipses); i++) {
		const char *found = strstr(text, ellipses[i]);

		if (found && (!first || found < first))
			first = found;
	}
	return first;
}

/* Only in a list of names is a word of English, or a bracket, out of place. */
static const char *find_remark(const char *text, const struct property *property)
{
	bool has_names = property && property->type == PROPERTY_WORDS;

	for (const char *word = text; *word; word = words_next(word)) {
		bool is_bracketed = strchr("[(<{", *word);

		if (is_remark(word) && (!property || has_names || is_bracketed))
			return word;
		if (has_names && word != text &&
		    (is_bracketed || *word == '+' || labels_skip(word, "and")))
			return word;
	}
	return NULL;
}

bool loss_is_elision(const char *line)
{
	struct dump_label_match match;

	if (labels_find_in_line(line, &match))
		return false;
	/* grep -A and -B put "--" between their stretches. */
	return find_ellipsis(line) || find_remark(line, NULL) || text_starts_with(line, "--") ||
	       text_equal(line, ".") || text_equal(line, ":");
}

static bool is_extension_list(const struct property *property)
{
	return property->type == PROPERTY_WORDS && text_ends_with(property->name, "EXTENSIONS");
}

/* An editor or a pager puts a sign where a line passes the window's edge. */
static bool ends_at_edge(const char *value, size_t length, const struct property *property)
{
	size_t word = words_ending_at(value, value + length) - value;

	if (length && strchr("$>", value[length - 1]) && !strchr(value, '<'))
		return true;
	return is_extension_list(property) &&
	       extension_name_classify(value + word, length - word) == EXTENSION_NAME_FRAGMENT;
}

/* Where the part that is shown ends. */
static enum inventory_loss find_loss(const char *value, const struct property *property,
				     size_t *length)
{
	const char *ellipsis = find_ellipsis(value);
	const char *remark = find_remark(value, property);

	*length = strcspn(value, LOSS_MARK_WIDTH LOSS_MARK_WRAPPED);
	if (ellipsis || remark) {
		*length = (!remark || (ellipsis && ellipsis < remark) ? ellipsis : remark) - value;
		return INVENTORY_LOSS_ELIDED;
	}
	if (value[*length] == *LOSS_MARK_WRAPPED)
		return INVENTORY_LOSS_WRAPPED;
	if (value[*length] || ends_at_edge(value, *length, property))
		return INVENTORY_LOSS_WIDTH;
	return INVENTORY_LOSS_NONE;
}

enum inventory_loss loss_shorten(char *value, const struct property *property, bool is_unended)
{
	enum inventory_loss loss;
	size_t length;

	if (*value == '<' || strcasecmp(value, "(n/a)") == 0)
		return INVENTORY_LOSS_NONE;
	loss = find_loss(value, property, &length);
	/* The loader's claims end the dump, and no rule reads them. */
	if (property->owner == PROPERTY_OWNER_LOADER && loss != INVENTORY_LOSS_WIDTH) {
		value[length] = '\0';
		return INVENTORY_LOSS_NONE;
	}
	if (is_unended && !value[length] && !text_ends_with(value, ")"))
		loss = INVENTORY_LOSS_END;
	if (loss)
		value[words_ending_at(value, value + length) - value] = '\0';
	return loss;
}

static void name_query(char **named, const struct property *property)
{
	if (!*named)
		*named = text_copy(property->name);
	else if (strstr(*named, property->name) || text_ends_with(*named, MORE_QUERIES))
		return;
	else if (strlen(*named) < NAMED_LIMIT_BYTES)
		text_append(named, ", %s", property->name);
	else
		text_append(named, MORE_QUERIES);
}

void loss_record(struct inventory *inventory, enum inventory_loss loss, struct claim *claim,
		 const struct property *property)
{
	if (!loss || claim->state == CLAIM_REFUSED || claim->is_partial)
		return;
	if (claim->state == CLAIM_ANSWERED && property->shape == PROPERTY_SHAPE_NUMBER)
		return;
	name_query(&inventory->lost[loss], property);
	if (claim->state == CLAIM_ABSENT)
		return;
	if (property->shape == PROPERTY_SHAPE_FLAGS)
		claim->unknown_flags = property_flag_mask(property) & ~claim->number;
	else
		claim->is_partial = true;
}

void dump_report_losses(const struct inventory *inventory, struct document *document)
{
	for (size_t loss = 0; loss < INVENTORY_LOSS_COUNT; loss++)
		if (inventory->lost[loss])
			document_add_remark(
				document, FINDING_NOTE, "dump-cut-off",
				"%s, so %s may be incomplete. What is missing is unknown, "
				"and breaks no rule.",
				causes[loss], inventory->lost[loss]);
}
