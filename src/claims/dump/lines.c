/* Dumps that give a claim a line: clinfo's human and raw output, and the AMD SDK's. Pastes lose
 * indentation and padding, so only the words and their order count. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/dump/labels.h"
#include "claims/spelling.h"

#define BLANKS " \t"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define TAG_LIMIT_BYTES 64
#define WRAPPED_LIMIT_BYTES 16384

struct reader {
	struct inventory *inventory;
	bool overflowed;
	struct claimant *platform;
	struct claimant *device;
	const struct property *opener; /* the first that the device had */
	enum dump_dialect dialect;     /* of that first line */
	char tag[TAG_LIMIT_BYTES];     /* of the device's raw lines: "[NV/0]" */
	bool is_skipping;	       /* in a section that is about none of them */

	/* A claim that the next lines may add to. */
	const struct property *open;
	struct claim *open_claim;
};

static const char *const format_names[] = {
	[DUMP_DIALECT_HUMAN] = "the output of clinfo",
	[DUMP_DIALECT_RAW] = "the output of clinfo --raw",
	[DUMP_DIALECT_SDK] = "the output of the AMD SDK's clinfo",
};

static bool has(const struct claimant *claimant, const char *name)
{
	return claimant_named(claimant, name)->state != CLAIM_ABSENT;
}

static bool has_only_name(const struct claimant *platform)
{
	size_t count = 0;

	for (size_t i = 0; i < property_count(); i++)
		count += platform->claims[i].state != CLAIM_ABSENT;
	return count == 1 && has(platform, "CL_PLATFORM_NAME") && !platform->device_count;
}

/* All platforms are listed first, and each is named again above its devices. Returns whether the
 * latest platform was such a second mention, and goes back to the first. */
static bool return_to_named_platform(struct reader *reader)
{
	struct inventory *inventory = reader->inventory;

	if (!reader->platform || !has_only_name(reader->platform) ||
	    reader->platform != inventory->platforms[inventory->platform_count - 1])
		return false;
	for (size_t i = 0; i + 1 < inventory->platform_count; i++) {
		struct claimant *earlier = inventory->platforms[i];

		if (has(earlier, "DEVICES") || earlier->device_count ||
		    !text_equal(claimant_name(earlier), claimant_name(reader->platform)))
			continue;
		inventory_drop_last_platform(inventory);
		reader->platform = earlier;
		return true;
	}
	return false;
}

static void add_platform(struct reader *reader)
{
	reader->platform = dump_add_platform(reader->inventory, reader->inventory->platform_count);
	reader->overflowed |= !reader->platform;
	reader->device = NULL;
}

static struct claimant *platform_for(struct reader *reader, const struct property *property)
{
	bool is_count = text_equal(property->name, "DEVICES");

	if (is_count)
		return_to_named_platform(reader);
	if (!reader->platform || reader->platform->claims[property->index].state ||
	    has(reader->platform, "DEVICES") || reader->platform->device_count)
		add_platform(reader);
	return reader->platform;
}

static bool starts_device(const struct reader *reader, const struct property *property,
			  const char *tag)
{
	if (!reader->device || property == reader->opener ||
	    (*tag && !text_equal(tag, reader->tag)))
		return true;
	return reader->dialect != DUMP_DIALECT_SDK && text_equal(property->name, "CL_DEVICE_NAME");
}

/* An excerpt may not say which of several platforms a device is on. It then gets an unknown one. */
static bool is_platform_settled(struct reader *reader, const char *tag)
{
	bool has_other_suffix =
		*tag && reader->device && strncmp(tag, reader->tag, strcspn(tag, "/") + 1) != 0;

	if (!reader->platform || has_other_suffix)
		return false;
	return return_to_named_platform(reader) || reader->inventory->platform_count == 1 ||
	       has(reader->platform, "DEVICES") || reader->platform->device_count ||
	       has_only_name(reader->platform);
}

static struct claimant *device_for(struct reader *reader, const struct dump_label_match *match,
				   const char *tag)
{
	if (!starts_device(reader, match->property, tag))
		return reader->device;
	if (!is_platform_settled(reader, tag))
		add_platform(reader);
	if (!reader->platform)
		return NULL;
	reader->device = dump_add_device(reader->inventory, reader->platform,
					 reader->platform->device_count);
	reader->overflowed |= !reader->device;
	reader->opener = match->property;
	reader->dialect = match->dialect;
	snprintf(reader->tag, sizeof(reader->tag), "%s", tag);
	return reader->device;
}

/* "Version:" and "Name:" are as likely to be the words of the report around the dump, and "Local"
 * or "int" any prose. Such labels count only inside a device. */
