#include "platform/opencl/survey.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/opencl/api.h"
#include "platform/opencl/channel.h"
#include "platform/opencl/child.h"

/* cl_intel_device_attribute_query's, which older headers lack. */
#ifndef CL_DEVICE_IP_VERSION_INTEL
#define CL_DEVICE_IP_VERSION_INTEL 0x4250
#endif

#define ANNOUNCE(name) opencl_doing("clGetDeviceInfo(%s)", name)
#define NUMBER(query) (ANNOUNCE(#query), opencl_device_number(device, query))
#define COPY_TEXT(field, query) (ANNOUNCE(#query), copy_text(field, sizeof(field), device, query))

static void copy_text(char *field, size_t size_bytes, cl_device_id device, cl_device_info query)
{
	char *text = opencl_device_text(device, query);

	snprintf(field, size_bytes, "%s", text_trim(text));
	free(text);
}

static enum opencl_kind kind_of(cl_device_type type)
{
	if (type & CL_DEVICE_TYPE_GPU)
		return OPENCL_GPU;
	if (type & CL_DEVICE_TYPE_CPU)
		return OPENCL_CPU;
	return type & CL_DEVICE_TYPE_ACCELERATOR ? OPENCL_ACCELERATOR : OPENCL_OTHER;
}

static void ask_identity(cl_device_id device, struct gpu_identity *identity)
{
	bool amd;
	bool nvidia;
	bool intel;

	COPY_TEXT(identity->name, CL_DEVICE_NAME);
	ANNOUNCE("CL_DEVICE_EXTENSIONS");
	amd = opencl_device_has(device, "cl_amd_device_attribute_query");
	nvidia = opencl_device_has(device, "cl_nv_device_attribute_query");
	intel = opencl_device_has(device, "cl_intel_device_attribute_query");
	if (amd) {
		COPY_TEXT(identity->amd_board, CL_DEVICE_BOARD_NAME_AMD);
		identity->amd_lanes_per_unit = NUMBER(CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD);
		identity->amd_lanes_per_unit *= NUMBER(CL_DEVICE_SIMD_WIDTH_AMD);
	}
	if (nvidia) {
		identity->nvidia_major = NUMBER(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
		identity->nvidia_minor = NUMBER(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
	}
	if (intel)
		identity->intel_ip_version = NUMBER(CL_DEVICE_IP_VERSION_INTEL);
}

static void send_device(cl_device_id device)
{
	struct opencl_facts facts = { 0 };

	ask_identity(device, &facts.identity);
	facts.has_fp64 = opencl_device_has(device, "cl_khr_fp64");
	facts.has_fp16 = opencl_device_has(device, "cl_khr_fp16");
	COPY_TEXT(facts.vendor, CL_DEVICE_VENDOR);
	COPY_TEXT(facts.version, CL_DEVICE_VERSION);
	COPY_TEXT(facts.driver_version, CL_DRIVER_VERSION);
	facts.kind = kind_of(NUMBER(CL_DEVICE_TYPE));
	facts.compute_units = NUMBER(CL_DEVICE_MAX_COMPUTE_UNITS);
	facts.clock_hertz = 1e6 * (double)NUMBER(CL_DEVICE_MAX_CLOCK_FREQUENCY);
	facts.global_memory_bytes = NUMBER(CL_DEVICE_GLOBAL_MEM_SIZE);
	facts.max_allocation_bytes = NUMBER(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
	facts.local_memory_bytes = NUMBER(CL_DEVICE_LOCAL_MEM_SIZE);
	facts.cache_bytes = NUMBER(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
	facts.cache_line_bytes = NUMBER(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE);
	facts.max_work_group_size = NUMBER(CL_DEVICE_MAX_WORK_GROUP_SIZE);
	channel_send(CHANNEL_DEVICE, &facts, sizeof(facts));
}

static int send_platform(cl_platform_id platform, struct error *err)
{
	char name[1024] = "";
	cl_device_id *devices;
	int count;

	opencl_doing("clGetPlatformInfo(CL_PLATFORM_NAME)");
	cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(name) - 1, name, NULL);
	channel_send(CHANNEL_PLATFORM, name, strlen(name));
	count = opencl_platform_devices(platform, &devices, err);
	for (int i = 0; i < count; i++)
		send_device(devices[i]);
	free(devices);
	return count;
}

static void send_subject(int platform, int device)
{
	channel_send(CHANNEL_SUBJECT, &(struct channel_subject){ platform, device },
		     sizeof(struct channel_subject));
}

static void visit_platform(const struct opencl_visitor *visitor, cl_platform_id platform, int index)
{
	struct error already_reported;
	cl_device_id *devices;
	int count = opencl_platform_devices(platform, &devices, &already_reported);

	send_subject(index, -1);
	if (visitor->platform)
		visitor->platform(platform, visitor->context);
	for (int i = 0; visitor->device && i < count; i++) {
		send_subject(index, i);
		visitor->device(platform, devices[i], visitor->context);
	}
	free(devices);
}

static void send_library(const char *library)
{
	void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map = NULL;
	char *path = handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ?
			     realpath(map->l_name, NULL) :
			     NULL;

	if (path)
		channel_send(CHANNEL_LIBRARY, path, strlen(path));
	free(path);
}

int survey_driver(void *context, struct error *err)
{
	const struct opencl_survey *survey = context;
	cl_platform_id *platforms;
	int count = opencl_load(survey->library, &platforms, err);
	int rc = count < 0 ? count : 0;

	send_library(survey->library);

	for (int i = 0; i < count; i++) {
		int devices = send_platform(platforms[i], err);

		if (devices < 0)
			rc = devices;
	}
	if (count > 0 && survey->visitor->loader) {
		send_subject(-1, -1);
		survey->visitor->loader(survey->visitor->context);
	}
	for (int i = 0; i < count; i++)
		visit_platform(survey->visitor, platforms[i], i);
	free(platforms);
	return rc;
}
