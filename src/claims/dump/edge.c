/* The signs that a list of extensions went on beyond the dump's right edge. */
#include "claims/dump/edge.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/loss.h"
#include "claims/dump/paste.h"
#include "claims/rules/condition.h"

/* Every driver since OpenCL 1.1 must list these. Most list them in this order. */
static const char *const basic_extensions[] = {
	"cl_khr_byte_addressable_store",	"cl_khr_global_int32_base_atomics",
	"cl_khr_global_int32_extended_atomics", "cl_khr_local_int32_base_atomics",
	"cl_khr_local_int32_extended_atomics",
};

static const struct property *list_of(const struct claimant *claimant)
{
	return property_find(claimant->kind == PROPERTY_OWNER_PLATFORM ? "CL_PLATFORM_EXTENSIONS" :
									 "EXTENSIONS");
}

/* A line that was cut just after a blank is a column narrower than the others. */
void edge_note_line(struct dump_edge *edge, struct claimant *claimant,
		    const struct property *property, size_t columns)
{
	edge->line_count++;
	if (columns > edge->columns + 1)
		edge->owner_count = 0;
	if (columns > edge->columns)
		edge->columns = columns;
	if (columns + 1 >= edge->columns && claimant_claim(claimant, property)->item_count &&
	    property == list_of(claimant))
		*ARRAY_APPEND(edge->owners, edge->owner_count) = claimant;
}

static bool versioned_list_goes_on(const struct claimant *claimant, const struct claim *list)
{
	char *name = text_format("%s_WITH_VERSION", list_of(claimant)->name);
	const struct claim *versioned = claimant_named(claimant, name);

	free(name);
	if (versioned->item_count <= list->item_count)
		return false;
	for (size_t i = 0; i < list->item_count; i++)
		if (!text_equal(list->items[i].name, versioned->items[i].name))
			return false;
	return true;
}

/* clinfo asks an extension's queries only if it saw the extension. With -A it asks them all, and
 * some are then refused. The AMD SDK's clinfo has rules of its own. */
static bool answers_for_unlisted_extension(const struct claimant *claimant, const char *format)
{
	bool answers = false;

	for (size_t i = 0; i < property_count() && !text_equal(format, DUMP_FORMAT_SDK); i++) {
		const struct property *query = property_at(i);
		enum claim_state state = claimant->claims[i].state;
		const char *shown = *query->shown ? query->shown : query->asked;

		if (state == CLAIM_ABSENT || !extension_name_starts(shown) ||
		    condition_holds(shown, claimant, query) != TRUTH_NO)
			continue;
		if (state == CLAIM_REFUSED && !query->is_loose)
			return false;
		answers |= state == CLAIM_ANSWERED;
	}
	return answers;
}

/* A driver may forget one, but hardly two, nor just the one that would have come next. */
static bool lacks_basic_extensions(const struct claimant *claimant, const struct claim *list)
{
	const char *last = list->item_count ? list->items[list->item_count - 1].name : "";
	bool lacks_next = false;
	size_t lacking = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(basic_extensions); i++) {
		if (claim_lists(list, basic_extensions[i]) != TRUTH_NO)
			continue;
		lacking++;
		lacks_next |= i && text_equal(last, basic_extensions[i - 1]);
	}
	return (lacking > 1 || lacks_next) && claimant->kind == PROPERTY_OWNER_DEVICE &&
	       claimant_version(claimant) >= CLAIM_VERSION(1, 1);
}

/* In an excerpt of a few lines, the list would be the widest line however short it is. */
void edge_open_lists(struct dump_edge *edge, struct inventory *inventory)
{
	bool is_excerpt = edge->line_count < PASTE_SHORTEST_DUMP_LINES;

	for (size_t i = 0; i < edge->owner_count; i++) {
		const struct claimant *owner = edge->owners[i];
		struct claim *list = claimant_claim(owner, list_of(owner));

		if (versioned_list_goes_on(owner, list) ||
		    answers_for_unlisted_extension(owner, inventory->dump_format) ||
		    (!is_excerpt && lacks_basic_extensions(owner, list)))
			loss_record(inventory, INVENTORY_LOSS_WIDTH, list, list_of(owner));
	}
	free(edge->owners);
	*edge = (struct dump_edge){ 0 };
}
