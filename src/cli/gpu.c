#include "cli/gpu.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/gpu/operations.h"
#include "limits/gpu/suite.h"

#define ARITHMETIC (GPU_TEST_FLOPS | GPU_TEST_INTEGER | GPU_TEST_MATRIX)
#define BANDWIDTH (GPU_TEST_STREAM | GPU_TEST_CACHE | GPU_TEST_LOCAL)
#define EVERY_BENCH \
	(ARITHMETIC | BANDWIDTH | GPU_TEST_LATENCY | GPU_TEST_TRANSFER | GPU_TEST_LAUNCH)
#define SMALLEST_SIZE_BYTES (64UL << 10)

static const struct test_name {
	const char *name;
	unsigned tests;
	bool is_kernel;
} test_names[] = {
	{ "flops", GPU_TEST_FLOPS | GPU_TEST_MATRIX, false },
	{ "integer", GPU_TEST_INTEGER, false },
	{ "matrix", GPU_TEST_MATRIX, false },
	{ "bandwidth", BANDWIDTH, false },
	{ "load", GPU_TEST_STREAM, true },
	{ "store", GPU_TEST_STREAM, true },
	{ "copy", GPU_TEST_STREAM, true },
	{ "triad", GPU_TEST_STREAM, true },
	{ "cache", GPU_TEST_CACHE, false },
	{ "local", GPU_TEST_LOCAL, false },
	{ "latency", GPU_TEST_LATENCY, false },
	{ "transfer", GPU_TEST_TRANSFER, false },
	{ "launch", GPU_TEST_LAUNCH, false },
	{ "units", GPU_TEST_UNITS, false },
};

/* Beside each, the tests that have it. */
static const struct precision {
	const char *name;
	unsigned tests;
} precisions[] = {
	{ "fp64", GPU_TEST_FLOPS | GPU_TEST_MATRIX },
	{ "fp32", GPU_TEST_FLOPS },
	{ "fp16", GPU_TEST_FLOPS | GPU_TEST_MATRIX },
	{ "tf32", GPU_TEST_MATRIX },
	{ "bf16", GPU_TEST_MATRIX },
	{ "fp8", GPU_TEST_MATRIX },
	{ "int32", GPU_TEST_INTEGER },
	{ "int24", GPU_TEST_INTEGER },
	{ "int8", GPU_TEST_INTEGER | GPU_TEST_MATRIX },
};

static const struct test_name *find_test(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(test_names); i++)
		if (strcasecmp(test_names[i].name, name) == 0)
			return &test_names[i];
	return NULL;
}

bool bench_gpu_knows(const char *test)
{
	return find_test(test) != NULL;
}

static int refuse_test(const char *test, struct error *err)
{
	error_format(err, "'%s' is no test for an OpenCL device; those are", test);
	for (size_t i = 0; i < ARRAY_LENGTH(test_names); i++)
		error_format(err, "%s%s %s", err->message, i ? "," : "", test_names[i].name);
	return -EINVAL;
}

/* Drops the arithmetic tests that lack the precision. The others move bytes, and have none. */
static int narrow_precision(const char *name, struct gpu_request *request, struct error *err)
{
	unsigned asked = request->tests & ARITHMETIC;
	const char *separator = "";

	if (!name || !asked)
		return 0;
	error_format(err, "this test has no precision '%s' on an OpenCL device; it has", name);
	for (size_t i = 0; i < ARRAY_LENGTH(precisions); i++) {
		if (!(precisions[i].tests & asked))
			continue;
		if (strcasecmp(precisions[i].name, name) == 0) {
			request->precision = precisions[i].name;
			request->tests &= precisions[i].tests | ~ARITHMETIC;
			return 0;
		}
		error_format(err, "%s%s %s", err->message, separator, precisions[i].name);
		separator = ",";
	}
	return -EINVAL;
}

static int measure(struct invocation *call, const struct gpu_request *request, struct error *err)
{
	int rc = gpu_measure_chosen(&call->devices, request, call->document, err);

	return rc < 0 ? rc : 0;
}

int bench_gpu(struct invocation *call, const struct bench_gpu_options *options, struct error *err)
{
	const struct test_name *test = options->test ? find_test(options->test) : NULL;
	struct gpu_request request = { .tests = test ? test->tests : EVERY_BENCH,
				       .kernel = test && test->is_kernel ? test->name : NULL,
				       .working_set_bytes = options->size_bytes };
	int rc;

	if (call->devices.kind == DEVICE_CPU)
		return 0;
	if (options->test && !test && call->devices.kind == DEVICE_ALL) {
		document_add_remark(call->document, FINDING_NOTE, "cpu-only-test",
				    "Only CPUs have the test '%s'.", options->test);
		return 0;
	}
	if (options->test && !test)
		return refuse_test(options->test, err);
	if (options->size_bytes && options->size_bytes < SMALLEST_SIZE_BYTES)
		return error_set(err, EINVAL, "an OpenCL device needs a size of at least %s",
				 unit_format(SMALLEST_SIZE_BYTES, UNIT_CAPACITY).text);
	if (options->precision && !(request.tests & ARITHMETIC) && call->devices.kind != DEVICE_ALL)
		return error_set(err, EINVAL, "on an OpenCL device, '%s' has no --precision",
				 options->test);
	rc = narrow_precision(options->precision, &request, err);
	return rc < 0 ? rc : measure(call, &request, err);
}

static bool matches_any(char *pattern)
{
	for (size_t i = 0; i < gpu_operation_count; i++)
		if (gpu_operation_is_chosen(&gpu_operations[i], (char *[]){ pattern, NULL }))
			return true;
	return false;
}

int insn_gpu(struct invocation *call, char *const *patterns, bool show_code, struct error *err)
{
	struct gpu_request request = { .tests = GPU_TEST_INSTRUCTIONS,
				       .patterns = patterns && *patterns ? patterns : NULL,
				       .show_code = show_code };
	bool any_matches = !request.patterns;

	if (call->devices.kind == DEVICE_CPU)
		return 0;
	for (char *const *pattern = request.patterns; pattern && *pattern; pattern++) {
		if (matches_any(*pattern))
			any_matches = true;
		else if (call->devices.kind != DEVICE_ALL)
			return error_set(err, EINVAL,
					 "no OpenCL operation matches '%s'; try a name (fma, "
					 "'native_*'), a type "
					 "(fp64, int32, local), or none for the whole table",
					 *pattern);
	}
	return any_matches ? measure(call, &request, err) : 0;
}