static bool is_credible(const struct reader *reader, const struct dump_label_match *match)
{
	const struct property *property = match->property;
	struct claim probe = { 0 };
	bool is_value;

	if (property->owner == PROPERTY_OWNER_DEVICE && match->dialect == DUMP_DIALECT_SDK &&
	    !(reader->device && reader->dialect == DUMP_DIALECT_SDK))
		return text_equal(property->name, "CL_DEVICE_TYPE") &&
		       text_starts_with(match->value, "CL_DEVICE_TYPE_");
	if (match->dialect == DUMP_DIALECT_HUMAN && property->indent && !reader->device)
		return false;
	if (property->type == PROPERTY_ROWS && match->dialect != DUMP_DIALECT_RAW)
		return true;
	is_value = spelling_parse(&probe, property, match->value);
	claim_release(&probe);
	return is_value || (reader->device && isdigit((unsigned char)*match->value));
}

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

static void read_value(struct reader *reader, struct claimant *claimant,
		       const struct dump_label_match *match)
{
	const struct property *property = match->property;
	struct claim *claim = &claimant->claims[property->index];
	bool is_heading = property->type == PROPERTY_ROWS && match->dialect != DUMP_DIALECT_RAW &&
			  *match->value != '<';
	bool is_indexed = match->dialect == DUMP_DIALECT_SDK && property->type == PROPERTY_SIZES;

	if (claim->state != CLAIM_ABSENT && !is_indexed)
		return;
	if (match->dialect == DUMP_DIALECT_HUMAN && text_equal(property->unit, "ids") &&
	    spelling_parse_bit_ranges(match->value, &claim->number))
		claim->state = CLAIM_ANSWERED;
	else if (match->dialect == DUMP_DIALECT_HUMAN && !is_heading)
		read_joined(claimant, property, match->value);
	else if (!is_heading)
		spelling_parse(claim, property, match->value);
	if (claim->number)
		claim->unknown_flags |= property_unprinted_flags(property) & ~claim->number;
	if (is_heading || is_indexed || property->type == PROPERTY_WORDS ||
	    (property->type == PROPERTY_VERSIONS && match->dialect == DUMP_DIALECT_HUMAN)) {
		reader->open = property;
		reader->open_claim = claim;
	}
}

/* "Denormals  Yes" or "Profiling :  No" */
static bool read_row(struct claim *claim, const struct property *property, const char *line)
{
	for (size_t i = 0; i < 2 * property->constant_count; i++) {
		const struct property_constant *flag = &property->constants[i / 2];
		const char *label = i % 2 ? flag->alias : flag->label;
		const char *answer = *label ? labels_skip(line, label) : NULL;

		if (answer)
			answer += strspn(answer, BLANKS ":");
		if (!answer || (strcasecmp(answer, "Yes") != 0 && strcasecmp(answer, "No") != 0))
			continue;
		if (claim->state == CLAIM_ABSENT)
			*claim = (struct claim){ .state = CLAIM_ANSWERED,
						 .unknown_flags = property_flag_mask(property) };
		claim->unknown_flags &= ~flag->value;
		claim->number |= strcasecmp(answer, "Yes") == 0 ? flag->value : 0;
		return true;
	}
	return false;
}

/* A terminal or a mail program may have wrapped a long list of extensions. */
static bool read_wrapped_words(struct claim *claim, const struct property *property,
			       const char *line)
{
	size_t first_word = strcspn(line, BLANKS);

	if (!claim->text || claim->is_partial || !text_ends_with(property->name, "EXTENSIONS") ||
	    line[strspn(line, BLANKS NAME_CHARACTERS)] || (line[first_word] && !strchr(line, '_')))
		return false;
	/* Broken within a name, or between two? Only a line that starts with a name is certain. */
	if (!text_starts_with(line, "cl_") && !text_starts_with(line, "cles_")) {
		claim_cut_off(claim, property);
		return true;
	}
	if (strnlen(claim->text, WRAPPED_LIMIT_BYTES) < WRAPPED_LIMIT_BYTES)
		claim_continue_words(claim, property, line);
	else
		claim->is_partial = true;
	return true;
}

static bool continue_claim(const struct reader *reader, const char *line)
{
	const struct property *property = reader->open;
	struct claim *claim = reader->open_claim;
	struct dump_label_match match;

	if (!property || claim->state == CLAIM_REFUSED)
		return false;
	if (property->type == PROPERTY_ROWS)
		return read_row(claim, property, line);
	if (labels_find(line, &match))
		return false;
	if (property->type == PROPERTY_WORDS)
		return read_wrapped_words(claim, property, line);
	return property->type == PROPERTY_VERSIONS && text_ends_with(line, ")") &&
	       spelling_parse(claim, property, line);
}

