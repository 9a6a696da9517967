/* One open device, inside opencl_run(). Whatever is left unreleased goes with the child. */
#pragma once

#include "platform/opencl/api.h"
#include "platform/opencl/child.h"
#include "platform/opencl/status.h"

struct opencl_session {
	const struct opencl_device *listed; /* its id and facts */
	cl_platform_id platform;
	cl_device_id device;
	cl_context context;
	cl_command_queue queue; /* in order, with profiling */
};

/* Loads the driver into this process: opencl_run() calls it in the child. */
int opencl_session_open(const struct opencl_device *listed, struct opencl_session *session,
			struct error *err);

/* Creates the context and the queue for the session's `platform` and `device`. */
int opencl_session_start(struct opencl_session *session, struct error *err);

/* `options` may be NULL. Returns -ENOTSUP, with the start of the log, if it doesn't compile. */
int opencl_build(const struct opencl_session *session, const char *source, const char *options,
		 cl_program *program, struct error *err);

/* Starts a comment in inline PTX that holds instructions of only this one architecture. */
#define OPENCL_LATER_MARK "//later:"

/* Replaces a program of NVIDIA's by one whose PTX has those instructions, and the target that they
 * need: sm_90a for sm_90. OpenCL has no option for that. On failure `*program` is NULL. */
int opencl_build_again(const struct opencl_session *session, cl_program *program,
		       struct error *err);

/* Builds `source` and takes the kernel `name` from it. */
int opencl_build_kernel(const struct opencl_session *session, const char *source,
			const char *options, const char *name, cl_kernel *kernel,
			struct error *err);

/* A read-write buffer, filled from `contents` unless that is NULL. */
int opencl_buffer(const struct opencl_session *session, size_t size_bytes, const void *contents,
		  cl_mem *buffer, struct error *err);
int opencl_read(const struct opencl_session *session, cl_mem buffer, size_t size_bytes,
		void *contents, struct error *err);

/* Runs the kernel in one dimension and waits for it. A `group_size` of 0 lets the driver choose.
 * `seconds`, which may be NULL, is the time by the device's own timer. */
int opencl_launch(const struct opencl_session *session, cl_kernel kernel, size_t work_items,
		  size_t group_size, double *seconds, struct error *err);
