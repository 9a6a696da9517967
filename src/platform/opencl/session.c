#include "platform/opencl/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define LOG_LIMIT_BYTES (16UL << 20)

int opencl_session_start(struct opencl_session *session, struct error *err)
{
	const cl_context_properties properties[] = { CL_CONTEXT_PLATFORM,
						     (cl_context_properties)session->platform, 0 };
	cl_int status = CL_SUCCESS;

	opencl_doing("clCreateContext");
	session->context = cl.clCreateContext(properties, 1, &session->device, NULL, NULL, &status);
	if (status != CL_SUCCESS)
		return opencl_check(status, "clCreateContext", err);
	opencl_doing("clCreateCommandQueue");
	session->queue = cl.clCreateCommandQueue(session->context, session->device,
						 CL_QUEUE_PROFILING_ENABLE, &status);
	return opencl_check(status, "clCreateCommandQueue", err);
}

int opencl_session_open(const struct opencl_device *listed, struct opencl_session *session,
			struct error *err)
{
	cl_platform_id *platforms = NULL;
	cl_device_id *devices = NULL;
	int rc = opencl_load(listed->platform->driver->library, &platforms, err);

	*session = (struct opencl_session){ .listed = listed };
	if (rc > (int)listed->platform->index_in_driver) {
		session->platform = platforms[listed->platform->index_in_driver];
		rc = opencl_platform_devices(session->platform, &devices, err);
	}
	if (devices && rc > (int)listed->index) {
		session->device = devices[listed->index];
		rc = opencl_session_start(session, err);
	} else if (rc >= 0) {
		rc = error_set(err, ENODEV, "it has gone since it was listed");
	}
	if (rc < 0)
		error_prefix(err, "cannot open OpenCL device %s", listed->id);
	free(devices);
	free(platforms);
	return rc;
}

/* On one line, and from the first error on, since warnings may come before it. */
static int fail_with_log(const struct opencl_session *session, cl_program program, cl_int status,
			 struct error *err)
{
	size_t size_bytes = 0;
	char *start;
	char *log;

	cl.clGetProgramBuildInfo(program, session->device, CL_PROGRAM_BUILD_LOG, 0, NULL,
				 &size_bytes);
	if (size_bytes > LOG_LIMIT_BYTES)
		size_bytes = 0;
	log = memory_alloc(size_bytes + 1, 1);
	cl.clGetProgramBuildInfo(program, session->device, CL_PROGRAM_BUILD_LOG, size_bytes, log,
				 NULL);
	start = strstr(log, "error");
	while (start && start > log && start[-1] != '\n')
		start--;
	start = text_trim(start ? start : log);
	for (char *at = start; (at = strpbrk(at, "\r\n\t"));)
		*at = ' ';
	error_format(err, "clBuildProgram failed: %s (%d)%s%.500s", opencl_status_name(status),
		     status, *start ? ": " : "", start);
	free(log);
	return -ENOTSUP;
}

static int build_or_release(const struct opencl_session *session, const char *options,
			    cl_program *program, struct error *err)
{
	cl_int status = cl.clBuildProgram(*program, 1, &session->device, options, NULL, NULL);
	int rc;

	if (status == CL_SUCCESS)
		return 0;
	rc = fail_with_log(session, *program, status, err);
	cl.clReleaseProgram(*program);
	*program = NULL;
	return rc;
}

int opencl_build(const struct opencl_session *session, const char *source, const char *options,
		 cl_program *program, struct error *err)
{
	cl_int status = CL_SUCCESS;

	*program = cl.clCreateProgramWithSource(session->context, 1, &source, NULL, &status);
	if (status != CL_SUCCESS)
		return opencl_check(status, "clCreateProgramWithSource", err);
	return build_or_release(session, options, program, err);
}

/* On NVIDIA's driver a program's binary is its PTX. */
static char *ptx_of(cl_program program)
{
	size_t size_bytes = 0;
	char *ptx;

	cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size_bytes), &size_bytes,
			    NULL);
	ptx = memory_alloc(size_bytes + 1, 1);
	cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(ptx), (char *[]){ ptx }, NULL);
	return ptx;
}