/* Returns whether the line is one of those that part the sections. */
static bool follow_section(struct reader *reader, const char *line)
{
	bool is_start = labels_skip(line, "Number of platforms") || labels_skip(line, "#PLATFORMS");

	if (!is_start && !labels_skip(line, "NULL platform behavior") &&
	    !labels_skip(line, "Number of offline devices") && !labels_skip(line, "#OFFDEVICES"))
		return false;
	if (is_start && !reader->inventory->dump_format)
		reader->inventory->dump_format = format_names[*line == '#'];
	reader->is_skipping = !is_start;
	reader->device = NULL;
	reader->open = NULL;
	/* Offline devices end at the next platform, and NULL-platform behaviour only with the dump.
	 */
	if (strncasecmp(line, "NULL", strlen("NULL")) == 0)
		reader->platform = NULL;
	return true;
}

/* Cuts off indentation and a raw line's tag, which goes to `tag`. */
static char *strip_line(char *line, char tag[TAG_LIMIT_BYTES])
{
	size_t length;

	line = text_trim(line);
	length = strcspn(line, BLANKS);
	*tag = '\0';
	if (*line != '[' || line[length - 1] != ']' || !memchr(line, '/', length))
		return line;
	snprintf(tag, TAG_LIMIT_BYTES, "%.*s", (int)length, line);
	return line + length + strspn(line + length, BLANKS);
}

/* Of a value that the end of the file may have cut, only the start of a list is of use. */
static bool is_whole(const struct dump_label_match *match)
{
	return text_ends_with(match->value, ")") || text_ends_with(match->value, ">") ||
	       match->property->owner == PROPERTY_OWNER_LOADER;
}

static void read_labelled(struct reader *reader, const struct dump_label_match *match,
			  const char *tag, bool is_unended)
{
	const struct property *property = match->property;
	bool may_be_cut = is_unended && !is_whole(match);
	struct claimant *claimant;

	reader->inventory->is_cut_off |= may_be_cut;
	if (may_be_cut && (property->shape != PROPERTY_SHAPE_LIST || !*match->value))
		return;
	if (property->owner == PROPERTY_OWNER_LOADER)
		claimant = inventory_loader(reader->inventory);
	else if (property->owner == PROPERTY_OWNER_PLATFORM)
		claimant = platform_for(reader, property);
	else
		claimant = device_for(reader, match, tag);
	if (!claimant)
		return;
	if (property->owner != PROPERTY_OWNER_LOADER)
		reader->inventory->dump_format = format_names[match->dialect];
	if (may_be_cut && claimant->claims[property->index].state)
		return;
	reader->open = NULL;
	read_value(reader, claimant, match);
	if (may_be_cut)
		claim_cut_off(&claimant->claims[property->index], property);
}

static void read_line(struct reader *reader, char *line, bool is_unended)
{
	char tag[TAG_LIMIT_BYTES];
	struct dump_label_match match;

	line = strip_line(line, tag);
	if (!*line && reader->open && reader->open->type == PROPERTY_WORDS)
		reader->open = NULL;
	if (!*line || follow_section(reader, line))
		return;
	if (continue_claim(reader, line)) {
		if (is_unended && reader->open->type == PROPERTY_WORDS)
			claim_cut_off(reader->open_claim, reader->open);
		return;
	}
	if (!labels_find(line, &match))
		return;
	if (match.property->owner == PROPERTY_OWNER_PLATFORM && reader->platform)
		reader->is_skipping = false;
	if ((!reader->is_skipping || match.property->owner == PROPERTY_OWNER_LOADER) &&
	    is_credible(reader, &match))
		read_labelled(reader, &match, tag, is_unended);
}

bool dump_read_lines(char *text, struct inventory *inventory)
{
	struct reader reader = { .inventory = inventory };

	while (text && !reader.overflowed) {
		size_t length = strcspn(text, "\r\n");
		bool is_crlf = text[length] == '\r' && text[length + 1] == '\n';
		char *line = strsep(&text, is_crlf ? "\n" : "\r\n");

		read_line(&reader, line, !text);
	}
	/* Nothing shows that a list of one entry a line has ended. */
	if (reader.open && reader.open->shape == PROPERTY_SHAPE_LIST &&
	    reader.open->type != PROPERTY_WORDS)
		reader.open_claim->is_partial = true;
	return_to_named_platform(&reader);
	return !reader.overflowed;
}
