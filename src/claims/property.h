/* Every OpenCL query that hwassay knows: data/opencl/opencl_properties.tsv and its constants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum property_owner { PROPERTY_OWNER_PLATFORM, PROPERTY_OWNER_DEVICE, PROPERTY_OWNER_LOADER };

/* How a driver lays the answer out. */
enum property_type {
	PROPERTY_TEXT,
	PROPERTY_UUID,
	PROPERTY_LUID,
	PROPERTY_TOPOLOGY, /* cl_device_topology_amd */
	PROPERTY_PCI,	   /* cl_device_pci_bus_info_khr */
	PROPERTY_FAMILIES, /* cl_queue_family_properties_intel[] */
	PROPERTY_BOOL,
	PROPERTY_U32,
	PROPERTY_U64,
	PROPERTY_SIZE,
	PROPERTY_HEX,
	PROPERTY_VERSION,
	PROPERTY_ENUM,
	PROPERTY_FLAGS,
	PROPERTY_ROWS,
	PROPERTY_WORDS,	   /* a string that lists names */
	PROPERTY_VERSIONS, /* cl_name_version[] */
	PROPERTY_ENUMS,
	PROPERTY_WIDE_ENUMS,
	PROPERTY_SIZES,
	PROPERTY_U32S,
	PROPERTY_HANDLES,
	PROPERTY_TEXTS, /* const char *[] */
};

/* Which members of a struct claim hold the answer. */
enum property_shape {
	PROPERTY_SHAPE_TEXT,
	PROPERTY_SHAPE_NUMBER,
	PROPERTY_SHAPE_FLAGS,
	PROPERTY_SHAPE_LIST
};

struct property_constant {
	uint64_t value;
	const char *name;
	const char *label;
	const char *alias;
};

/* The table's header explains the texts. None is NULL. */
struct property {
	size_t index;
	const char *name;
	uint32_t code;
	enum property_owner owner;
	enum property_type type;
	enum property_shape shape;
	size_t element_bytes; /* of the whole answer, unless it is a string or an array */
	const char *set;
	const char *unit;
	const char *asked;
	const char *shown;
	const char *label;  /* without its marks */
	unsigned indent;    /* of the label, in steps */
	const char *joiner; /* NULL, unless the value continues the line of the property before */
	const char *aliases;
	const char *heading;
	bool is_first;
	bool is_loose;
	bool varies;
	bool needs_luid;
	bool is_apart;
	const struct property_constant *constants;
	size_t constant_count;
};

size_t property_count(void);
const struct property *property_at(size_t index);

/* By its name, from which "CL_DEVICE_" may be left out. NULL if there is none. */
const struct property *property_find(const char *name);

/* By its name, label or alias, in any letter case. Both return NULL if there is none. */
const struct property_constant *property_constant_named(const struct property *property,
							const char *word);
const struct property_constant *property_constant_of(const struct property *property,
						     uint64_t value);

/* The flags that clinfo leaves out of its names: one that is defined for floats alone. */
uint64_t property_unprinted_flags(const struct property *property);

/* Every flag that has a name. */
uint64_t property_flag_mask(const struct property *property);