/* NULL if it is no PTX. */
static char *with_later_instructions(char *ptx)
{
	static const char target[] = ".target sm_";
	char *number = strstr(ptx, target);
	int split;

	if (!number)
		return NULL;
	for (char *mark = ptx; (mark = strstr(mark, OPENCL_LATER_MARK));)
		memset(mark, ' ', strlen(OPENCL_LATER_MARK));
	number += strlen(target);
	split = (int)(number - ptx + strspn(number, "0123456789"));
	return text_format("%.*s%s%s", split, ptx, ptx[split] == 'a' ? "" : "a", ptx + split);
}

int opencl_build_again(const struct opencl_session *session, cl_program *program, struct error *err)
{
	char *first = ptx_of(*program), *second = with_later_instructions(first);
	cl_int status = CL_INVALID_BINARY;

	cl.clReleaseProgram(*program);
	*program = NULL;
	if (second)
		*program = cl.clCreateProgramWithBinary(
			session->context, 1, &session->device, &(size_t){ strlen(second) + 1 },
			(const unsigned char **)&second, NULL, &status);
	free(first);
	free(second);
	if (status != CL_SUCCESS)
		return opencl_check(status, "clCreateProgramWithBinary", err);
	return build_or_release(session, NULL, program, err);
}

int opencl_build_kernel(const struct opencl_session *session, const char *source,
			const char *options, const char *name, cl_kernel *kernel, struct error *err)
{
	cl_int status = CL_SUCCESS;
	cl_program program;
	int rc = opencl_build(session, source, options, &program, err);

	if (rc < 0)
		return rc;
	*kernel = cl.clCreateKernel(program, name, &status);
	cl.clReleaseProgram(program);
	return opencl_check(status, "clCreateKernel", err);
}

int opencl_buffer(const struct opencl_session *session, size_t size_bytes, const void *contents,
		  cl_mem *buffer, struct error *err)
{
	cl_mem_flags flags = CL_MEM_READ_WRITE | (contents ? CL_MEM_COPY_HOST_PTR : 0);
	cl_int status = CL_SUCCESS;

	*buffer = cl.clCreateBuffer(session->context, flags, size_bytes, (void *)contents, &status);
	return opencl_check(status, "clCreateBuffer", err);
}

int opencl_read(const struct opencl_session *session, cl_mem buffer, size_t size_bytes,
		void *contents, struct error *err)
{
	return opencl_check(cl.clEnqueueReadBuffer(session->queue, buffer, CL_TRUE, 0, size_bytes,
						   contents, 0, NULL, NULL),
			    "clEnqueueReadBuffer", err);
}

static int time_event(cl_event event, double *seconds, struct error *err)
{
	cl_ulong start_ns = 0;
	cl_ulong end_ns = 0;
	cl_int status = cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START,
						   sizeof(start_ns), &start_ns, NULL);

	if (status == CL_SUCCESS)
		status = cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end_ns),
						    &end_ns, NULL);
	*seconds = 1e-9 * (double)(int64_t)(end_ns - start_ns);
	return opencl_check(status, "clGetEventProfilingInfo", err);
}

int opencl_launch(const struct opencl_session *session, cl_kernel kernel, size_t work_items,
		  size_t group_size, double *seconds, struct error *err)
{
	cl_event event = NULL;
	int rc = opencl_check(
		cl.clEnqueueNDRangeKernel(session->queue, kernel, 1, NULL, &work_items,
					  group_size ? &group_size : NULL, 0, NULL, &event),
		"clEnqueueNDRangeKernel", err);

	if (rc < 0)
		return rc;
	rc = opencl_check(cl.clWaitForEvents(1, &event), "clWaitForEvents", err);
	if (rc >= 0 && seconds)
		rc = time_event(event, seconds, err);
	cl.clReleaseEvent(event);
	return rc;
}
