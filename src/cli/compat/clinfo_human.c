/* The lines of clinfo's human format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/spelling.h"
#include "cli/compat/clinfo.h"

#define NOTHING "(n/a)"
#define VERSIONED_NAME_CELLS 65

/* What clinfo puts in brackets to say where a capability comes from. */
static const struct origin {
	const char *name_part;
	const char *extensions[4]; /* none if it is core */
} origins[] = {
	{ "_HALF", { "cl_khr_fp16" } },
	{ "_DOUBLE", { "cl_khr_fp64", "cl_amd_fp64", "cl_APPLE_fp64_basic_ops" } },
	{ "SVM_CAPABILITIES_ARM", { "cl_arm_shared_virtual_memory" } },
	{ "SINGLE_FP_CONFIG", { NULL } },
	{ "CL_DEVICE_SVM_CAPABILITIES", { NULL } },
};

/* NULL if it has none. */
static char *describe_origin(const struct claimant *claimant, const struct property *property)
{
	for (size_t i = 0; i < ARRAY_LENGTH(origins); i++) {
		const char *const *extension = origins[i].extensions;

		if (!strstr(property->name, origins[i].name_part))
			continue;
		if (!*extension)
			return text_copy("(core)");
		while (*extension && claimant_has_extension(claimant, *extension) != TRUTH_YES)
			extension++;
		return *extension ? text_format("(%s)", *extension) : text_copy(NOTHING);
	}
	return NULL;
}

static void print_indented(unsigned steps, const char *label, const char *value)
{
	char *indented = text_format("%*s%s", 2 + 2 * steps, "", label);

	clinfo_print_line("", indented, value);
	free(indented);
}

static void append_size(char **text, double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (; bytes > 1024 && unit + 1 < ARRAY_LENGTH(units); unit++)
		bytes /= 1024;
	if (unit)
		text_append(text, " (%.4g%s)", bytes, units[unit]);
}

static const char *label_of(const struct property *property, uint64_t value, const char *otherwise)
{
	const struct property_constant *constant = property_constant_of(property, value);

	return constant ? constant->label : otherwise;
}

static char *describe_list(const struct claim *claim, const struct property *property)
{
	const char *separator = text_equal(property->unit, "x")	  ? "x" :
				text_equal(property->unit, "KiB") ? " " :
								    ", ";
	char *text = NULL;

	for (size_t i = 0; i < claim->item_count; i++) {
		const struct claim_item *item = &claim->items[i];

		text_append(&text, "%s%s", i ? separator : "",
			    label_of(property, item->number, item->name));
		if (text_equal(property->unit, "KiB"))
			append_size(&text, 1024 * (double)item->number);
	}
	return text;
}

static char *describe_flags(uint64_t flags, const struct property *property)
{
	char *text = NULL;

	for (uint64_t flag = 1; flag; flag <<= 1) {
		if (!(flags & flag))
			continue;
		text_append(&text, "%s%s", text ? ", " : "", label_of(property, flag, ""));
		if (!property_constant_of(property, flag))
			text_append(&text, "%#" PRIx64, flag);
	}
	return text;
}

static char *describe_number(const struct claim *claim, const struct property *property)
{
	char *text;

	if (text_equal(property->set, "endian"))
		return text_copy(claim->number ? "Little-Endian" : "Big-Endian");
	if (property->type == PROPERTY_BOOL)
		return text_copy(claim->number ? "Yes" : "No");
	if (text_equal(property->unit, "ids"))
		return spelling_meaning(claim, property);
	if (property_constant_of(property, claim->number))
		return text_copy(label_of(property, claim->number, ""));
	text = spelling_raw(claim, property);
	if (property->type == PROPERTY_VERSION) {
		char *version = spelling_meaning(claim, property);

		text_append(&text, " (%s)", version);
		free(version);
	}
	return text;
}

static char *describe_value(const struct claim *claim, const struct property *property)
{
	char *text;

	if (claim->text)
		text = *claim->text ? text_copy(claim->text) : NULL;
	else if (property->shape == PROPERTY_SHAPE_LIST)
		text = describe_list(claim, property);
	else if (property->shape == PROPERTY_SHAPE_FLAGS)
		text = describe_flags(claim->number, property);
	else
		text = describe_number(claim, property);
	return text ?: text_copy(property->owner == PROPERTY_OWNER_PLATFORM ? "" : NOTHING);
}

static void append_unit(char **text, const struct claim *claim, const struct property *property)
{
	const char *unit = property->unit;

	if (property->shape != PROPERTY_SHAPE_NUMBER || !*unit || text_equal(unit, "ids"))
		return;
	if (text_equal(unit, "memory"))
		append_size(text, (double)claim->number);
	else
		text_append(text, "%s%s",
			    text_equal(unit, "MHz") || text_equal(unit, "ns") ? "" : " ", unit);
	if (text_equal(unit, "bits"))
		text_append(text, " (%" PRIu64 " bytes)", claim->number / 8);
}

