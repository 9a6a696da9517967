/* JSON dumps, read a member at a time. No parser takes clinfo's as a whole: it repeats keys whose
 * values all count, a build log may land inside it, and a paste may stop anywhere. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "claims/ask/ask.h"
#include "claims/dump/dump.h"
#include "claims/dump/loss.h"
#include "claims/record.h"
#include "claims/spelling.h"

#define KEY_LIMIT_BYTES 128
#define VALUE_LIMIT_BYTES (1L << 20) /* parsed, it may take a hundred times that */
#define BLANKS " \t\r\n"

struct scanner {
	const char *at;
	const char *end;
	const char *last_line; /* that is not blank */
	struct inventory *inventory;
	bool overflowed;

	/* Of clinfo's. */
	struct claimant *platform;
	struct claimant *device;
	size_t device_lists; /* devices[i] belongs to platforms[i] */
	int depth;	     /* of braces, from where the devices start */
	bool is_in_devices;
	bool is_offline;
	bool has_empty_list; /* of devices, rather than one whose devices were left out */
};

/* NULL if there is none; either way the scanner moves past what was read. */
static json_t *scan_value(struct scanner *scanner)
{
	json_error_t error;
	json_t *value = json_loadb(scanner->at, MIN(scanner->end - scanner->at, VALUE_LIMIT_BYTES),
				   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);

	scanner->at += MIN(MAX(error.position, 0), scanner->end - scanner->at);
	/* A number that nothing closes may have lost digits. */
	if (!json_is_number(value) || strspn(scanner->at + strspn(scanner->at, BLANKS), ",}"))
		return value;
	json_decref(value);
	return NULL;
}

/* At a quote. Moves past the colon if a key stands here. */
static bool scan_key(struct scanner *scanner, char key[KEY_LIMIT_BYTES])
{
	const char *start = scanner->at + 1;
	const char *close = memchr(start, '"', MIN(KEY_LIMIT_BYTES, scanner->end - start));
	const char *colon = close ? close + 1 + strspn(close + 1, BLANKS) : "";

	if (*colon != ':')
		return false;
	snprintf(key, KEY_LIMIT_BYTES, "%.*s", (int)(close - start), start);
	scanner->at = colon + 1 + strspn(colon + 1, BLANKS);
	return true;
}

static const json_t *raw_member(const json_t *value)
{
	return json_object_get(value, "raw") ?: json_object_get(value, " raw ") ?: value;
}

/* `hwassay as clinfo` tells repeated names apart as "OpenCL C 1.2.0". */
static void drop_version_suffix(char *name, const char *version)
{
	char *space = strrchr(name, ' ');

	if (space && text_equal(space + 1, version))
		*space = '\0';
}

/* Why a value can't be read where the scanner stands. */
static enum inventory_loss loss_ahead(const struct scanner *scanner)
{
	return scanner->at < scanner->last_line ? INVENTORY_LOSS_ELIDED : INVENTORY_LOSS_END;
}

static void scan_versions(struct scanner *scanner, struct claim *claim,
			  const struct property *property)
{
	char name[KEY_LIMIT_BYTES];

	claim->state = CLAIM_ANSWERED;
	for (scanner->at++; *(scanner->at += strspn(scanner->at, BLANKS ",")) != '}';) {
		const char *start = scanner->at;
		bool is_entry =
			*start == '"' && scan_key(scanner, name) && !text_starts_with(name, "CL_");
		json_t *version = is_entry ? scan_value(scanner) : NULL;

		if (!json_is_integer(raw_member(version))) {
			json_decref(version);
			scanner->at = start;
			loss_record(scanner->inventory, loss_ahead(scanner), claim, property);
			return;
		}
		drop_version_suffix(name, json_string_value(json_object_get(version, "version")));
		claim_add_item(claim, property, name, json_integer_value(raw_member(version)));
		json_decref(version);
	}
	scanner->at++;
}

