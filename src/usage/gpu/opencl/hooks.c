/* The OpenCL functions that the capture library stands in for. Preloading catches programs that
 * link to a loader. As a layer of the loader it also catches those that open it with dlopen(). */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "usage/gpu/opencl/record.h"

#define EXPORTED __attribute__((visibility("default")))

/* From CL/cl_layer.h, which older headers lack. */
enum { LAYER_API_VERSION = 0x4240, LAYER_API_VERSION_100 = 100 };
EXPORTED cl_int clGetLayerInfo(cl_uint name, size_t size_bytes, void *value, size_t *needed_bytes);
EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
			    const cl_icd_dispatch **own);

static cl_icd_dispatch below;

/* What comes after us: the next layer, the next library, or the object's driver. The last is for a
 * loader that came in with a plug-in, where dlsym() does not see it. */
static void *next(void **known, const char *name, const void *object, size_t offset_bytes)
{
	void *function = __atomic_load_n(known, __ATOMIC_RELAXED);

	if (function)
		return function;
	function = dlsym(RTLD_NEXT, name);
	if (function)
		__atomic_store_n(known, function, __ATOMIC_RELAXED);
	else if (object)
		memcpy(&function, (const char *)DRIVER(object) + offset_bytes, sizeof(function));
	return function;
}

#define NEXT(name, object)                                              \
	((__typeof__(&(name)))next((void **)&below.name, #name, object, \
				   offsetof(cl_icd_dispatch, name)))

/* Without a function to call, the object was NULL. */
#define CALL(name, refusal, object, ...) \
	(NEXT(name, object) ? NEXT(name, object)(object, __VA_ARGS__) : (refusal))

static void *refuse(cl_int *status, cl_int reason)
{
	if (status)
		*status = reason;
	return NULL;
}

EXPORTED cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
			       cl_int *errcode_ret)
{
	return object_add_buffer(CALL(clCreateBuffer, refuse(errcode_ret, CL_INVALID_CONTEXT),
				      context, flags, size, host_ptr, errcode_ret));
}

EXPORTED cl_mem clCreateBufferWithProperties(cl_context context,
					     const cl_mem_properties *properties,
					     cl_mem_flags flags, size_t size, void *host_ptr,
					     cl_int *errcode_ret)
{
	return object_add_buffer(CALL(clCreateBufferWithProperties,
				      refuse(errcode_ret, CL_INVALID_CONTEXT), context, properties,
				      flags, size, host_ptr, errcode_ret));
}

EXPORTED cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags,
				  cl_buffer_create_type buffer_create_type,
				  const void *buffer_create_info, cl_int *errcode_ret)
{
	return object_add_buffer(CALL(clCreateSubBuffer, refuse(errcode_ret, CL_INVALID_MEM_OBJECT),
				      buffer, flags, buffer_create_type, buffer_create_info,
				      errcode_ret));
}

EXPORTED cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
	cl_kernel kernel = CALL(clCreateKernel, refuse(errcode_ret, CL_INVALID_PROGRAM), program,
				kernel_name, errcode_ret);

	object_reset_kernel(kernel, NULL);
	return kernel;
}

EXPORTED cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels,
					 cl_kernel *kernels, cl_uint *num_kernels_ret)
{
	cl_uint count = 0;
	cl_uint *made = num_kernels_ret ? num_kernels_ret : &count;
	cl_int status = CALL(clCreateKernelsInProgram, CL_INVALID_PROGRAM, program, num_kernels,
			     kernels, made);

	for (cl_uint i = 0; status == CL_SUCCESS && kernels && i < *made; i++)
		object_reset_kernel(kernels[i], NULL);
	return status;
}

EXPORTED cl_kernel clCloneKernel(cl_kernel source_kernel, cl_int *errcode_ret)
{
	cl_kernel kernel = CALL(clCloneKernel, refuse(errcode_ret, CL_INVALID_KERNEL),
				source_kernel, errcode_ret);

	object_reset_kernel(kernel, source_kernel);
	return kernel;
}

