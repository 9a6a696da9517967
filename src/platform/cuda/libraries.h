/* NVIDIA's own libraries, whose kernels the toolkit's licence forbids taking apart. It is all here,
 * so that the collector can use it too. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool cuda_is_nvidia_library(const char *path)
{
	static const char *const starts[] = {
		"libcublas",   "libcudnn",    "libcufft",   "libcurand",     "libcusolver",
		"libcusparse", "libcutensor", "libcudss",   "libcustatevec", "libnccl",
		"libnpp",      "libnvinfer",  "libnvjpeg",  "libnvshmem",    "libnvcomp",
		"libnvblas",   "libnvoptix",  "libnvcuvid", "libnvidia-",
	};
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (size_t i = 0; i < sizeof(starts) / sizeof(*starts); i++)
		if (strncmp(name, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}
