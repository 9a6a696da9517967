#include "claims/property.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tsv.h"

#define DEVICE_PREFIX "CL_DEVICE_"

extern const char embedded_opencl_properties_tsv[];
extern const char embedded_opencl_constants_tsv[];

static const struct layout {
	const char *name;
	enum property_shape shape;
	size_t element_bytes;
} layouts[] = {
	[PROPERTY_TEXT] = { "text", PROPERTY_SHAPE_TEXT, 1 },
	[PROPERTY_UUID] = { "uuid", PROPERTY_SHAPE_TEXT, 16 },
	[PROPERTY_LUID] = { "luid", PROPERTY_SHAPE_TEXT, 8 },
	[PROPERTY_TOPOLOGY] = { "topology", PROPERTY_SHAPE_TEXT, 24 },
	[PROPERTY_PCI] = { "pci", PROPERTY_SHAPE_TEXT, 16 },
	[PROPERTY_FAMILIES] = { "families", PROPERTY_SHAPE_TEXT, 88 },
	[PROPERTY_BOOL] = { "bool", PROPERTY_SHAPE_NUMBER, 4 },
	[PROPERTY_U32] = { "u32", PROPERTY_SHAPE_NUMBER, 4 },
	[PROPERTY_U64] = { "u64", PROPERTY_SHAPE_NUMBER, 8 },
	[PROPERTY_SIZE] = { "size", PROPERTY_SHAPE_NUMBER, sizeof(size_t) },
	[PROPERTY_HEX] = { "hex", PROPERTY_SHAPE_NUMBER, 4 },
	[PROPERTY_VERSION] = { "version", PROPERTY_SHAPE_NUMBER, 4 },
	[PROPERTY_ENUM] = { "enum", PROPERTY_SHAPE_NUMBER, 4 },
	[PROPERTY_FLAGS] = { "flags", PROPERTY_SHAPE_FLAGS, 8 },
	[PROPERTY_ROWS] = { "rows", PROPERTY_SHAPE_FLAGS, 8 },
	[PROPERTY_WORDS] = { "words", PROPERTY_SHAPE_LIST, 1 },
	[PROPERTY_VERSIONS] = { "versions", PROPERTY_SHAPE_LIST, 68 },
	[PROPERTY_ENUMS] = { "enums", PROPERTY_SHAPE_LIST, 4 },
	[PROPERTY_WIDE_ENUMS] = { "wide_enums", PROPERTY_SHAPE_LIST, 8 },
	[PROPERTY_SIZES] = { "sizes", PROPERTY_SHAPE_LIST, sizeof(size_t) },
	[PROPERTY_U32S] = { "u32s", PROPERTY_SHAPE_LIST, 4 },
	[PROPERTY_HANDLES] = { "handles", PROPERTY_SHAPE_LIST, sizeof(void *) },
	[PROPERTY_TEXTS] = { "texts", PROPERTY_SHAPE_LIST, sizeof(void *) },
};

static struct {
	struct tsv property_table;
	struct tsv constant_table;
	struct property *properties;
	struct property_constant *constants;
	struct map by_name;
} known;

static void read_constants(void)
{
	const struct tsv *table = &known.constant_table;

	tsv_open(&known.constant_table, embedded_opencl_constants_tsv);
	known.constants = memory_alloc(table->row_count, sizeof(*known.constants));
	for (size_t row = 0; row < table->row_count; row++)
		known.constants[row] = (struct property_constant){
			.value = strtoull(tsv_text(table, row, "value"), NULL, 16),
			.name = tsv_text(table, row, "name"),
			.label = tsv_text(table, row, "label"),
			.alias = tsv_text(table, row, "alias"),
		};
}

/* The rows of a set are adjacent. */
static void attach_constants(struct property *property)
{
	for (size_t row = 0; *property->set && row < known.constant_table.row_count; row++) {
		if (!text_equal(tsv_text(&known.constant_table, row, "set"), property->set))
			continue;
		if (!property->constant_count++)
			property->constants = &known.constants[row];
	}
}

