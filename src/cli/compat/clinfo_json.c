/* clinfo's JSON, without its repeated keys. */
#include <stdio.h>

#include "claims/spelling.h"
#include "cli/compat/clinfo.h"
#include "result/names.h"

/* What clinfo calls the list of a mask's names, by the set of constants. Others are "capabilities".
 */
static const struct {
	const char *set;
	const char *key;
} flag_keys[] = {
	{ "type", "type" },
	{ "execution", "type" },
	{ "fp", "config" },
	{ "affinity", "domain" },
	{ "queue", "queue_prop" },
	{ "intel_features", "features_intel" },
	{ "terminate", "terminate" },
	{ "terminate_arm", "terminate" },
	{ "scheduling", "scheduling controls" },
};

static json_t *take_text(char *text)
{
	json_t *string = names_to_json(text);

	free(text);
	return string;
}

static json_t *number_to_json(uint64_t number)
{
	return number > INT64_MAX ? json_real((double)number) : json_integer((json_int_t)number);
}

static json_t *flags_to_json(uint64_t flags, const struct property *property)
{
	const char *key = "capabilities";
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_LENGTH(flag_keys); i++)
		if (text_equal(flag_keys[i].set, property->set))
			key = flag_keys[i].key;
	for (size_t i = 0; i < property->constant_count; i++)
		if (flags & ~property_unprinted_flags(property) & property->constants[i].value)
			json_array_append_new(names, json_string(property->constants[i].name));
	return json_pack("{soso}", "raw", number_to_json(flags), key, names);
}

static json_t *version_to_json(uint64_t number, const struct property *property)
{
	return json_pack("{soso}", "raw", number_to_json(number), "version",
			 take_text(spelling_version(property, number)));
}

/* Of entries that share a name, the last keeps it, as it does for a parser of clinfo's own JSON.
 * The others have their version added. */
static json_t *versions_to_json(const struct claim *claim, const struct property *property)
{
	json_t *object = json_object();

	for (size_t i = 0; i < claim->item_count; i++) {
		char *key = text_to_utf8(claim->items[i].name);
		json_t *version = version_to_json(claim->items[i].number, property);
		size_t later = i + 1;

		while (later < claim->item_count &&
		       !text_equal(claim->items[later].name, claim->items[i].name))
			later++;
		if (later < claim->item_count)
			text_append(&key, " %s",
				    json_string_value(json_object_get(version, "version")));
		json_object_set_new(object, key, version);
		free(key);
	}
	return object;
}

static json_t *list_to_json(const struct claim *claim, const struct property *property)
{
	bool is_numbers = property->type == PROPERTY_SIZES || property->type == PROPERTY_U32S;
	json_t *array = json_array();

	for (size_t i = 0; i < claim->item_count; i++)
		json_array_append_new(array, is_numbers ? number_to_json(claim->items[i].number) :
							  names_to_json(claim->items[i].name));
	return array;
}

static json_t *claim_to_json(const struct claim *claim, const struct property *property)
{
	json_t *version;

	if (claim->text || property->type == PROPERTY_ENUM)
		return take_text(spelling_raw(claim, property));
	if (property->shape == PROPERTY_SHAPE_FLAGS)
		return flags_to_json(claim->number, property);
	switch (property->type) {
	case PROPERTY_BOOL:
		return json_boolean(claim->number);
	case PROPERTY_VERSIONS:
		return versions_to_json(claim, property);
	case PROPERTY_VERSION:
		version = version_to_json(claim->number, property);
		/* Scripts know clinfo's misspelt key. */
		if (property->owner == PROPERTY_OWNER_DEVICE)
			json_object_set_new(version, " raw ", number_to_json(claim->number));
		return version;
	default:
		return property->shape == PROPERTY_SHAPE_LIST ? list_to_json(claim, property) :
								number_to_json(claim->number);
	}
}

static json_t *claimant_to_json(const struct clinfo_request *request,
				const struct claimant *claimant)
{
	json_t *object = json_object();

	for (size_t i = 0; i < property_count(); i++) {
		const struct property *property = property_at(i);
		char *failure;

		if (!clinfo_shows(request, claimant, property))
			continue;
		failure = clinfo_failure(claimant, property);
		json_object_set_new(object, property->name,
				    failure ? take_text(failure) :
					      claim_to_json(&claimant->claims[i], property));
	}
	return object;
}

void clinfo_print_json(const struct clinfo_request *request, const struct inventory *inventory)
{
	json_t *platforms = json_array();
	json_t *devices = json_array();
	json_t *root = json_pack("{soso}", "platforms", platforms, "devices", devices);
	const struct claimant *claimant;
	json_t *online = NULL;

	INVENTORY_FOREACH (claimant, inventory) {
		if (!clinfo_selects(request, claimant))
			continue;
		if (claimant->kind == PROPERTY_OWNER_PLATFORM) {
			online = json_array();
			json_array_append_new(devices, json_pack("{so}", "online", online));
		}
		json_array_append_new(claimant->kind == PROPERTY_OWNER_PLATFORM ? platforms :
										  online,
				      claimant_to_json(request, claimant));
	}
	if (inventory->loader && !request->lists_only)
		json_object_set_new(root, "icd_loader",
				    claimant_to_json(request, inventory->loader));
	json_dumpf(root, stdout, 0);
	putchar('\n');
	json_decref(root);
}
