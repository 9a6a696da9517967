#include "claims/ask/visit.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/ask/query.h"
#include "claims/record.h"
#include "claims/rules/condition.h"

#define LOADER_TEXT_BYTES 256

/* The rules that every answer is held to, as it arrives. */
static const char *const answer_rules[] = { "query-size", "string-terminated", "boolean-value" };

void ask_visit_loader(void *context)
{
	cl_int (*get)(cl_uint, size_t, void *, size_t *) = NULL;

	(void)context;
	opencl_doing("clGetICDLoaderInfoOCLICD");
	if (cl.clGetExtensionFunctionAddress)
		get = cl.clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD");
	for (size_t i = 0; get && i < property_count(); i++) {
		const struct property *property = property_at(i);
		char text[LOADER_TEXT_BYTES] = "";

		if (property->owner == PROPERTY_OWNER_LOADER &&
		    get(property->code, sizeof(text) - 1, text, NULL) == CL_SUCCESS)
			record_send_claim(&(struct claim){ .state = CLAIM_ANSWERED, .text = text },
					  property);
	}
}

/* Returns the rule that the answer broke, or NULL. */
static const char *ask_one(const struct ask_visit *visit, void *handle, struct claimant *claimant,
			   const struct property *property)
{
	enum truth is_defined = condition_holds(property->asked, claimant, property);
	bool is_shown = *property->shown && !text_equal(property->shown, "never") &&
			condition_holds(property->shown, claimant, property) == TRUTH_YES;
	struct claim *claim = claimant_claim(claimant, property);
	struct query_breach breach;

	if (is_defined == TRUTH_NO && !is_shown && !visit->options->every_query)
		return NULL;
	breach = query_ask(handle, property, claim);
	if (claim->state == CLAIM_ANSWERED ||
	    (claim->state == CLAIM_REFUSED &&
	     (is_defined == TRUTH_YES || visit->options->every_query)))
		record_send_claim(claim, property);
	if (!breach.rule || property->is_loose || is_defined != TRUTH_YES)
		return NULL;
	query_send_trial(breach.rule, property->name, TRUTH_NO,
			 *breach.required ? breach.required : NULL, "%s", breach.found);
	return breach.rule;
}

static void ask_all(const struct ask_visit *visit, void *handle, struct claimant *claimant)
{
	bool is_broken[ARRAY_LENGTH(answer_rules)] = { false };

	for (int is_first = true; is_first >= false; is_first--) {
		for (size_t i = 0; i < property_count(); i++) {
			const struct property *property = property_at(i);
			const char *broken;

			if (property->owner != claimant->kind || property->is_apart ||
			    property->is_first != is_first)
				continue;
			broken = ask_one(visit, handle, claimant, property);
			for (size_t rule = 0; rule < ARRAY_LENGTH(answer_rules); rule++)
				is_broken[rule] |= text_equal(broken, answer_rules[rule]);
		}
	}
	for (size_t rule = 0; rule < ARRAY_LENGTH(answer_rules); rule++)
		if (!is_broken[rule])
			query_send_trial(answer_rules[rule], NULL, TRUTH_YES, NULL,
					 "in every answer");
}

void ask_visit_platform(void *platform, void *context)
{
	struct ask_visit *visit = context;
	struct claimant *claimant = inventory_add_platform(&visit->seen, 0);

	ask_all(visit, platform, claimant);
	if (visit->options->tries_convention)
		convention_try_platform(platform, claimant);
}

cl_kernel ask_visit_build_kernel(const struct opencl_session *session)
{
	static const char source[] =
		"kernel void fill(global uint *out) { out[get_global_id(0)] = get_local_id(0); }\n";
	const struct property *property =
		property_find("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE");
	cl_kernel kernel = NULL;
	size_t multiple = 0;
	struct error err;
	cl_int status;

	opencl_doing("clBuildProgram");
	if (opencl_build_kernel(session, source, NULL, "fill", &kernel, &err) < 0) {
		query_send_trial("compiler-works", "CL_DEVICE_COMPILER_AVAILABLE", TRUTH_NO,
				 "a kernel of one line builds", "%s", err.message);
		return NULL;
	}
	query_send_trial("compiler-works", "CL_DEVICE_COMPILER_AVAILABLE", TRUTH_YES, NULL,
			 "built a kernel");
	opencl_doing("clGetKernelWorkGroupInfo");
	status = cl.clGetKernelWorkGroupInfo(kernel, session->device, property->code,
					     sizeof(multiple), &multiple, NULL);
	if (status == CL_SUCCESS)
		record_send_claim(&(struct claim){ .state = CLAIM_ANSWERED, .number = multiple },
				  property);
	return kernel;
}

static void ask_kernel(cl_platform_id platform, cl_device_id device)
{
	struct opencl_session session = { .platform = platform, .device = device };
	struct error err;

	if (opencl_session_start(&session, &err) < 0) {
		query_send_trial("compiler-works", "CL_DEVICE_COMPILER_AVAILABLE", TRUTH_UNKNOWN,
				 NULL, "%s", err.message);
	} else {
		cl_kernel kernel = ask_visit_build_kernel(&session);

		if (kernel)
			cl.clReleaseKernel(kernel);
		cl.clReleaseCommandQueue(session.queue);
	}
	if (session.context)
		cl.clReleaseContext(session.context);
}

void ask_visit_device(void *platform, void *device, void *context)
{
	struct ask_visit *visit = context;
	struct claimant *parent = visit->seen.platforms[visit->seen.platform_count - 1];
	struct claimant *claimant = inventory_add_device(&visit->seen, parent, 0);

	ask_all(visit, device, claimant);
	if (visit->options->tries_convention)
		convention_try_device(platform, device, claimant);
	if (visit->options->builds_kernel &&
	    condition_holds("1.1+ and COMPILER_AVAILABLE", claimant, NULL) == TRUTH_YES)
		ask_kernel(platform, device);
}
