/* Measures OpenCL devices. Each runs in a child process, so a driver that crashes costs one test,
 * and one that hangs only the tests that were left. docs/gpu.md describes the methods and the
 * tables. */
#pragma once

#include "base/error.h"
#include "platform/opencl/devices.h"
#include "result/document.h"

/* Beside each, the tables that it fills. All have the key `device`. */
enum gpu_test {
	GPU_TEST_FLOPS = 1 << 0,	/* flops */
	GPU_TEST_INTEGER = 1 << 1,	/* integer_ops */
	GPU_TEST_MATRIX = 1 << 2,	/* flops and integer_ops, kernels "mma" and "wgmma" */
	GPU_TEST_LATENCY = 1 << 3,	/* latency, cache_levels */
	GPU_TEST_STREAM = 1 << 4,	/* bandwidth, level "DRAM" */
	GPU_TEST_CACHE = 1 << 5,	/* bandwidth, levels "L1" and "L2" */
	GPU_TEST_LOCAL = 1 << 6,	/* bandwidth, level "local" */
	GPU_TEST_TRANSFER = 1 << 7,	/* transfers */
	GPU_TEST_LAUNCH = 1 << 8,	/* launches */
	GPU_TEST_UNITS = 1 << 9,	/* compute_units */
	GPU_TEST_INSTRUCTIONS = 1 << 10 /* instructions */
};

struct gpu_request {
	unsigned tests;

	/* These narrow the tests. NULL or 0 leaves them whole. */
	const char *kernel;	    /* of GPU_TEST_STREAM: load, store, copy or triad */
	uint64_t working_set_bytes; /* of GPU_TEST_STREAM; the largest of GPU_TEST_LATENCY */
	const char *precision;	    /* of the arithmetic tests: "fp32" */
	char *const *patterns;	    /* of GPU_TEST_INSTRUCTIONS; NULL-terminated */

	bool show_code; /* adds a listing for each instruction */
};

/* Adds the device's rows, and one to `gpu_devices` with its clock. A test that fails leaves nulls
 * with the reason, and a warning. Fails only if nothing at all could be measured. */
int gpu_measure(const struct opencl_device *device, const struct gpu_request *request,
		struct document *document, struct error *err);

/* The same for each device that `choice` takes in, which for `cpu` is none. Returns their number.
 * Under `all`, a device that can't be measured is a warning. */
int gpu_measure_chosen(const struct device_choice *choice, const struct gpu_request *request,
		       struct document *document, struct error *err);
