/* Tells a filtered dump by the lines that every version of clinfo prints. */
#include "claims/dump/gaps.h"

#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/dump/loss.h"

#define SDK_DIMENSIONS 3

/* Their labels have no word in common, so a filter that keeps them all keeps nearly everything. */
static const char *const landmarks[] = {
	"NAME",
	"CL_DRIVER_VERSION",
	"TYPE",
	"MAX_COMPUTE_UNITS",
	"MAX_WORK_ITEM_DIMENSIONS",
	"ADDRESS_BITS",
	"GLOBAL_MEM_SIZE",
	"IMAGE_SUPPORT",
	"PROFILING_TIMER_RESOLUTION",
	"EXTENSIONS",
};

void gaps_explain(struct dump_gaps *gaps, struct claimant *claimant)
{
	map_put(&gaps->explained, (uintptr_t)claimant, claimant);
}

void gaps_release(struct dump_gaps *gaps)
{
	map_clear(&gaps->explained, NULL);
}

bool gaps_lack_devices(const struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->platform_count; i++) {
		const struct claimant *platform = inventory->platforms[i];
		const struct claim *count = claimant_named(platform, "DEVICES");

		if (count->state == CLAIM_ANSWERED ? count->number > platform->device_count :
						     inventory->platform_count > 1)
			return true;
	}
	return false;
}

bool gaps_suggest_platforms(const struct inventory *inventory)
{
	if (inventory->platform_count != 1)
		return inventory->platform_count;
	return inventory->device_count > 1 && !*claimant_name(inventory->platforms[0]) &&
	       !claimant_number(inventory->platforms[0], "DEVICES");
}

/* The dump may stop anywhere, so only a landmark that is missing above another claim counts. */
static bool has_gap(const struct dump_gaps *gaps, const struct claimant *device)
{
	size_t end = property_count();

	if (map_get(&gaps->explained, (uintptr_t)device))
		return false;
	while (end && device->claims[end - 1].state == CLAIM_ABSENT)
		end--;
	for (size_t i = 0; i < ARRAY_LENGTH(landmarks); i++) {
		const struct property *landmark = property_find(landmarks[i]);

		if (landmark->index < end && device->claims[landmark->index].state == CLAIM_ABSENT)
			return true;
	}
	return false;
}

static bool has_line_for_each_entry(const struct claim *claim, const struct property *property,
				    bool is_human)
{
	if (is_human)
		return property->type == PROPERTY_VERSIONS;
	return property->type == PROPERTY_SIZES && claim->item_count < SDK_DIMENSIONS;
}

static void open_lists_of(struct claimant *claimant, struct inventory *inventory, bool is_human)
{
	for (size_t i = 0; i < property_count(); i++) {
		const struct property *property = property_at(i);
		struct claim *claim = &claimant->claims[i];

		if (claim->item_count && has_line_for_each_entry(claim, property, is_human))
			loss_record(inventory, INVENTORY_LOSS_FILTERED, claim, property);
	}
}

void gaps_open_lists(const struct dump_gaps *gaps, struct inventory *inventory,
		     bool has_later_entry)
{
	bool is_human = text_equal(inventory->dump_format, DUMP_FORMAT_HUMAN);
	bool is_bare = is_human && !has_later_entry;
	bool is_filtered = is_bare;
	struct claimant *claimant;

	if (!is_human && !text_equal(inventory->dump_format, DUMP_FORMAT_SDK))
		return;
	INVENTORY_FOREACH (claimant, inventory) {
		if (claimant->kind != PROPERTY_OWNER_DEVICE ||
		    (!is_bare && !has_gap(gaps, claimant)))
			continue;
		open_lists_of(claimant, inventory, is_human);
		is_filtered = true;
	}
	if (is_filtered)
		for (size_t i = 0; i < inventory->platform_count; i++)
			open_lists_of(inventory->platforms[i], inventory, is_human);
}
