/* What one compute unit of each GPU architecture can do in a cycle: data/gpu/gpu_architectures.tsv.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The claims that give an architecture away. Unknown ones are 0 or "". */
struct gpu_identity {
	char name[256];
	char amd_board[128];
	unsigned amd_lanes_per_unit; /* SIMDs per compute unit times their width */
	unsigned nvidia_major;
	unsigned nvidia_minor;
	uint32_t intel_ip_version;
};

enum gpu_operation {
	GPU_FP32_FMA,  /* plain fma() */
	GPU_FP32_BEST, /* with mad(), packed pairs or dual issue */
	GPU_FP64_FMA,
	GPU_FP16_FMA, /* counts elements */
	GPU_INT32_ADD,
	GPU_INT32_MUL,
	GPU_MUL24,
	GPU_TRANSCENDENTAL,
	GPU_OPERATION_COUNT,
};

struct gpu_rate {
	double per_cycle;    /* results a cycle and compute unit (an fma is one), or NAN */
	const char *missing; /* why it is NAN */
	bool unconfirmed;    /* found in no source: show it as such, and fail no device on it */
};

/* Its texts live as long as the process. */
struct gpu_architecture {
	const char *id; /* "tahiti", "sm_90" */
	const char *vendor;
	const char *title;
	const char *unit; /* what OpenCL's compute unit is: "CU", "WGP", "SM" or "EU" */
	const char *source;
	const char *note; /* may be "" */
	unsigned wave;	  /* work-items that issue together; the usual choice where there is one */
	unsigned simds;	  /* in a compute unit */
	unsigned lanes;	  /* in a SIMD */
	bool quotes_plain_fma; /* the vendor's fp32 figure is not the best rate */
	struct gpu_rate rates[GPU_OPERATION_COUNT];
};

/* Returns false for a device that the table lacks. The rates are for the unit that this device's
 * driver counts: on RDNA, AMD's runtimes count WGPs and Mesa counts CUs, which are half as big. */
bool gpu_architecture_recognise(const struct gpu_identity *identity,
				struct gpu_architecture *architecture);

/* By id, card or compute capability: "tahiti", "NVIDIA H100 PCIe", "9.0". */
bool gpu_architecture_of_card(const char *name, struct gpu_architecture *architecture);

/* By those, or by chip name or gfx number: "navi14", "gfx1030". */
int gpu_architecture_find(const char *name, struct gpu_architecture *architecture,
			  struct error *err);

/* Returns false past the last one. */
bool gpu_architecture_at(size_t index, struct gpu_architecture *architecture);

/* Restates an architecture whose unit is the WGP for one CU. Leaves any other alone. */
void gpu_architecture_count_cus(struct gpu_architecture *architecture);
