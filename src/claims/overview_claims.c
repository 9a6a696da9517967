/* Every claim, laid out for people. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/overview.h"
#include "claims/spelling.h"

#define NAME_CELLS 48

/* Only the first line of a claim has its name. */
static void write_line(FILE *out, const char **name, const char *value, const char *version)
{
	char *printable = text_to_printable(value);

	fprintf(out, "%-*s  %s%s%s\n", NAME_CELLS, *name, printable, *version ? " " : "", version);
	free(printable);
	*name = "";
}

static void write_items(FILE *out, const char *name, const struct claim *claim,
			const struct property *property)
{
	for (size_t i = 0; i < claim->item_count; i++) {
		char *version = property->type == PROPERTY_VERSIONS ?
					spelling_version(property, claim->items[i].number) :
					NULL;

		write_line(out, &name, claim->items[i].name, version ?: "");
		free(version);
	}
}

static void write_flags(FILE *out, const char *name, uint64_t flags,
			const struct property *property)
{
	for (; flags; flags &= flags - 1) {
		char *flag = spelling_flags(property, flags & -flags);

		write_line(out, &name, flag, "");
		free(flag);
	}
}

static void write_claim(FILE *out, const struct claim *claim, const struct property *property)
{
	const char *name = property->name;
	bool is_short_list = property->type == PROPERTY_SIZES || property->type == PROPERTY_U32S;

	if (claim->item_count && !is_short_list) {
		write_items(out, name, claim, property);
	} else if (property->shape == PROPERTY_SHAPE_FLAGS && claim->number) {
		write_flags(out, name, claim->number, property);
	} else {
		char *value = claim->text && *claim->text ? text_copy(claim->text) :
							    spelling_brief(claim, property);

		write_line(out, &name, value, "");
		free(value);
	}
	if (claim->is_partial)
		write_line(out, &(const char *){ "" }, "(the rest is unknown)", "");
}

static void list_claimant(const struct claimant *claimant, struct document *document)
{
	char *id = text_format("claims-%s", claimant->id);
	char *title =
		claimant->kind == PROPERTY_OWNER_LOADER ?
			text_copy("The ICD loader") :
			text_format("%s %s: %s",
				    claimant->kind == PROPERTY_OWNER_DEVICE ? "Device" : "Platform",
				    claimant->id, claimant_name(claimant));
	char *text = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&text, &size_bytes));

	for (size_t i = 0; i < property_count(); i++)
		if (claimant_has_claim(claimant, property_at(i)))
			write_claim(out, &claimant->claims[i], property_at(i));
	document_add_listing(document, id, title, memory_require(fclose(out) == 0 ? text : NULL));
	free(text);
	free(title);
	free(id);
}

void overview_list_claims(const struct inventory *inventory, const struct device_choice *choice,
			  struct document *document)
{
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory)
		if (inventory_is_chosen(choice, claimant))
			list_claimant(claimant, document);
	if (inventory->loader)
		list_claimant(inventory->loader, document);
}
