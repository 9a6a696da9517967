/* The child's half of ask_drivers(). */
#pragma once

#include "claims/ask/ask.h"
#include "platform/opencl/session.h"

struct ask_visit {
	const struct ask_options *options;
	struct inventory seen; /* so far, since what to ask depends on earlier answers */
};

/* For struct opencl_visitor. `context` is a struct ask_visit. */
void ask_visit_loader(void *context);
void ask_visit_platform(void *platform, void *context);
void ask_visit_device(void *platform, void *device, void *context);

/* Builds a trivial kernel, and sends its work-group multiple and the trial of the compiler. The
 * caller releases the kernel, which is NULL after a failure. */
cl_kernel ask_visit_build_kernel(const struct opencl_session *session);

/* From convention.c: calls that a driver must answer in one way, sent as trials. */
void convention_try_platform(cl_platform_id platform, const struct claimant *claimant);
void convention_try_device(cl_platform_id platform, cl_device_id device,
			   const struct claimant *claimant);