static void read_array(struct claim *claim, const struct property *property, const json_t *array)
{
	const json_t *element;
	size_t i;

	claim->state = CLAIM_ANSWERED;
	json_array_foreach (array, i, element) {
		if (json_is_integer(element))
			claim_add_item(claim, property, NULL, json_integer_value(element));
		else if (!json_is_string(element) ||
			 !spelling_parse(claim, property, json_string_value(element)))
			claim->is_partial = true;
	}
}

static void read_text(struct inventory *inventory, struct claim *claim,
		      const struct property *property, const char *text)
{
	char *shown = text_copy(text);
	enum inventory_loss loss = loss_shorten(shown, property, false);

	if (!loss || *shown)
		spelling_parse(claim, property, shown);
	loss_record(inventory, loss, claim, property);
	free(shown);
}

static void read_value(struct inventory *inventory, struct claim *claim,
		       const struct property *property, const json_t *value)
{
	bool is_scalar =
		property->shape == PROPERTY_SHAPE_NUMBER || property->shape == PROPERTY_SHAPE_FLAGS;

	value = raw_member(value);
	if (json_is_string(value)) {
		read_text(inventory, claim, property, json_string_value(value));
	} else if (is_scalar && (json_is_integer(value) || json_is_boolean(value))) {
		claim->state = CLAIM_ANSWERED;
		claim->number = json_is_true(value) ? 1 : json_integer_value(value);
	} else if (json_is_array(value) && property->shape == PROPERTY_SHAPE_LIST &&
		   property->type != PROPERTY_WORDS) {
		read_array(claim, property, value);
	}
}

static struct claimant *add_platform(struct scanner *scanner)
{
	struct inventory *inventory = scanner->inventory;

	scanner->platform = dump_add_platform(inventory, inventory->platform_count);
	scanner->overflowed |= !scanner->platform;
	return scanner->platform;
}

/* A property that its owner already has starts the next one. */
static struct claimant *owner_of(struct scanner *scanner, const struct property *property)
{
	struct inventory *inventory = scanner->inventory;
	struct claimant *platform = scanner->platform;

	if (property->owner == PROPERTY_OWNER_LOADER)
		return inventory_loader(inventory);
	if (!platform ||
	    (property->owner == PROPERTY_OWNER_PLATFORM && platform->claims[property->index].state))
		platform = add_platform(scanner);
	if (!platform || property->owner == PROPERTY_OWNER_PLATFORM)
		return platform;
	if (!scanner->device || scanner->device->claims[property->index].state)
		scanner->device = dump_add_device(inventory, platform, platform->device_count);
	scanner->overflowed |= !scanner->device;
	return scanner->device;
}

static void scan_property(struct scanner *scanner, const struct property *property)
{
	struct claimant *owner = owner_of(scanner, property);
	struct claim *claim;
	json_t *value;

	if (!owner)
		return;
	scanner->inventory->dump_format = "the output of clinfo --json";
	claim = claimant_claim(owner, property);
	claim_release(claim);
	if (property->type == PROPERTY_VERSIONS && *scanner->at == '{') {
		scan_versions(scanner, claim, property);
		return;
	}
	value = scan_value(scanner);
	if (value)
		read_value(scanner->inventory, claim, property, value);
	else
		loss_record(scanner->inventory, loss_ahead(scanner), claim, property);
	json_decref(value);
	if (text_ends_with(property->name, "VERSION"))
		ask_try_version_spaces(owner);
}

static void follow_brace(struct scanner *scanner, char brace)
{
	struct inventory *inventory = scanner->inventory;
	struct claimant *platform = scanner->platform;

	if (!scanner->is_in_devices)
		return;
	scanner->depth += brace == '{' ? 1 : -1;
	if (brace == '{' && scanner->depth == 1) {
		if (scanner->device_lists < inventory->platform_count)
			scanner->platform = inventory->platforms[scanner->device_lists];
		else
			add_platform(scanner);
		scanner->device_lists++;
		scanner->device = NULL;
		scanner->is_offline = false;
		scanner->has_empty_list = scanner->at[strspn(scanner->at, BLANKS)] == '}';
	} else if (brace == '}' && scanner->depth == 0 && platform &&
		   (platform->device_count || scanner->has_empty_list)) {
		*claimant_claim(platform, property_find("DEVICES")) =
			(struct claim){ .state = CLAIM_ANSWERED, .number = platform->device_count };
	}
}

