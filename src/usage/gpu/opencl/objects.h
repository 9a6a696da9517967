/* What the capture library remembers of a program's OpenCL objects. It runs inside that program:
 * it uses libc alone, survives a lack of memory, and holds no lock while it calls the driver. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <stdbool.h>

#include "usage/gpu/opencl/launch_format.h"

/* Every object of an installable driver starts with the driver's functions. Our own calls go
 * straight there, unseen by other tools. */
#define DRIVER(object) (*(const cl_icd_dispatch *const *)(object))

struct capture_argument {
	enum bank_argument_kind kind;
	size_t size_bytes;
	void *value; /* of ARGUMENT_VALUE, which may be a buffer's handle */
};

/* OpenCL forbids setting one kernel's arguments from two threads at once, so it needs no lock. */
struct capture_kernel {
	cl_kernel handle;
	struct capture_argument *arguments;
	size_t argument_count;
	uint64_t identity; /* a hash of its name, source and options; 0 until its first launch */
};

/* Finds it or adds it. NULL without memory. */
struct capture_kernel *object_kernel(cl_kernel handle);

/* For a new kernel, whose handle an old one may have had. `original` is what it is a clone of. */
void object_reset_kernel(cl_kernel handle, cl_kernel original);

void object_set_argument(cl_kernel handle, size_t index, const struct capture_argument *argument);

/* Remembers the buffer until the driver destroys it. Ignores NULL, and returns its argument. */
cl_mem object_add_buffer(cl_mem buffer);

/* The live buffer that the argument names, or NULL. */
cl_mem object_buffer_of(const struct capture_argument *argument);

/* Guards what all threads share, here and in other files. */
void object_lock(void);
void object_unlock(void);
