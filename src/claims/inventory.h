/* What every OpenCL platform and device claims: a snapshot, asked of the drivers or read from a
 * dump. */
#pragma once

#include "claims/claim.h"
#include "platform/opencl/devices.h"

/* Something that was done to a driver, rather than read from it, to judge a rule. */
struct claim_trial {
	const char *rule;
	const char *query; /* may be NULL */
	enum truth held;   /* unknown if it could not be tried */
	const char *found;
	const char *required; /* may be NULL */
};

/* A platform, a device or the loader. */
struct claimant {
	enum property_owner kind;
	char id[24];	      /* "0", "0:1" or "loader" */
	struct claim *claims; /* by the property's index */
	struct claim_trial *trials;
	size_t trial_count;

	struct claimant *platform; /* a platform's is itself */
	struct claimant **devices;
	size_t device_count;
	const struct opencl_device *listed; /* of a device that is present */
};

/* Why a dump shows only part of a value. */
enum inventory_loss {
	INVENTORY_LOSS_NONE,
	INVENTORY_LOSS_END,
	INVENTORY_LOSS_ELIDED,
	INVENTORY_LOSS_WIDTH,
	INVENTORY_LOSS_WRAPPED,
	INVENTORY_LOSS_FILTERED,
	INVENTORY_LOSS_COUNT,
};

struct inventory {
	struct claimant **platforms;
	size_t platform_count;
	size_t device_count;
	struct claimant *loader;	  /* may be NULL */
	const char *dump_format;	  /* NULL if the drivers were asked */
	char *lost[INVENTORY_LOSS_COUNT]; /* the queries that each cause affects, or NULL */
	struct opencl_list list;
};

struct claimant *inventory_add_platform(struct inventory *inventory, unsigned number);
struct claimant *inventory_add_device(struct inventory *inventory, struct claimant *platform,
				      unsigned number);
struct claimant *inventory_loader(struct inventory *inventory);
void inventory_drop_last_platform(struct inventory *inventory);
void inventory_release(struct inventory *inventory);

/* Yields each platform and then its devices, and at last NULL. `*cursor` starts zeroed. */
struct inventory_cursor {
	size_t platform;
	size_t step;
};
struct claimant *inventory_next(const struct inventory *inventory, struct inventory_cursor *cursor);

#define INVENTORY_FOREACH(claimant, inventory)        \
	for (struct inventory_cursor cursor_ = { 0 }; \
	     ((claimant) = inventory_next(inventory, &cursor_));)

/* Whether -d takes it in. `cpu` means the OpenCL devices that are CPUs, and no -d means all. A
 * platform goes with its devices. */
bool inventory_is_chosen(const struct device_choice *choice, const struct claimant *claimant);

/* Fails, with the reason and what there is instead, if `choice` names a device that isn't there. */
int inventory_check_choice(const struct inventory *inventory, const struct device_choice *choice,
			   struct error *err);

/* A device answers for its platform too. `name` is as property_find() takes it, and must exist. */
struct claim *claimant_claim(const struct claimant *claimant, const struct property *property);
const struct claim *claimant_named(const struct claimant *claimant, const char *name);

/* Whether it has an answer or a refusal of its own that means anything: without a valid LUID, the
 * LUID and node mask are stray bytes. */
bool claimant_has_claim(const struct claimant *claimant, const struct property *property);

/* 0 and "" where there is no answer. */
uint64_t claimant_number(const struct claimant *claimant, const char *name);
const char *claimant_text(const struct claimant *claimant, const char *name);
const char *claimant_name(const struct claimant *claimant);

/* Its own OpenCL version, or 0. */
uint64_t claimant_version(const struct claimant *claimant);
enum opencl_kind claimant_device_kind(const struct claimant *device);
enum truth claimant_has_extension(const struct claimant *claimant, const char *pattern);
bool claimant_architecture(const struct claimant *device, struct gpu_architecture *architecture);

/* Copies it. A later trial of the same rule and query replaces an earlier one. */
void claimant_add_trial(struct claimant *claimant, const struct claim_trial *trial);
