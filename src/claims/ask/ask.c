#include "claims/ask/ask.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/record.h"
#include "config.h"

#if HAVE_OPENCL
#include "claims/ask/visit.h"
#endif

void ask_try_version_spaces(struct claimant *claimant)
{
	static const struct {
		const char *query;
		const char *rule;
	} versions[] = {
		{ "CL_PLATFORM_VERSION", "version-format" },
		{ "CL_DEVICE_VERSION", "version-format" },
		{ "CL_DEVICE_OPENCL_C_VERSION", "c-version-format" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(versions); i++) {
		const char *text = claimant_text(claimant, versions[i].query);
		uint64_t version;
		const char *rest = claim_scan_version(text + strcspn(text, "0123456789"), &version);
		char *quoted;

		if (property_find(versions[i].query)->owner != claimant->kind || !rest || *rest)
			continue;
		quoted = text_format("\"%.100s\"", text);
		claimant_add_trial(claimant, &(struct claim_trial){
						     versions[i].rule, versions[i].query, TRUTH_NO,
						     quoted, "a space after the minor version" });
		free(quoted);
	}
}

static void receive_platform(struct inventory *inventory, const struct opencl_platform *listed)
{
	struct claimant *platform = inventory_add_platform(inventory, listed->index);
	struct claim *count = claimant_claim(platform, property_find("DEVICES"));

	/* The names outlive a driver that dies before it is asked for the rest. */
	claim_set_text(claimant_claim(platform, property_find("CL_PLATFORM_NAME")),
		       property_find("CL_PLATFORM_NAME"), listed->name);
	record_read_lines(platform, listed->details);
	if (listed->device_count || listed->details) {
		count->state = CLAIM_ANSWERED;
		count->number = listed->device_count;
	}
	ask_try_version_spaces(platform);
	for (size_t i = 0; i < listed->device_count; i++) {
		struct claimant *device = inventory_add_device(inventory, platform, i);

		device->listed = &listed->devices[i];
		claim_set_text(claimant_claim(device, property_find("NAME")), property_find("NAME"),
			       device->listed->facts.identity.name);
		record_read_lines(device, device->listed->details);
		ask_try_version_spaces(device);
	}
}

static int ask_once(const struct ask_options *options, struct inventory *inventory,
		    struct error *err)
{
	struct opencl_visitor visitor = { .patience_seconds = options->patience_seconds };
	int rc;

#if HAVE_OPENCL
	struct ask_visit visit = { .options = options };

	visitor.context = &visit;
	visitor.loader = ask_visit_loader;
	visitor.platform = ask_visit_platform;
	visitor.device = ask_visit_device;
#endif
	*inventory = (struct inventory){ 0 };
	/* Read once, for all the children. */
	property_count();
	rc = opencl_list_devices(&visitor, &inventory->list, err);
	for (size_t i = 0; rc >= 0 && i < inventory->list.platform_count; i++)
		receive_platform(inventory, &inventory->list.platforms[i]);
	if (inventory->list.loader_details)
		record_read_lines(inventory_loader(inventory), inventory->list.loader_details);
	return rc;
}

static bool has_crashed(const struct inventory *inventory, const char *library)
{
	const struct opencl_drivers *drivers = &inventory->list.drivers;

	for (size_t i = 0; i < drivers->problem_count; i++)
		if (text_equal(drivers->problems[i].id, "driver-crashed") &&
		    text_equal(drivers->problems[i].subject, library))
			return true;
	return false;
}

/* Both list the same drivers. */
static void carry_over(const struct inventory *probed, struct inventory *plain)
{
	struct inventory_cursor cursor = { 0 };
	const struct claimant *from;

	for (size_t i = 0; i < probed->list.drivers.problem_count; i++) {
		const struct opencl_problem *problem = &probed->list.drivers.problems[i];

		if (text_equal(problem->id, "driver-crashed") &&
		    !has_crashed(plain, problem->subject))
			opencl_drivers_add_problem(&plain->list.drivers, problem->id,
						   problem->subject, text_copy(problem->message),
						   text_copy(problem->remedy));
	}
	INVENTORY_FOREACH (from, probed) {
		struct claimant *to = inventory_next(plain, &cursor);

		for (size_t i = 0; to && text_equal(to->id, from->id) && i < from->trial_count; i++)
			claimant_add_trial(to, &from->trials[i]);
	}
}

static bool was_cut_short(const struct inventory *inventory)
{
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory)
		if (claimant->listed && !claimant->listed->details &&
		    has_crashed(inventory, claimant->listed->platform->driver->library))
			return true;
	return false;
}

/* A crash in a probe or a kernel build would cost the plain answers of the driver's later devices,
 * so those are then asked for again. */
int ask_drivers(const struct ask_options *options, struct inventory *inventory, struct error *err)
{
	struct ask_options gentle = { .every_query = options->every_query,
				      .patience_seconds = options->patience_seconds };
	struct inventory probed;
	int rc = ask_once(options, inventory, err);

	if (rc < 0 || !(options->tries_convention || options->builds_kernel) ||
	    !was_cut_short(inventory))
		return rc;
	probed = *inventory;
	rc = ask_once(&gentle, inventory, err);
	carry_over(&probed, inventory);
	inventory_release(&probed);
	return rc;
}

size_t ask_report_problems(const struct inventory *inventory, enum finding_level broken_level,
			   struct document *document)
{
	const struct opencl_drivers *drivers = &inventory->list.drivers;
	size_t broken = 0;

	for (size_t i = 0; i < drivers->problem_count; i++) {
		const struct opencl_problem *problem = &drivers->problems[i];
		struct finding finding = { .id = problem->id,
					   .level = FINDING_WARNING,
					   .message = problem->message,
					   .remedy = problem->remedy };

		if (text_equal(problem->id, "driver-crashed") ||
		    text_equal(problem->id, "driver-hung")) {
			finding.level = broken_level;
			broken++;
		} else if (text_equal(problem->id, "no-driver") ||
			   text_equal(problem->id, "opencl-not-built")) {
			finding.level = FINDING_NOTE;
		}
		document_add_finding(document, &finding);
	}
	return broken;
}
