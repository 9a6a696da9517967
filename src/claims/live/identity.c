/* Trials that a device stays the same: in another process, and in its parts. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/live/attempt.h"
#include "claims/spelling.h"

#define MOST_SUB_DEVICES 8

/* What the specification lets differ, and what follows from a smaller size. */
static const char *const own_queries[] = {
	"GLOBAL_MEM_CACHE_SIZE",
	"BUILT_IN_KERNELS",
	"BUILT_IN_KERNELS_WITH_VERSION",
	"PARENT_DEVICE",
	"PARTITION_TYPE",
	"REFERENCE_COUNT",
	"MAX_COMPUTE_UNITS",
	"PARTITION_MAX_SUB_DEVICES",
	"PARTITION_PROPERTIES",
	"PARTITION_AFFINITY_DOMAIN",
	"UUID_KHR",
};

/* Whether `device` now gives the answer that `claimant` has. */
static bool answers_alike(cl_device_id device, const struct claimant *claimant,
			  const struct property *property)
{
	const struct claim *earlier = claimant_claim(claimant, property);
	struct claim claim = { 0 };
	char *texts[2] = { NULL, NULL };
	bool is_alike;

	query_ask(device, property, &claim);
	if (claim.state == CLAIM_ANSWERED) {
		char *raw = spelling_raw(&claim, property);

		texts[0] = text_to_utf8(raw);
		texts[1] = spelling_raw(earlier, property);
		free(raw);
	}
	is_alike = texts[0] && text_equal(texts[0], texts[1]);
	free(texts[0]);
	free(texts[1]);
	claim_release(&claim);
	return is_alike;
}

void attempt_uuid(const struct live_attempt *attempt)
{
	bool is_alike = answers_alike(attempt->session->device, attempt->device,
				      property_find(attempt->query));

	ATTEMPT_CONCLUDE(attempt, truth_of(is_alike), "the same in every process",
			 "%s in a second process", is_alike ? "the same" : "another");
}

static bool is_inherited(const struct property *property)
{
	for (size_t i = 0; i < ARRAY_LENGTH(own_queries); i++)
		if (property == property_find(own_queries[i]))
			return false;
	return property->owner == PROPERTY_OWNER_DEVICE && !property->is_loose &&
	       !property->is_apart && !property->varies && !property->needs_luid;
}

/* Against the parent's answers in this process, since some drivers size memory by what is free. */
static char *list_differences(const struct live_attempt *attempt, cl_device_id part)
{
	struct inventory scratch = { 0 };
	struct claimant *parent =
		inventory_add_device(&scratch, inventory_add_platform(&scratch, 0), 0);
	char *differences = NULL;

	for (size_t i = 0; i < property_count(); i++) {
		const struct property *property = property_at(i);

		if (!is_inherited(property) || attempt->device->claims[i].state != CLAIM_ANSWERED)
			continue;
		query_ask(attempt->session->device, property, &parent->claims[i]);
		if (parent->claims[i].state == CLAIM_ANSWERED &&
		    !answers_alike(part, parent, property))
			text_append(&differences, "%s %s", differences ? "," : "it differs in",
				    property->name);
	}
	inventory_release(&scratch);
	return differences;
}

void attempt_sub_device(const struct live_attempt *attempt)
{
	cl_uint units = claimant_number(attempt->device, "MAX_COMPUTE_UNITS");
	const cl_device_partition_property halves[] = { CL_DEVICE_PARTITION_EQUALLY, units / 2, 0 };
	cl_device_id parts[MOST_SUB_DEVICES] = { NULL };
	cl_uint count = 0;
	struct error err;
	char *differences;
	cl_int status;

	opencl_doing("clCreateSubDevices");
	status = cl.clCreateSubDevices(attempt->session->device, halves, 0, NULL, &count);
	if (status == CL_SUCCESS && count <= ARRAY_LENGTH(parts))
		status =
			cl.clCreateSubDevices(attempt->session->device, halves, count, parts, NULL);
	if (opencl_check(status, "clCreateSubDevices", &err) < 0 || !parts[0]) {
		ATTEMPT_CONCLUDE(attempt, TRUTH_UNKNOWN, NULL, "%s",
				 status == CL_SUCCESS ? "no sub-device came of it" : err.message);
		return;
	}
	differences = list_differences(attempt, parts[0]);
	ATTEMPT_CONCLUDE(attempt, truth_of(!differences), "the parent's answers", "%s",
			 differences ?: "half of the device answers as the whole does");
	free(differences);
}
