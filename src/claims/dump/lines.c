/* Dumps that give a claim a line: clinfo's human and raw output, and the AMD SDK's. Pastes lose
 * indentation and padding, so only the words and their order count. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/dump/edge.h"
#include "claims/dump/gaps.h"
#include "claims/dump/loss.h"
#include "claims/dump/values.h"
#include "claims/spelling.h"

#define TAG_LIMIT_BYTES 64

struct reader {
	struct inventory *inventory;
	bool overflowed;
	struct claimant *platform;
	struct claimant *device;
	const struct property *opener; /* the first that the device had */
	enum dump_dialect dialect;     /* of that first line */
	char tag[TAG_LIMIT_BYTES];     /* of the device's raw lines: "[NV/0]" */
	struct dump_values values;
	struct dump_gaps *gaps;
	bool follows_elision;
	struct dump_edge edge;
	size_t columns; /* of the line in hand */

	/* In a section that is about none of them, or DUMP_LABEL_PROPERTY. */
	enum dump_label_role section;
	size_t name_indent; /* of the first platform's or device's name, plus 1 */
	bool has_deeper_names;
};

static const char *const format_names[] = {
	[DUMP_DIALECT_HUMAN] = DUMP_FORMAT_HUMAN,
	[DUMP_DIALECT_RAW] = DUMP_FORMAT_RAW,
	[DUMP_DIALECT_SDK] = DUMP_FORMAT_SDK,
};

static bool has(const struct claimant *claimant, const char *name)
{
	return claimant_named(claimant, name)->state != CLAIM_ABSENT;
}

static size_t count_claims(const struct claimant *platform)
{
	size_t count = 0;

	for (size_t i = 0; i < property_count(); i++)
		count += platform->claims[i].state != CLAIM_ABSENT;
	return count;
}

