#include "claims/overview.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/spelling.h"

static const struct column overview_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT, .help = "P is a platform" },
	{ .name = "item", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "description", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

/* A line of the overview is its parts that have an answer, joined by commas. */
static const struct part {
	const char *item;
	const char *query;
	const char *before;
	const char *after;
} parts[] = {
	{ "platform", "CL_PLATFORM_NAME", "", "" },
	{ "platform", "CL_PLATFORM_VERSION", "", "" },
	{ "name", "NAME", "", "" },
	{ "name", "BOARD_NAME_AMD", "", "" },
	{ "name", "TYPE", "", "" },
	{ "name", "PCI_BUS_INFO_KHR", "", "" },
	{ "name", "TOPOLOGY_AMD", "", "" },
	{ "version", "VERSION", "", "" },
	{ "version", "PROFILE", "", "" },
	{ "version", "CL_DRIVER_VERSION", "driver ", "" },
	{ "compute", "MAX_COMPUTE_UNITS", "", " units" },
	{ "compute", "MAX_CLOCK_FREQUENCY", "", "" },
	{ "compute", "MAX_WORK_GROUP_SIZE", "work-groups of up to ", "" },
	{ "memory", "GLOBAL_MEM_SIZE", "", " global" },
	{ "memory", "MAX_MEM_ALLOC_SIZE", "", " a buffer" },
	{ "memory", "GLOBAL_MEM_CACHE_SIZE", "", " cache" },
	{ "memory", "LOCAL_MEM_SIZE", "", " local" },
	{ "free memory", "GLOBAL_FREE_MEMORY_AMD", "", "" },
};

static char *describe_type(const struct claim *claim, const struct property *property)
{
	char *text = text_copy("");

	for (size_t i = 0; i < property->constant_count; i++)
		if (claim->number & property->constants[i].value)
			text_append(&text, "%s%s", *text ? " " : "", property->constants[i].label);
	return text;
}

static void append_part(char **line, const struct claimant *claimant, const struct part *part)
{
	const struct property *property = property_find(part->query);
	const struct claim *claim = claimant_claim(claimant, property);
	char *value;

	if (property->owner != claimant->kind || claim->state != CLAIM_ANSWERED)
		return;
	if (property->shape == PROPERTY_SHAPE_FLAGS)
		value = describe_type(claim, property);
	else
		value = spelling_meaning(claim, property) ?: spelling_brief(claim, property);
	if (property->shape != PROPERTY_SHAPE_TEXT || *claim->text)
		text_append(line, "%s%s%s%s", *line ? ", " : "", part->before, text_trim(value),
			    part->after);
	free(value);
}

/* Takes over the line, which may be NULL. */
static void add_line(struct table *table, const struct claimant *claimant, const char *item,
		     char *line)
{
	struct row *row;

	if (!line)
		return;
	row = table_add_row(table);
	row_set_text(row, "device", claimant->id);
	row_set_text(row, "item", item);
	row_set_text(row, "description", line);
	row_set_source(row, SOURCE_REPORTED);
	free(line);
}

static char *describe_precisions(const struct claimant *device)
{
	const struct claim *extensions = claimant_named(device, "EXTENSIONS");

	if (extensions->state != CLAIM_ANSWERED || extensions->is_partial)
		return NULL;
	return text_format("%sfp32%s; %zu extensions",
			   claim_lists(extensions, "cl_khr_fp16") == TRUTH_YES ? "fp16, " : "",
			   claim_lists(extensions, "cl_khr_fp64") == TRUTH_YES ? ", fp64" : "",
			   extensions->item_count);
}

static void describe_claimant(struct table *table, const struct claimant *claimant)
{
	struct gpu_architecture architecture;
	char *line = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		append_part(&line, claimant, &parts[i]);
		if (i + 1 < ARRAY_LENGTH(parts) && text_equal(parts[i].item, parts[i + 1].item))
			continue;
		add_line(table, claimant, parts[i].item, line);
		line = NULL;
	}
	if (claimant->kind == PROPERTY_OWNER_PLATFORM) {
		if (claimant_named(claimant, "DEVICES")->state &&
		    !claimant_number(claimant, "DEVICES"))
			add_line(table, claimant, "devices", text_copy("none"));
		return;
	}
	add_line(table, claimant, "precisions", describe_precisions(claimant));
	if (claimant_architecture(claimant, &architecture))
		add_line(table, claimant, "architecture",
			 text_format("%s %s; a unit is one %s of %u lanes", architecture.vendor,
				     architecture.title, architecture.unit,
				     architecture.simds * architecture.lanes));
}

void overview_describe(const struct inventory *inventory, const struct device_choice *choice,
		       struct document *document)
{
	struct table *table = document_add_table(document, "opencl", "OpenCL", overview_columns,
						 ARRAY_LENGTH(overview_columns));
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory)
		if (inventory_is_chosen(choice, claimant))
			describe_claimant(table, claimant);
}
