#include "claims/inventory.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* cl_device_type's. */
enum { TYPE_BIT_CPU = 1 << 1, TYPE_BIT_GPU = 1 << 2, TYPE_BIT_ACCELERATOR = 1 << 3 };

static struct claimant *claimant_new(enum property_owner kind)
{
	struct claimant *claimant = memory_alloc(1, sizeof(*claimant));

	claimant->kind = kind;
	claimant->claims = memory_alloc(property_count(), sizeof(*claimant->claims));
	claimant->platform = claimant;
	return claimant;
}

static void release_trial(struct claim_trial *trial)
{
	free((char *)trial->rule);
	free((char *)trial->query);
	free((char *)trial->found);
	free((char *)trial->required);
}

static void claimant_free(struct claimant *claimant)
{
	if (!claimant)
		return;
	for (size_t i = 0; i < claimant->device_count; i++)
		claimant_free(claimant->devices[i]);
	for (size_t i = 0; i < property_count(); i++)
		claim_release(&claimant->claims[i]);
	for (size_t i = 0; i < claimant->trial_count; i++)
		release_trial(&claimant->trials[i]);
	free(claimant->devices);
	free(claimant->claims);
	free(claimant->trials);
	free(claimant);
}

struct claimant *inventory_add_platform(struct inventory *inventory, unsigned number)
{
	struct claimant *platform = claimant_new(PROPERTY_OWNER_PLATFORM);

	snprintf(platform->id, sizeof(platform->id), "%u", number);
	*ARRAY_APPEND(inventory->platforms, inventory->platform_count) = platform;
	return platform;
}

struct claimant *inventory_add_device(struct inventory *inventory, struct claimant *platform,
				      unsigned number)
{
	struct claimant *device = claimant_new(PROPERTY_OWNER_DEVICE);

	snprintf(device->id, sizeof(device->id), "%.10s:%u", platform->id, number);
	device->platform = platform;
	*ARRAY_APPEND(platform->devices, platform->device_count) = device;
	inventory->device_count++;
	return device;
}

struct claimant *inventory_loader(struct inventory *inventory)
{
	if (!inventory->loader) {
		inventory->loader = claimant_new(PROPERTY_OWNER_LOADER);
		snprintf(inventory->loader->id, sizeof(inventory->loader->id), "loader");
	}
	return inventory->loader;
}

void inventory_drop_last_platform(struct inventory *inventory)
{
	claimant_free(inventory->platforms[--inventory->platform_count]);
}

void inventory_release(struct inventory *inventory)
{
	while (inventory->platform_count)
		inventory_drop_last_platform(inventory);
	free(inventory->platforms);
	claimant_free(inventory->loader);
	for (size_t i = 0; i < INVENTORY_LOSS_COUNT; i++)
		free(inventory->lost[i]);
	opencl_list_release(&inventory->list);
	*inventory = (struct inventory){ 0 };
}

struct claimant *inventory_next(const struct inventory *inventory, struct inventory_cursor *cursor)
{
	for (; cursor->platform < inventory->platform_count; cursor->platform++, cursor->step = 0) {
		struct claimant *platform = inventory->platforms[cursor->platform];
		size_t step = cursor->step++;

		if (step <= platform->device_count)
			return step ? platform->devices[step - 1] : platform;
	}
	return NULL;
}

bool inventory_is_chosen(const struct device_choice *choice, const struct claimant *claimant)
{
	enum opencl_kind kind = claimant_device_kind(claimant);
	char id[sizeof(claimant->id)];

	if (!choice->given || choice->kind == DEVICE_ALL)
		return true;
	for (size_t i = 0; i < claimant->device_count; i++)
		if (inventory_is_chosen(choice, claimant->devices[i]))
			return true;
	if (choice->kind == DEVICE_CPU)
		return kind == OPENCL_CPU;
	if (choice->kind == DEVICE_GPU)
		return kind == OPENCL_GPU || kind == OPENCL_ACCELERATOR;
	snprintf(id, sizeof(id), "%u:%u", choice->platform, choice->device);
	return text_equal(id, claimant->id);
}

int inventory_check_choice(const struct inventory *inventory, const struct device_choice *choice,
			   struct error *err)
{
	const struct claimant *claimant;
	const char *separator = "; -d can be ";

