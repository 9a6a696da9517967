#include "claims/live/live.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/record.h"
#include "claims/rules/condition.h"
#include "config.h"

#if HAVE_OPENCL

#include "claims/live/attempt.h"

/* A line of its own before each attempt, which tells the parent how far the child came. */
#define STARTED "started\n"

static const struct plan {
	const char *rule;
	const char *query;
	const char *when;
	bool builds;
	void (*run)(const struct live_attempt *attempt);
} plans[] = {
	{ "uuid-stable", "CL_DEVICE_UUID_KHR", "UUID_KHR given", false, attempt_uuid },
	{ "sub-device-inherits", "CL_DEVICE_PARTITION_PROPERTIES",
	  "1.2+ and PARTITION_PROPERTIES has CL_DEVICE_PARTITION_EQUALLY and MAX_COMPUTE_UNITS "
	  "at-least 2",
	  false, attempt_sub_device },
	{ "compiler-works", "CL_DEVICE_COMPILER_AVAILABLE", "COMPILER_AVAILABLE", false,
	  attempt_compiler },
	{ "linker-works", "CL_DEVICE_LINKER_AVAILABLE", "1.2+ and LINKER_AVAILABLE", true,
	  attempt_linker },
	{ "linker-unclaimed", "CL_DEVICE_LINKER_AVAILABLE", "1.2+ and not LINKER_AVAILABLE", true,
	  attempt_linker },
	{ "printf-buffer-holds", "CL_DEVICE_PRINTF_BUFFER_SIZE",
	  "1.2+ and PRINTF_BUFFER_SIZE at-least 1024", true, attempt_printf },
	{ "largest-work-group-launches", "CL_DEVICE_MAX_WORK_GROUP_SIZE", "MAX_WORK_GROUP_SIZE",
	  true, attempt_work_group },
	{ "local-memory-fills", "CL_DEVICE_LOCAL_MEM_SIZE", "LOCAL_MEM_SIZE at-least 1024", true,
	  attempt_local_memory },
	{ "constant-buffer-fills", "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE",
	  "MAX_CONSTANT_BUFFER_SIZE at-least 1024", true, attempt_constant_buffer },
	{ "largest-allocation-works", "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
	  "MAX_MEM_ALLOC_SIZE at-least 1MiB", true, attempt_allocation },
	{ "rounds-to-nearest", "CL_DEVICE_SINGLE_FP_CONFIG", "SINGLE_FP_CONFIG", true,
	  attempt_arithmetic },
	{ "rounds-to-nearest", "CL_DEVICE_DOUBLE_FP_CONFIG", "cl_khr_fp64 and DOUBLE_FP_CONFIG",
	  true, attempt_arithmetic },
	{ "rounds-to-nearest", "CL_DEVICE_HALF_FP_CONFIG", "cl_khr_fp16 and HALF_FP_CONFIG", true,
	  attempt_arithmetic },
	{ "half-unclaimed", "CL_DEVICE_EXTENSIONS", "not cl_khr_fp16", true,
	  attempt_unclaimed_half },
	{ "language-version-compiles", "CL_DEVICE_OPENCL_C_ALL_VERSIONS", "3.0+", true,
	  attempt_language_versions },
	{ "language-version-compiles", "CL_DEVICE_OPENCL_C_VERSION", "1.1-2.2", true,
	  attempt_language_versions },
	{ "extension-macros-defined", "CL_DEVICE_EXTENSIONS", "EXTENSIONS given", true,
	  attempt_macros },
	{ "feature-macros-agree", "CL_DEVICE_OPENCL_C_FEATURES", "3.0+ and OPENCL_C_FEATURES given",
	  true, attempt_macros },
};

/* The plans from `first` up to `end`, in one child. */
struct round {
	const struct claimant *device;
	size_t first;
	size_t end;
};

static int work(struct opencl_session *session, void *context, struct error *err)
{
	const struct round *round = context;

	(void)err;
	for (size_t i = round->first; i < round->end; i++) {
		const struct plan *plan = &plans[i];

		opencl_report(STARTED, strlen(STARTED));
		if (condition_holds(plan->when, round->device, NULL) != TRUTH_YES)
			continue;
		opencl_step(i, ARRAY_LENGTH(plans), "trying %s on %s", plan->rule,
			    round->device->id);
		plan->run(
			&(struct live_attempt){ session, round->device, plan->rule, plan->query });
	}
	return 0;
}

static size_t count_started(const char *output)
{
	size_t count = 0;

	for (; (output = strstr(output, STARTED)); output++)
		count++;
	return count;
}

static int run_plans(struct claimant *device, size_t first, size_t end, double patience_seconds,
		     struct error *err)
{
	for (struct round round = { device, first, end }; round.first < end;) {
		struct opencl_job job = { work, &round, .patience_seconds = patience_seconds };
		int rc = opencl_run(device->listed, &job, err);
		size_t started = count_started(job.output);
		const struct plan *last;

		record_read_lines(device, job.output);
		free(job.output);
		if (!started)
			return rc;
		round.first += started;
		last = &plans[round.first - 1];
		/* What was never claimed may crash without breaking a promise. */
		if (rc < 0)
			claimant_add_trial(
				device,
				&(struct claim_trial){ last->rule, last->query,
						       text_ends_with(last->rule, "-unclaimed") ?
							       TRUTH_UNKNOWN :
							       TRUTH_NO,
						       err->message, NULL });
	}
	return 0;
}

static bool can_build(const struct claimant *device)
{
	for (size_t i = 0; i < device->trial_count; i++)
		if (text_equal(device->trials[i].rule, "compiler-works"))
			return device->trials[i].held == TRUTH_YES;
	return false;
}

int live_try(struct claimant *device, double patience_seconds, struct error *err)
{
	size_t first_building = 0;
	int rc;

	while (!plans[first_building].builds)
		first_building++;
	rc = run_plans(device, 0, first_building, patience_seconds, err);
	if (rc >= 0 && can_build(device))
		return run_plans(device, first_building, ARRAY_LENGTH(plans), patience_seconds,
				 err);
	for (size_t i = first_building; rc >= 0 && i < ARRAY_LENGTH(plans); i++)
		if (condition_holds(plans[i].when, device, NULL) == TRUTH_YES)
			claimant_add_trial(device,
					   &(struct claim_trial){ plans[i].rule, plans[i].query,
								  TRUTH_UNKNOWN,
								  "no kernel can be built", NULL });
	return rc;
}

#else

int live_try(struct claimant *device, double patience_seconds, struct error *err)
{
	(void)device;
	(void)patience_seconds;
	return error_set(err, ENOTSUP, "this hwassay was built without OpenCL");
}

#endif
