/* The OpenCL platforms and devices of this machine. No driver is ever loaded into the calling
 * process: each is asked in a child of its own, so one that crashes or hangs costs only itself.
 * Needs no OpenCL headers, and in a build without them finds nothing and says why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "platform/gpu/architecture.h"
#include "platform/host/device_choice.h"
#include "platform/opencl/drivers.h"

/* How long one call may take. Starting eight GPUs from cold takes over ten seconds. */
#define OPENCL_PATIENCE_SECONDS 30.0

enum opencl_kind { OPENCL_OTHER, OPENCL_CPU, OPENCL_GPU, OPENCL_ACCELERATOR };

/* The claims that most callers need. A number that the driver refused is 0, a text is "". */
struct opencl_facts {
	struct gpu_identity identity; /* holds the name */
	char vendor[128];
	char version[128];
	char driver_version[128];
	enum opencl_kind kind;
	unsigned compute_units;
	double clock_hertz;
	uint64_t global_memory_bytes;
	uint64_t max_allocation_bytes;
	uint64_t local_memory_bytes;
	uint64_t cache_bytes;
	unsigned cache_line_bytes;
	size_t max_work_group_size;
	bool has_fp64;
	bool has_fp16;
};

struct opencl_device {
	char id[24]; /* "P:D", as -d and the `device` column spell it */
	unsigned index;
	struct opencl_facts facts;
	const struct opencl_platform *platform;
	char *details; /* what a visitor reported, or NULL */
};

struct opencl_platform {
	unsigned index;
	unsigned index_in_driver;
	char name[128];
	const struct opencl_driver *driver;
	struct opencl_device *devices;
	size_t device_count;
	char *details;
};

/* Platforms are numbered as the ocl-icd loader, and so clinfo, numbers them: most GPUs first, then
 * most CPUs. Ties go by the name of the .icd file, and unregistered drivers come last. With
 * OCL_ICD_FILENAMES they are numbered as Khronos's loader does. */
struct opencl_list {
	struct opencl_drivers drivers;
	struct opencl_platform *platforms;
	size_t platform_count;
	char *loader_details;
};

/* Asks more while a driver is loaded. Each function may be NULL, runs in the child, and answers
 * through opencl_report(). The handles are a cl_platform_id and a cl_device_id. */
struct opencl_visitor {
	void (*loader)(void *context);
	void (*platform)(void *platform, void *context);
	void (*device)(void *platform, void *device, void *context);
	void *context;
	double patience_seconds; /* 0 for the default */
};

/* `visitor` may be NULL. Finding nothing is no failure: list->drivers.problems says why. */
int opencl_list_devices(const struct opencl_visitor *visitor, struct opencl_list *list,
			struct error *err);
void opencl_list_release(struct opencl_list *list);

/* Whether `choice` takes in the device. `gpu` and `all` take the GPUs and accelerators; an OpenCL
 * device that is the host's CPU is reached only as P:D. */
bool opencl_is_chosen(const struct device_choice *choice, const struct opencl_device *device);

/* The chosen devices, as a new NULL-terminated array of pointers into `list`. Returns their number.
 * If `gpu` or P:D matches none, fails with the reason and what there is instead. */
int opencl_choose(const struct opencl_list *list, const struct device_choice *choice,
		  const struct opencl_device ***chosen, struct error *err);
