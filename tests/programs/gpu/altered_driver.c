/* An OpenCL driver that is PoCL with other claims or with a fault. The environment chooses:
 *
 *   AS_GPU=name      it is a GPU of that name, with memory of its own
 *   NAMED=name       it is still a CPU, of that name
 *   CPUS_LOG=file    gets a line for each launch: the kernel, and the CPUs that the caller may use
 *   BUILDS=folder    gets N.cl and N.options for each program, as they were given
 *   EXTENSION=name   it lists that too
 *   MEGAHERTZ=n      its claimed clock
 *   MEMORY_MIB=n     its global memory
 *   REPLACE, WITH    kernel source is miscompiled: the first text becomes the second
 *   FAULT=kind       see below; those of a launch strike only the kernel FAULTY_KERNEL, if it is
 * set
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_icd_dispatch real;

static bool has_fault(const char *kind)
{
	const char *fault = getenv("FAULT");

	return fault && strcmp(fault, kind) == 0;
}

static unsigned long number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : 0;
}

static cl_int list_more_extensions(cl_device_id device, size_t size, void *value, size_t *size_out)
{
	char own[4096] = "";
	int length;

	real.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof(own), own, NULL);
	length = snprintf(value, value ? size : 0, "%s %s", own, getenv("EXTENSION"));
	if (size_out)
		*size_out = length + 1;
	return CL_SUCCESS;
}

static void save_build(const char *suffix, const char *text)
{
	static int count;
	char path[4096];
	FILE *file;

	count += strcmp(suffix, "cl") == 0;
	snprintf(path, sizeof(path), "%s/%d-%d.%s", getenv("BUILDS") ?: "", getpid(), count,
		 suffix);
	file = getenv("BUILDS") ? fopen(path, "we") : NULL;
	if (!file)
		return;
	fputs(text ?: "", file);
	fclose(file);
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
			    const char *options, void (*notify)(cl_program, void *), void *context)
{
	save_build("options", options);
	return real.clBuildProgram(program, count, devices, options, notify, context);
}

static cl_int get_device_info(cl_device_id device, cl_device_info query, size_t size, void *value,
			      size_t *size_out)
{
	cl_int status = real.clGetDeviceInfo(device, query, size, value, size_out);
	const char *gpu = getenv("AS_GPU");
	const char *name = gpu ? gpu : getenv("NAMED");

	if (query == CL_DEVICE_EXTENSIONS && getenv("EXTENSION"))
		return list_more_extensions(device, size, value, size_out);
	if (status != CL_SUCCESS || !value)
		return status;
	if (name && query == CL_DEVICE_NAME)
		snprintf(value, size, "%s", name);
	if (gpu && query == CL_DEVICE_TYPE)
		*(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
	if (gpu && query == CL_DEVICE_HOST_UNIFIED_MEMORY)
		*(cl_bool *)value = CL_FALSE;
	if (getenv("MEGAHERTZ") && query == CL_DEVICE_MAX_CLOCK_FREQUENCY)
		*(cl_uint *)value = (cl_uint)number_in("MEGAHERTZ");
	if (getenv("MEMORY_MIB") && query == CL_DEVICE_GLOBAL_MEM_SIZE)
		*(cl_ulong *)value = number_in("MEMORY_MIB") << 20;
	return status;
}

static cl_program create_program(cl_context context, cl_uint count, const char **texts,
				 const size_t *lengths, cl_int *status)
{
	const char *old = getenv("REPLACE");
	const char *found = old ? strstr(texts[0], old) : NULL;
	cl_program program;
	char *changed;

	save_build("cl", texts[0]);
	if (!found || asprintf(&changed, "%.*s%s%s", (int)(found - texts[0]), texts[0],
			       getenv("WITH"), found + strlen(old)) < 0)
		return real.clCreateProgramWithSource(context, count, texts, lengths, status);
	program = real.clCreateProgramWithSource(context, 1, (const char **)&changed, NULL, status);
	free(changed);
	return program;
}

static bool is_faulty(cl_kernel kernel)
{
	const char *wanted = getenv("FAULTY_KERNEL");
	char name[64] = "";

	real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);
	return !wanted || strcmp(wanted, name) == 0;
}

static void log_cpus(cl_kernel kernel, const char *path)
{
	FILE *log = path ? fopen(path, "ae") : NULL;
	char name[64] = "";
	cpu_set_t allowed;

	if (!log)
		return;
	real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	fprintf(log, "%s %d\n", name, CPU_COUNT(&allowed));
	fclose(log);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
		     const size_t *offset, const size_t *items, const size_t *group,
		     cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	size_t launched = *items;

	log_cpus(kernel, getenv("CPUS_LOG"));
	if (is_faulty(kernel)) {
		if (has_fault("crash"))
			raise(SIGSEGV);
		if (has_fault("hang"))
			pause();
		if (has_fault("refuse"))
			return CL_OUT_OF_RESOURCES;
		if (has_fault("drop-launch"))
			return real.clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
		if (has_fault("drop-group") && group && launched > *group)
			launched -= *group;
	}
	return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, &launched, group,
					   wait_count, waits, event);
}

static cl_int get_event_time(cl_event event, cl_profiling_info moment, size_t size, void *value,
			     size_t *size_out)
{
	cl_int status = real.clGetEventProfilingInfo(event, moment, size, value, size_out);

	if (has_fault("slow-timer"))
		*(cl_ulong *)value /= 1000;
	return status;
}

/* Only transfers are this large. */
static size_t bytes_copied(size_t size, const char *fault)
{
	return has_fault(fault) && size >= 1UL << 20 ? size / 2 : size;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			  size_t size, void *to, cl_uint wait_count, const cl_event *waits,
			  cl_event *event)
{
	return real.clEnqueueReadBuffer(queue, buffer, blocks, offset,
					bytes_copied(size, "short-read"), to, wait_count, waits,
					event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			   size_t size, const void *from, cl_uint wait_count, const cl_event *waits,
			   cl_event *event)
{
	return real.clEnqueueWriteBuffer(queue, buffer, blocks, offset,
					 bytes_copied(size, "short-write"), from, wait_count, waits,
					 event);
}

/* Every object of PoCL's starts with a pointer to the same table. */
static void alter(cl_icd_dispatch *table)
{
	size_t into_page = (uintptr_t)table % (size_t)getpagesize();

	real = *table;
	mprotect((char *)table - into_page, into_page + sizeof(*table), PROT_READ | PROT_WRITE);
	table->clGetDeviceInfo = get_device_info;
	table->clCreateProgramWithSource = create_program;
	table->clBuildProgram = build_program;
	table->clEnqueueNDRangeKernel = launch;
	table->clGetEventProfilingInfo = get_event_time;
	table->clEnqueueReadBuffer = read_buffer;
	table->clEnqueueWriteBuffer = write_buffer;
}

void *clGetExtensionFunctionAddress(const char *name)
{
	void *pocl = dlopen(getenv("POCL_LIBRARY"), RTLD_NOW);
	void *(*find)(const char *) = dlsym(pocl, "clGetExtensionFunctionAddress");

	if (!real.clGetDeviceInfo) {
		clIcdGetPlatformIDsKHR_fn list = find("clIcdGetPlatformIDsKHR");
		cl_platform_id platform;

		list(1, &platform, NULL);
		alter(*(cl_icd_dispatch **)platform);
	}
	return find(name);
}
