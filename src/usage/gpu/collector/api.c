#include "usage/gpu/collector/api.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "usage/gpu/collector/hooks.h"
#include "usage/gpu/collector/log.h"

struct collector_api api;

static void *cupti;
static void *driver;

/* CUPTI opens these by name. Were it to find those of another version, it would crash. */
static void open_beside(const char *cupti_path, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s%s", (int)(basename(cupti_path) - cupti_path), cupti_path,
		 name);
	dlopen(path, RTLD_LAZY);
}

static void *find(const char *name, const char **first_missing)
{
	void *function = hooks_real_dlsym(strstr(name, "cupti") ? cupti : driver, name);

	if (!function && !*first_missing)
		*first_missing = name;
	return function;
}

bool api_open(const char *cupti_path)
{
	const char *missing = NULL;

	open_beside(cupti_path, "libnvperf_host.so");
	open_beside(cupti_path, "libnvperf_target.so");
	driver = dlopen("libcuda.so.1", RTLD_LAZY);
	cupti = driver ? dlopen(cupti_path, RTLD_LAZY) : NULL;
	if (!cupti) {
		log_problem(CUDA_PROBLEM_NO_TIMES, "%s", dlerror());
		return false;
	}
#define FIND_FOR_TIMING(name) api.name = find(#name, &missing);
#define FIND_FOR_COUNTING(name) api.name = find(#name, &api.missing_for_counting);
	API_TIMING_FUNCTIONS(FIND_FOR_TIMING)
	API_COUNTING_FUNCTIONS(FIND_FOR_COUNTING)
	dlerror();
	if (missing)
		log_problem(CUDA_PROBLEM_NO_TIMES, "%s lacks %s", cupti_path, missing);
	return !missing;
}

const char *api_result_name(CUptiResult result)
{
	const char *name = NULL;

	api.cuptiGetResultString(result, &name);
	return name ?: "an unknown error";
}