static char *describe_widths(const struct claimant *claimant, const struct property *preferred)
{
	const struct claim *native = &claimant->claims[preferred->index + 1];
	char *origin = describe_origin(claimant, preferred);
	char *text = text_format("%8" PRIu64, claimant->claims[preferred->index].number);

	if (native->state == CLAIM_ANSWERED)
		text_append(&text, " / %-8" PRIu64, native->number);
	if (origin)
		text_append(&text, " %s", origin);
	free(origin);
	return text;
}

/* With the values that share its line. */
static char *describe_line(const struct claimant *claimant, const struct property *property)
{
	const struct claim *claim = &claimant->claims[property->index];
	char *text;

	if (strstr(property->name, "VECTOR_WIDTH"))
		return describe_widths(claimant, property);
	text = describe_value(claim, property);
	for (size_t i = property->index + 1; i < property_count() && property_at(i)->joiner &&
					     claimant->claims[i].state == CLAIM_ANSWERED;
	     i++) {
		char *next = describe_value(&claimant->claims[i], property_at(i));

		text_append(&text, "%s%s", property_at(i)->joiner, next);
		free(next);
	}
	append_unit(&text, claim, property);
	return text;
}

static void print_versions(const struct claim *claim, const struct property *property)
{
	for (size_t i = 0; i < claim->item_count; i++) {
		uint64_t number = claim->items[i].number;
		char *value = text_format("%-*s%#8" PRIx64 " (%u.%u.%u)", VERSIONED_NAME_CELLS,
					  claim->items[i].name, number, CLAIM_MAJOR(number),
					  CLAIM_MINOR(number), CLAIM_PATCH(number));

		print_indented(property->indent, i ? "" : property->label, value);
		free(value);
	}
}

static void print_rows(const struct claimant *claimant, const struct property *property)
{
	uint64_t flags = claimant->claims[property->index].number;
	char *origin = describe_origin(claimant, property);

	print_indented(property->indent, property->label, origin ?: "");
	for (size_t i = 0; i < property->constant_count; i++) {
		const struct property_constant *flag = &property->constants[i];

		if (!(flag->value & property_unprinted_flags(property)))
			print_indented(1, flag->label, flags & flag->value ? "Yes" : "No");
	}
	free(origin);
}

static void print_heading(const char *heading)
{
	char *label = text_copy(heading);
	char *value = label;

	strsep(&value, "=");
	print_indented(0, label, value);
	free(label);
}

/* NVIDIA's slot is device << 3 | function on some machines and the device alone on others, so the
 * standard query is taken where there is one. */
static void print_nvidia_topology(const struct claimant *device)
{
	uint64_t slot = claimant_number(device, "PCI_SLOT_ID_NV");
	char *text = text_format("PCI-E, %04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIu64,
				 claimant_number(device, "PCI_DOMAIN_ID_NV"),
				 claimant_number(device, "PCI_BUS_ID_NV"), slot >> 3, slot & 7);

	print_indented(0, "Device Topology (NV)",
		       claimant_named(device, "PCI_BUS_INFO_KHR")->text ?: text);
	free(text);
}

static void print_property(const struct claimant *claimant, const struct property *property)
{
	const struct claim *claim = &claimant->claims[property->index];
	char *value = clinfo_failure(claimant, property);

	if (*property->heading)
		print_heading(property->heading);
	if (!value && property->type == PROPERTY_ROWS)
		print_rows(claimant, property);
	else if (!value && property->type == PROPERTY_VERSIONS && claim->item_count)
		print_versions(claim, property);
	else
		print_indented(property->indent, property->label,
			       value ?: (value = describe_line(claimant, property)));
	free(value);
}

void clinfo_print_human(const struct clinfo_request *request, const struct claimant *claimant)
{
	for (size_t i = 0; i < property_count(); i++) {
		const struct property *property = property_at(i);
		bool is_shown = clinfo_shows(request, claimant, property);

		if (is_shown && *property->label)
			print_property(claimant, property);
		else if (is_shown && claimant->claims[i].state == CLAIM_ANSWERED &&
			 text_equal(property->name, "CL_DEVICE_PCI_BUS_ID_NV"))
			print_nvidia_topology(claimant);
		else if (!is_shown && claimant->kind == PROPERTY_OWNER_DEVICE &&
			 text_equal(property->set, "fp") &&
			 claimant_named(claimant, "EXTENSIONS")->state == CLAIM_ANSWERED &&
			 !strstr(property->name, "SINGLE"))
			print_indented(0, property->label, NOTHING);
	}
}
