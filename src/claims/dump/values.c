/* Values in the spellings of a line: joined ones, rows of flags, and lists over several lines. */
#include "claims/dump/values.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/loss.h"
#include "claims/spelling.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WRAPPED_LIMIT_BYTES 16384

/* "16 / 16 (n/a)", "9.0", "64, Little-Endian" or "2048x2048x2048 pixels" */
static void read_joined(struct claimant *claimant, const struct property *property,
			const char *value)
{
	char *copy = text_copy(value);

	for (char *rest = copy; rest;) {
		const struct property *next = property->index + 1 < property_count() ?
						      property_at(property->index + 1) :
						      NULL;
		bool is_joined = next && next->joiner && *rest != '<';
		char *part = rest;

		rest = is_joined ? strchr(rest, next->joiner[strspn(next->joiner, " ")]) : NULL;
		if (rest)
			*rest++ = '\0';
		if (claimant->claims[property->index].state == CLAIM_ABSENT)
			spelling_parse(&claimant->claims[property->index], property,
				       text_trim(part));
		property = next;
	}
	free(copy);
}

static void parse_value(struct claimant *claimant, const struct dump_label_match *match,
			const char *value)
{
	const struct property *property = match->property;
	struct claim *claim = &claimant->claims[property->index];

	if (match->dialect != DUMP_DIALECT_HUMAN)
		spelling_parse(claim, property, value);
	else if (text_equal(property->unit, "ids") &&
		 spelling_parse_bit_ranges(value, &claim->number))
		claim->state = CLAIM_ANSWERED;
	else
		read_joined(claimant, property, value);
	if (claim->number)
		claim->unknown_flags |= property_unprinted_flags(property) & ~claim->number;
}

void values_read(struct dump_values *values, struct claimant *claimant,
		 const struct dump_label_match *match, bool is_unended)
{
	const struct property *property = match->property;
	struct claim *claim = &claimant->claims[property->index];
	bool is_heading = property->type == PROPERTY_ROWS && match->dialect != DUMP_DIALECT_RAW &&
			  *match->value != '<';
	bool is_indexed = match->dialect == DUMP_DIALECT_SDK && property->type == PROPERTY_SIZES;
	bool continues = is_indexed && values->open == property && values->open_claim == claim;

	if (!continues)
		values_close(values, INVENTORY_LOSS_NONE);
	if (claim->state != CLAIM_ABSENT && !continues)
		return;
	if (!is_heading) {
		char *value = text_copy(match->value);
		enum inventory_loss loss = loss_shorten(value, property, is_unended);

		/* A set of cores that is shown in part is no number. */
		if (!loss || property->type == PROPERTY_WORDS ||
		    (*value && !text_equal(property->unit, "ids")))
			parse_value(claimant, match, text_trim(value));
		loss_record(values->inventory, loss, claim, property);
		free(value);
	}
	if (text_starts_with(match->value, "(n/a)"))
		return;
	if (is_heading || is_indexed || property->type == PROPERTY_WORDS ||
	    (property->type == PROPERTY_VERSIONS && match->dialect == DUMP_DIALECT_HUMAN)) {
		values->open = property;
		values->open_claim = claim;
		values->next_row = 0;
	}
}

void values_close(struct dump_values *values, enum inventory_loss loss)
{
	const struct property *property = values->open;

	/* Rows say which flags they cover, and a list of words has one line. */
	if (property && property->type != PROPERTY_ROWS && property->type != PROPERTY_WORDS)
		loss_record(values->inventory, loss, values->open_claim, property);
	values->open = NULL;
}

/* "Denormals  Yes" or "Profiling :  No". NULL if the line is about no such flag. */
static const char *answer_for(const struct property_constant *flag, const char *line)
{
	const char *answer = *flag->label ? labels_skip(line, flag->label) : NULL;
	const char *by_alias = *flag->alias ? labels_skip(line, flag->alias) : NULL;

	if (by_alias && (!answer || by_alias > answer))
		answer = by_alias;
	return answer ? answer + strspn(answer, DUMP_BLANKS ":") : NULL;
}

static bool read_row(struct dump_values *values, const char *line)
{
	const struct property *property = values->open;
	struct claim *claim = values->open_claim;

	for (size_t i = 0; i < property->constant_count; i++) {
		const struct property_constant *flag = &property->constants[i];
		const char *answer = answer_for(flag, line);
		bool is_set = answer && labels_skip(answer, "Yes");

		if (!is_set && !(answer && labels_skip(answer, "No")))
			continue;
		/* Rows come in order, so this one is under a heading that was filtered out. */
		if (i < values->next_row) {
			values->open = NULL;
			return true;
		}
		if (claim->state == CLAIM_ABSENT)
			*claim = (struct claim){ .state = CLAIM_ANSWERED,
						 .unknown_flags = property_flag_mask(property) };
		claim->unknown_flags &= ~flag->value;
		claim->number |= is_set ? flag->value : 0;
		values->next_row = i + 1;
		return true;
	}
	return false;
}

/* A list of extensions that was wrapped by hand, so that no width shows where. */
static bool read_wrapped_words(struct dump_values *values, char *line, bool is_unended)
{
	const struct property *property = values->open;
	struct claim *claim = values->open_claim;
	bool is_names = !line[strspn(line, DUMP_BLANKS NAME_CHARACTERS)] &&
			(strchr(line, '_') || !strpbrk(line, DUMP_BLANKS));
	enum inventory_loss loss = INVENTORY_LOSS_WRAPPED;

	if (!claim->text || claim->is_partial || !text_ends_with(property->name, "EXTENSIONS") ||
	    (!is_names && !extension_name_starts(line)) || strstr(line, " 0x"))
		return false;
	if (!extension_name_starts(line)) {
		claim_drop_last_word(claim);
	} else if (strnlen(claim->text, WRAPPED_LIMIT_BYTES) < WRAPPED_LIMIT_BYTES) {
		loss = loss_shorten(line, property, is_unended);
		claim_continue_words(claim, property, line);
	}
	loss_record(values->inventory, loss, claim, property);
	return true;
}

/* Under grep, the entries of a list may follow the label of another. */
static bool is_of_same_list(const struct claim *claim, const char *entry)
{
	const char *first = claim->item_count ? claim->items[0].name : entry;

	return (*first == '_') == (*entry == '_') &&
	       extension_name_starts(first) == extension_name_starts(entry);
}

static bool read_entry(struct dump_values *values, char *line, bool is_unended)
{
	const struct property *property = values->open;
	struct claim *claim = values->open_claim;
	enum inventory_loss loss;
	bool is_entry;

	if (!is_of_same_list(claim, line) && text_ends_with(property->name, "_ALL_VERSIONS"))
		return false;
	loss = loss_shorten(line, property, is_unended);
	is_entry = (loss || text_ends_with(line, ")")) && *line &&
		   spelling_parse(claim, property, line);
	values->has_later_entry |= is_entry;
	loss_record(values->inventory, loss, claim, property);
	return is_entry || loss;
}

bool values_continue(struct dump_values *values, char *line, bool is_unended)
{
	struct dump_label_match match;

	if (!values->open || values->open_claim->state == CLAIM_REFUSED)
		return false;
	if (values->open->type == PROPERTY_ROWS)
		return read_row(values, line);
	if (labels_find(line, &match))
		return false;
	if (values->open->type == PROPERTY_WORDS)
		return read_wrapped_words(values, line, is_unended);
	return values->open->type == PROPERTY_VERSIONS && read_entry(values, line, is_unended);
}