	if (!choice->given || choice->kind == DEVICE_ALL)
		return 0;
	INVENTORY_FOREACH (claimant, inventory)
		if (inventory_is_chosen(choice, claimant))
			return 0;
	if (!inventory->dump_format) {
		const struct opencl_device **chosen = NULL;
		int rc = opencl_choose(&inventory->list, choice, &chosen, err);

		free(chosen);
		return rc < 0 ? rc : 0;
	}
	error_format(err, "the dump has no such device");
	INVENTORY_FOREACH (claimant, inventory) {
		if (claimant->kind != PROPERTY_OWNER_DEVICE)
			continue;
		error_format(err, "%s%s%s (%.60s)", err->message, separator, claimant->id,
			     claimant_name(claimant));
		separator = ", ";
	}
	return -EINVAL;
}

struct claim *claimant_claim(const struct claimant *claimant, const struct property *property)
{
	if (property->owner == PROPERTY_OWNER_PLATFORM)
		claimant = claimant->platform;
	return &claimant->claims[property->index];
}

const struct claim *claimant_named(const struct claimant *claimant, const char *name)
{
	const struct property *property = property_find(name);

	assert(property);
	return claimant_claim(claimant, property);
}

bool claimant_has_claim(const struct claimant *claimant, const struct property *property)
{
	return claimant->claims[property->index].state != CLAIM_ABSENT &&
	       (!property->needs_luid || claimant_number(claimant, "LUID_VALID_KHR"));
}

uint64_t claimant_number(const struct claimant *claimant, const char *name)
{
	return claimant_named(claimant, name)->number;
}

const char *claimant_text(const struct claimant *claimant, const char *name)
{
	return claimant_named(claimant, name)->text ?: "";
}

const char *claimant_name(const struct claimant *claimant)
{
	return claimant_text(claimant,
			     claimant->kind == PROPERTY_OWNER_DEVICE ? "NAME" : "CL_PLATFORM_NAME");
}

uint64_t claimant_version(const struct claimant *claimant)
{
	const struct property *property = property_find(
		claimant->kind == PROPERTY_OWNER_DEVICE ? "VERSION" : "CL_PLATFORM_VERSION");
	uint64_t version;

	return claim_comparable(claimant_claim(claimant, property), property, &version) ? version :
											  0;
}

enum opencl_kind claimant_device_kind(const struct claimant *device)
{
	uint64_t type = claimant_number(device, "TYPE");

	if (type & TYPE_BIT_GPU)
		return OPENCL_GPU;
	if (type & TYPE_BIT_CPU)
		return OPENCL_CPU;
	return type & TYPE_BIT_ACCELERATOR ? OPENCL_ACCELERATOR : OPENCL_OTHER;
}

enum truth claimant_has_extension(const struct claimant *claimant, const char *pattern)
{
	const char *list =
		claimant->kind == PROPERTY_OWNER_DEVICE ? "EXTENSIONS" : "CL_PLATFORM_EXTENSIONS";

	return claim_lists(claimant_named(claimant, list), pattern);
}

bool claimant_architecture(const struct claimant *device, struct gpu_architecture *architecture)
{
	struct gpu_identity identity = {
		.amd_lanes_per_unit = claimant_number(device, "SIMD_PER_COMPUTE_UNIT_AMD") *
				      claimant_number(device, "SIMD_WIDTH_AMD"),
		.nvidia_major = claimant_number(device, "COMPUTE_CAPABILITY_MAJOR_NV"),
		.nvidia_minor = claimant_number(device, "COMPUTE_CAPABILITY_MINOR_NV"),
		.intel_ip_version = claimant_number(device, "IP_VERSION_INTEL"),
	};

	snprintf(identity.name, sizeof(identity.name), "%s", claimant_name(device));
	snprintf(identity.amd_board, sizeof(identity.amd_board), "%s",
		 claimant_text(device, "BOARD_NAME_AMD"));
	if (claimant_device_kind(device) == OPENCL_CPU)
		return false;
	/* The AMD SDK's clinfo doesn't print the compute capability of NVIDIA's driver. */
	if (!identity.nvidia_major &&
	    claimant_has_extension(device, "cl_nv_device_attribute_query") == TRUTH_YES)
		return gpu_architecture_of_card(identity.name, architecture);
	return gpu_architecture_recognise(&identity, architecture);
}

void claimant_add_trial(struct claimant *claimant, const struct claim_trial *trial)
{
	struct claim_trial *slot = NULL;

	for (size_t i = 0; !slot && i < claimant->trial_count; i++)
		if (text_equal(claimant->trials[i].rule, trial->rule) &&
		    text_equal(claimant->trials[i].query, trial->query))
			slot = &claimant->trials[i];
	if (slot)
		release_trial(slot);
	else
		slot = ARRAY_APPEND(claimant->trials, claimant->trial_count);
	*slot = (struct claim_trial){ text_copy(trial->rule), text_copy(trial->query), trial->held,
				      text_copy(trial->found), text_copy(trial->required) };
}