static void set_type(struct property *property, const char *name)
{
	while (!text_equal(layouts[property->type].name, name)) {
		property->type++;
		assert(property->type < ARRAY_LENGTH(layouts));
	}
	property->shape = layouts[property->type].shape;
	property->element_bytes = layouts[property->type].element_bytes;
}

static enum property_owner owner_of(const char *name)
{
	if (text_starts_with(name, "CL_ICDL_"))
		return PROPERTY_OWNER_LOADER;
	return text_starts_with(name, "CL_PLATFORM_") || text_equal(name, "DEVICES") ?
		       PROPERTY_OWNER_PLATFORM :
		       PROPERTY_OWNER_DEVICE;
}

static void read_property(const struct tsv *table, size_t row, struct property *property)
{
	const char *traits = tsv_text(table, row, "traits");
	const char *label = tsv_text(table, row, "label");
	const char *name = tsv_text(table, row, "name");

	*property = (struct property){
		.index = row,
		.name = name,
		.code = strtoul(tsv_text(table, row, "code"), NULL, 16),
		.owner = owner_of(name),
		.set = tsv_text(table, row, "set"),
		.unit = tsv_text(table, row, "unit"),
		.asked = tsv_text(table, row, "asked"),
		.shown = tsv_text(table, row, "shown"),
		.label = *label == '+' ? "" : label + strspn(label, ">"),
		.indent = strspn(label, ">"),
		.joiner = *label == '+' ? label + 1 : NULL,
		.aliases = tsv_text(table, row, "aliases"),
		.heading = tsv_text(table, row, "heading"),
		.is_first = strstr(traits, "first"),
		.is_loose = strstr(traits, "loose"),
		.varies = strstr(traits, "varies"),
		.needs_luid = strstr(traits, "luid"),
		.is_apart = strstr(traits, "apart"),
	};
	set_type(property, tsv_text(table, row, "type"));
	attach_constants(property);
	map_put(&known.by_name, text_hash(name), property);
	if (text_starts_with(name, DEVICE_PREFIX))
		map_put(&known.by_name, text_hash(name + strlen(DEVICE_PREFIX)), property);
}

static void read_tables(void)
{
	const struct tsv *table = &known.property_table;

	if (known.properties)
		return;
	read_constants();
	tsv_open(&known.property_table, embedded_opencl_properties_tsv);
	known.properties = memory_alloc(table->row_count, sizeof(*known.properties));
	for (size_t row = 0; row < table->row_count; row++)
		read_property(table, row, &known.properties[row]);
}

size_t property_count(void)
{
	read_tables();
	return known.property_table.row_count;
}

const struct property *property_at(size_t index)
{
	read_tables();
	return &known.properties[index];
}

const struct property *property_find(const char *name)
{
	const struct property *property;

	read_tables();
	property = map_get(&known.by_name, text_hash(name));
	return property && text_ends_with(property->name, name) ? property : NULL;
}

const struct property_constant *property_constant_named(const struct property *property,
							const char *word)
{
	for (size_t i = 0; *word && i < property->constant_count; i++) {
		const struct property_constant *constant = &property->constants[i];

		if (strcasecmp(word, constant->name) == 0 ||
		    strcasecmp(word, constant->label) == 0 ||
		    strcasecmp(word, constant->alias) == 0)
			return constant;
	}
	return NULL;
}

const struct property_constant *property_constant_of(const struct property *property,
						     uint64_t value)
{
	for (size_t i = 0; i < property->constant_count; i++)
		if (property->constants[i].value == value)
			return &property->constants[i];
	return NULL;
}

uint64_t property_flag_mask(const struct property *property)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < property->constant_count; i++)
		mask |= property->constants[i].value;
	return mask;
}

uint64_t property_unprinted_flags(const struct property *property)
{
	const struct property_constant *flag =
		property_constant_named(property, "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT");

	return flag && !strstr(property->name, "SINGLE") ? flag->value : 0;
}