static struct claimant *find_by_id(struct claimant **claimants, size_t count, const char *id)
{
	while (count && !text_equal(claimants[count - 1]->id, id))
		count--;
	return count ? claimants[count - 1] : NULL;
}

/* "loader", "P" or "P:D"; NULL for any other, such as "cpu". */
static struct claimant *claimant_of_id(struct scanner *scanner, const char *id)
{
	struct inventory *inventory = scanner->inventory;
	char *end;
	unsigned number = strtoul(id, &end, 10);
	struct claimant *claimant;
	char platform_id[16];

	if (end == id)
		return text_equal(id, "loader") ? inventory_loader(inventory) : NULL;
	snprintf(platform_id, sizeof(platform_id), "%u", number);
	claimant = find_by_id(inventory->platforms, inventory->platform_count, platform_id) ?:
			   dump_add_platform(inventory, number);
	if (claimant && *end == ':')
		claimant = find_by_id(claimant->devices, claimant->device_count, id) ?:
				   dump_add_device(inventory, claimant, strtoul(end + 1, NULL, 10));
	scanner->overflowed |= !claimant;
	return claimant;
}

/* A row of hwassay's own names its device, and holds no other object. */
static bool is_at_row(const struct scanner *scanner)
{
	static const char key[] = "\"device\"";
	const char *found =
		memmem(scanner->at, 1 + strcspn(scanner->at + 1, "{"), key, strlen(key));

	return found && found[strlen(key) + strspn(found + strlen(key), BLANKS)] == ':';
}

static bool scan_row(struct scanner *scanner)
{
	struct claimant *claimant = NULL;
	const char *id;
	json_t *cells;

	if (!is_at_row(scanner))
		return false;
	cells = scan_value(scanner);
	id = json_string_value(json_object_get(cells, "device"));
	if (id && record_is_row(cells))
		claimant = claimant_of_id(scanner, id);
	if (claimant) {
		record_read_row(claimant, cells);
		scanner->inventory->dump_format = DUMP_FORMAT_RESULT;
	}
	json_decref(cells);
	return true;
}

static void scan_member(struct scanner *scanner)
{
	const struct property *property;
	char key[KEY_LIMIT_BYTES];

	if (!scan_key(scanner, key)) {
		scanner->at++;
		return;
	}
	property = text_starts_with(key, "CL_") ? property_find(key) : NULL;
	if (text_equal(key, "devices") || text_equal(key, "icd_loader"))
		scanner->is_in_devices = text_equal(key, "devices");
	if (text_equal(key, "offline") || text_equal(key, "icd_loader"))
		scanner->is_offline = text_equal(key, "offline");
	if (text_equal(key, "online") && *scanner->at == '[')
		scanner->has_empty_list = scanner->at[1 + strspn(scanner->at + 1, BLANKS)] == ']';
	if (property && !scanner->is_offline)
		scan_property(scanner, property);
}

static const char *find_last_line(const char *text, const char *end)
{
	while (end > text && strchr(BLANKS, end[-1]))
		end--;
	while (end > text && end[-1] != '\n')
		end--;
	return end;
}

bool dump_read_json(const char *text, size_t size_bytes, struct inventory *inventory)
{
	struct scanner scanner = { .at = text,
				   .end = text + size_bytes,
				   .last_line = find_last_line(text, text + size_bytes),
				   .inventory = inventory };

	while (!scanner.overflowed && *(scanner.at += strcspn(scanner.at, "\"{}"))) {
		if (*scanner.at == '"')
			scan_member(&scanner);
		else if (*scanner.at == '}' || !scan_row(&scanner))
			follow_brace(&scanner, *scanner.at++);
	}
	return !scanner.overflowed;
}