static bool has_only_name(const struct claimant *platform)
{
	return count_claims(platform) == 1 && has(platform, "CL_PLATFORM_NAME") &&
	       !platform->device_count;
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

/* Whether the devices that come next are the latest platform's. Where all platforms are listed
 * first, only a second mention of its name says so. */
static bool is_platform_settled(struct reader *reader)
{
	const struct inventory *inventory = reader->inventory;
	const struct claimant *platform = reader->platform;

	if (!platform || !reader->gaps->has_several_platforms)
		return return_to_named_platform(reader) || platform;
	if (reader->follows_elision && reader->gaps->may_hide_devices)
		return false;
	if (return_to_named_platform(reader) || has(platform, "DEVICES") ||
	    platform->device_count || has_only_name(platform) || !count_claims(platform))
		return true;
	for (size_t i = 0; inventory->platforms[i] != platform; i++)
		if (!inventory->platforms[i]->device_count &&
		    !has(inventory->platforms[i], "DEVICES"))
			return false;
	return has(platform, "CL_PLATFORM_NAME");
}

static bool starts_platform(struct reader *reader, const struct dump_label_match *match)
{
	bool is_count = text_equal(match->property->name, "DEVICES");

	if (is_count ? !is_platform_settled(reader) : !reader->platform)
		return true;
	if (reader->platform->claims[match->property->index].state ||
	    has(reader->platform, "DEVICES") || reader->platform->device_count)
		return true;
	if (is_count)
		return false;
	return (reader->follows_elision && reader->gaps->has_several_platforms) ||
	       (text_equal(match->property->name, "CL_PLATFORM_NAME") &&
		match->dialect != DUMP_DIALECT_SDK);
}

static struct claimant *platform_for(struct reader *reader, const struct dump_label_match *match)
{
	if (starts_platform(reader, match))
		add_platform(reader);
	return reader->platform;
}

static bool starts_device(const struct reader *reader, const struct property *property,
			  const char *tag)
{
	if (!reader->device || property == reader->opener)
		return true;
	if (*tag)
		return !text_equal(tag, reader->tag);
	if (reader->device->claims[property->index].state && property->type != PROPERTY_SIZES &&
	    !property->indent)
		return true;
	return reader->dialect != DUMP_DIALECT_SDK && text_equal(property->name, "CL_DEVICE_NAME");
}

/* NULL for a line that may be about a device whose start was left out. An excerpt may not say which
 * of several platforms a device is on, and it then gets an unknown one. */
static struct claimant *device_for(struct reader *reader, const struct dump_label_match *match,
				   const char *tag)
{
	bool has_other_suffix =
		*tag && reader->device && strncmp(tag, reader->tag, strcspn(tag, "/") + 1) != 0;

	if (!starts_device(reader, match->property, tag))
		return reader->follows_elision && reader->gaps->may_hide_devices && !*tag ?
			       NULL :
			       reader->device;
	if (has_other_suffix || !is_platform_settled(reader))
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
	if ((property->type == PROPERTY_ROWS && match->dialect != DUMP_DIALECT_RAW) ||
	    strpbrk(match->value, LOSS_MARK_WIDTH LOSS_MARK_WRAPPED))
		return true;
	is_value = spelling_parse(&probe, property, match->value);
	claim_release(&probe);
	return is_value || (reader->device && isdigit((unsigned char)*match->value));
}

static void read_labelled(struct reader *reader, const struct dump_label_match *match,
			  const char *tag, bool is_unended)
{
	const struct property *property = match->property;
	bool is_loader = property->owner == PROPERTY_OWNER_LOADER;
	struct claimant *claimant;

	if (is_loader)
		claimant = inventory_loader(reader->inventory);
	else if (property->owner == PROPERTY_OWNER_PLATFORM)
		claimant = platform_for(reader, match);
	else
		claimant = device_for(reader, match, tag);
	if (!claimant) {
		loss_record(reader->inventory, INVENTORY_LOSS_ELIDED, &(struct claim){ 0 },
			    property);
		return;
	}
	if (!is_loader)
		reader->inventory->dump_format = format_names[match->dialect];
	if (reader->follows_elision)
		gaps_explain(reader->gaps, claimant);
	reader->follows_elision = false;
	values_read(&reader->values, claimant, match, is_unended);
	edge_note_line(&reader->edge, claimant, property, reader->columns);
}

static void enter_section(struct reader *reader, const struct dump_label_match *match)
{
	values_close(&reader->values, INVENTORY_LOSS_NONE);
	reader->section = match->role == DUMP_LABEL_START ? DUMP_LABEL_PROPERTY : match->role;
	reader->device = NULL;
	if (match->role == DUMP_LABEL_START && !reader->inventory->dump_format)
		reader->inventory->dump_format = format_names[match->dialect == DUMP_DIALECT_RAW];
	if (match->role == DUMP_LABEL_START)
		reader->gaps->has_several_platforms |= strtoul(match->value, NULL, 10) > 1;
	if (match->role == DUMP_LABEL_NULL_PLATFORM)
		reader->platform = NULL;
}

/* The section on the NULL platform names platforms and devices again, more deeply indented. Under
 * grep that may be all that is left of it. */
static bool is_named_again(struct reader *reader, size_t indent)
{
	if (!reader->name_indent)
		reader->name_indent = indent + 1;
	if (indent + 1 > reader->name_indent) {
		reader->has_deeper_names = true;
		return true;
	}
	return reader->section == DUMP_LABEL_NULL_PLATFORM && !reader->has_deeper_names;
}

/* Offline devices end at the next platform. */
static bool is_passed_over(struct reader *reader, const struct dump_label_match *match,
			   size_t indent)
{
	const struct property *property = match->property;
	bool is_name = text_equal(property->name, "CL_DEVICE_NAME") ||
		       text_equal(property->name, "CL_PLATFORM_NAME");

	if (property->owner == PROPERTY_OWNER_LOADER)
		return false;
	if (reader->section == DUMP_LABEL_OFFLINE && property->owner == PROPERTY_OWNER_DEVICE)
		return true;
	if (is_name && match->dialect == DUMP_DIALECT_HUMAN && is_named_again(reader, indent))
		return true;
	reader->section = DUMP_LABEL_PROPERTY;
	return false;
}

/* No entry follows a line that is none, so a list above it can't be known to have ended. */
static void read_stray(struct reader *reader, const char *line)
{
	bool is_elision = loss_is_elision(line);

	reader->follows_elision |= is_elision;
	if (is_elision && reader->device)
		gaps_explain(reader->gaps, reader->device);
	if (is_elision || (reader->values.open && reader->values.open->type != PROPERTY_ROWS))
		values_close(&reader->values,
			     is_elision ? INVENTORY_LOSS_ELIDED : INVENTORY_LOSS_END);
}

/* Unlike an entry of a list that ends in one, it may stand for more than the rest of that list. */
static bool is_bare_elision(const char *line)
{
	return !strchr(line, '_') && !text_starts_with(line, "OpenCL") && loss_is_elision(line);
}

static void read_line(struct reader *reader, char *line, bool is_unended)
{
	size_t indent = strspn(line, DUMP_BLANKS);
	char tag[TAG_LIMIT_BYTES];
	struct dump_label_match match;

	line = text_trim(line);
	reader->columns = indent + strlen(line);
	snprintf(tag, sizeof(tag), "%.*s", (int)labels_tag_length(line), line);
	line = text_trim(line + labels_tag_length(line));
	if (!*line && reader->values.open && reader->values.open->type == PROPERTY_WORDS)
		values_close(&reader->values, INVENTORY_LOSS_NONE);
	if (!*line ||
	    (!is_bare_elision(line) && values_continue(&reader->values, line, is_unended)))
		return;
	if (!labels_find(line, &match))
		read_stray(reader, line);
	else if (match.role == DUMP_LABEL_ROW || match.role == DUMP_LABEL_OTHER)
		return;
	else if (match.role != DUMP_LABEL_PROPERTY)
		enter_section(reader, &match);
	else if (is_credible(reader, &match) && !is_passed_over(reader, &match, indent))
		read_labelled(reader, &match, tag, is_unended);
	else
		values_close(&reader->values, INVENTORY_LOSS_NONE);
}

static bool read_lines(const char *text, struct inventory *inventory, struct dump_gaps *gaps)
{
	struct reader reader = { .inventory = inventory,
				 .values.inventory = inventory,
				 .gaps = gaps };
	char *copy = text_copy(text);

	for (char *rest = copy; rest && !reader.overflowed;) {
		char *line = strsep(&rest, "\n");

		read_line(&reader, line, !rest);
	}
	values_close(&reader.values, INVENTORY_LOSS_END);
	return_to_named_platform(&reader);
	gaps_open_lists(gaps, inventory, reader.values.has_later_entry);
	edge_open_lists(&reader.edge, inventory);
	free(copy);
	return !reader.overflowed;
}

bool dump_read_lines(const char *text, struct inventory *inventory)
{
	struct dump_gaps gaps = { 0 };
	bool fits = read_lines(text, inventory, &gaps);

	gaps.may_hide_devices = gaps.explained.count && gaps_lack_devices(inventory);
	gaps.has_several_platforms |= gaps_suggest_platforms(inventory);
	if (fits && (gaps.may_hide_devices || gaps.has_several_platforms)) {
		inventory_release(inventory);
		gaps_release(&gaps);
		fits = read_lines(text, inventory, &gaps);
	}
	gaps_release(&gaps);
	return fits;
}