EXPORTED cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size,
			       const void *arg_value)
{
	struct capture_argument argument = { arg_value ? ARGUMENT_VALUE : ARGUMENT_SIZE, arg_size,
					     (void *)arg_value };
	cl_int status =
		CALL(clSetKernelArg, CL_INVALID_KERNEL, kernel, arg_index, arg_size, arg_value);

	if (status == CL_SUCCESS)
		object_set_argument(kernel, arg_index, &argument);
	return status;
}

EXPORTED cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint arg_index, const void *arg_value)
{
	cl_int status =
		CALL(clSetKernelArgSVMPointer, CL_INVALID_KERNEL, kernel, arg_index, arg_value);

	if (status == CL_SUCCESS)
		object_set_argument(kernel, arg_index,
				    &(struct capture_argument){ .kind = ARGUMENT_SHARED_VIRTUAL });
	return status;
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel,
				       cl_uint work_dim, const size_t *global_work_offset,
				       const size_t *global_work_size,
				       const size_t *local_work_size,
				       cl_uint num_events_in_wait_list,
				       const cl_event *event_wait_list, cl_event *event)
{
	struct capture_launch launch = { command_queue, kernel, num_events_in_wait_list,
					 event_wait_list, .shape = { .dimensions = work_dim } };
	int saved_errno = errno;
	cl_int status;

	if (command_queue && kernel && global_work_size && work_dim >= 1 && work_dim <= 3 &&
	    !num_events_in_wait_list == !event_wait_list) {
		for (cl_uint i = 0; i < 3; i++) {
			launch.shape.offset[i] =
				i < work_dim && global_work_offset ? global_work_offset[i] : 0;
			launch.shape.global[i] = i < work_dim ? global_work_size[i] : 1;
			if (local_work_size)
				launch.shape.local[i] = i < work_dim ? local_work_size[i] : 1;
		}
		record_prepare(&launch);
	}
	errno = saved_errno;
	status = CALL(clEnqueueNDRangeKernel, CL_INVALID_COMMAND_QUEUE, command_queue, kernel,
		      work_dim, global_work_offset, global_work_size, local_work_size,
		      launch.wait_count, launch.wait_list, event);
	record_finish(&launch, status == CL_SUCCESS);
	return status;
}

cl_int clGetLayerInfo(cl_uint name, size_t size_bytes, void *value, size_t *needed_bytes)
{
	const cl_uint version = LAYER_API_VERSION_100;

	if (name != LAYER_API_VERSION || (value && size_bytes < sizeof(version)))
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, &version, sizeof(version));
	if (needed_bytes)
		*needed_bytes = sizeof(version);
	return CL_SUCCESS;
}

/* The loader fills the entries that stay NULL with those of `target`. */
cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
		   const cl_icd_dispatch **own)
{
	static const cl_icd_dispatch hooks = {
		.clCreateBuffer = clCreateBuffer,
		.clCreateBufferWithProperties = clCreateBufferWithProperties,
		.clCreateSubBuffer = clCreateSubBuffer,
		.clCreateKernel = clCreateKernel,
		.clCreateKernelsInProgram = clCreateKernelsInProgram,
		.clCloneKernel = clCloneKernel,
		.clSetKernelArg = clSetKernelArg,
		.clSetKernelArgSVMPointer = clSetKernelArgSVMPointer,
		.clEnqueueNDRangeKernel = clEnqueueNDRangeKernel,
	};
	static bool is_layer;
	size_t needed =
		offsetof(cl_icd_dispatch, clCreateBufferWithProperties) / sizeof(void *) + 1;

	/* A second loader in the process does without us: there is one table below. */
	if (count < needed || __atomic_exchange_n(&is_layer, true, __ATOMIC_RELAXED))
		return CL_INVALID_VALUE;
	memcpy(&below, target, needed * sizeof(void *));
	*own_count = needed;
	*own = &hooks;
	return CL_SUCCESS;
}
