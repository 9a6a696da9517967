/* Finds NVIDIA's CUPTI and nvdisasm on this machine. Neither is loaded into this process. */
#pragma once

#include <stdbool.h>

#define CUDA_TOOLS_REMEDY                                                               \
	"pip install --upgrade --target ~/.local/share/hwassay/cuda nvidia-cuda-cupti " \
	"nvidia-cuda-nvdisasm"

struct cuda_tools {
	unsigned driver_version; /* of CUDA, as 13000; 0 if there is no driver */
	char *cupti;		 /* NULL if there is none that the driver can serve */
	unsigned cupti_version;	 /* as 130401 */
	bool cupti_miscounts;
	char *nvdisasm; /* or NULL */
};

/* Whether NVIDIA's driver library can be loaded. */
bool cuda_driver_is_installed(void);

/* It looks in the folder cuda beside hwassay's companions, in ~/.local/share/hwassay/cuda, in the
 * toolkit, in the Python environments of `program` and of the shell, and on the loader's path. The
 * first CUPTI that counts properly is taken, or else the first. `program` is a path, or NULL. */
struct cuda_tools cuda_tools_find(const char *program);
void cuda_tools_release(struct cuda_tools *tools);
