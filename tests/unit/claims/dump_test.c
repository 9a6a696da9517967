/* Reading dumps of OpenCL claims. */
#include "support/unit.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/rules/rules.h"

/* Each breaks one rule, and keeps others that a fragment of it would seem to break. */
static const char human[] = "Number of platforms  1\n"
			    "  Platform Name  P\n"
			    "  Platform Version  OpenCL 3.0 x\n"
			    "\n"
			    "  Platform Name  P\n"
			    "Number of devices  1\n"
			    "  Device Name  D\n"
			    "  Device Version  OpenCL 3.0 (x)\n"
			    "  Device Vendor ID  0x1002\n"
			    "  Device Profile  FULL_PROFILE\n"
			    "  Compiler Available  Yes\n"
			    "  Linker Available  No\n"
			    "  Device OpenCL C all versions  OpenCL C  0x400000 (1.0.0)\n"
			    "     OpenCL C  0x401000 (1.1.0)\n"
			    "     OpenCL C  0x402000 (1.2.0)\n"
			    "     OpenCL C  0xc00000 (3.0.0)\n"
			    "  Max work item dimensions  3\n"
			    "  Max work item sizes  1024x1024x64\n"
			    "    half  2 / 2  (cl_khr_fp16)\n"
			    "  Single-precision Floating-point support  (core)\n"
			    "    Denormals  No\n"
			    "    Infinity and NANs  Yes\n"
			    "    Round to nearest  Yes\n"
			    "  Atomic memory capabilities  relaxed, work-group scope\n"
			    "  printf() buffer size  1048576 (1024KiB)\n"
			    "  Device Extensions  cl_khr_byte_addressable_store "
			    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
			    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "
			    "cl_khr_fp16\n";

static const char raw[] =
	"#PLATFORMS  1\n"
	"[X/*]  #DEVICES  1\n"
	"[X/0]  CL_DEVICE_VERSION  OpenCL 3.0 x\n"
	"[X/0]  CL_DEVICE_PROFILE  FULL_PROFILE\n"
	"[X/0]  CL_DEVICE_COMPILER_AVAILABLE  CL_TRUE\n"
	"[X/0]  CL_DEVICE_LINKER_AVAILABLE  CL_FALSE\n"
	"[X/0]  CL_DEVICE_OPENCL_C_ALL_VERSIONS  OpenCL C:0x400000 OpenCL C:0x401000 "
	"OpenCL C:0x402000 OpenCL C:0xc00000\n"
	"[X/0]  CL_DEVICE_SINGLE_FP_CONFIG  CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST\n"
	"[X/0]  CL_DEVICE_PARTITION_MAX_SUB_DEVICES  1\n"
	"[X/0]  CL_DEVICE_PARTITION_PROPERTIES  CL_NONE\n";

static const char json[] =
	"{ \"platforms\" : [ { \"CL_PLATFORM_NAME\" : \"P\" } ], \"devices\" : [ { \"online\" : [ "
	"{ "
	"\"CL_DEVICE_VERSION\" : \"OpenCL 3.0 x\", \"CL_DEVICE_PROFILE\" : \"FULL_PROFILE\", "
	"\"CL_DEVICE_COMPILER_AVAILABLE\" : true, \"CL_DEVICE_LINKER_AVAILABLE\" : false, "
	"\"CL_DEVICE_OPENCL_C_ALL_VERSIONS\" : {\"OpenCL C\" : { \"raw\" : 4194304 }, "
	"\"OpenCL C\" : { \"raw\" : 4198400 }, \"OpenCL C\" : { \"raw\" : 4202496 }, "
	"\"OpenCL C\" : { \"raw\" : 12582912 } }, \"CL_DEVICE_MAX_WORK_ITEM_SIZES\" : [8, 8, 8 ], "
	"\"CL_DEVICE_PRINTF_BUFFER_SIZE\" : 1048576 } ] } ] }";

/* Returns the number of findings, all of which must be of `rule`. */
static size_t judge_start(const char *text, size_t length, const char *rule)
{
	char *start = text_format("%.*s", (int)length, text);
	struct document *document = document_new(NULL);
	struct inventory inventory = { 0 };
	size_t count;

	assert_true(*text == '{' ? dump_read_json(start, length, &inventory) :
				   dump_read_lines(start, &inventory));
	assert_true(inventory.platform_count <= 2 && inventory.device_count <= 2);
	rules_judge(&inventory, &(struct device_choice){ 0 }, false, document);
	count = document->finding_count;
	for (size_t i = 0; i < count; i++)
		if (!text_equal(document->findings[i].id, rule))
			fail_msg("%s after '%.*s'", document->findings[i].id, (int)length, text);
	inventory_release(&inventory);
	document_free(document);
	free(start);
	return count;
}

static void cut_everywhere(const char *text, const char *rule)
{
	size_t count = 0;

	for (size_t length = 0; length <= strlen(text); length++) {
		size_t now = judge_start(text, length, rule);

		assert_true(now >= count);
		count = now;
	}
	assert_int_equal(count, 1);
}

static void a_dump_cut_at_any_byte_gains_no_finding(void **state)
{
	struct error err;
	char *sdk;

	(void)state;
	cut_everywhere(human, "linker-required");
	cut_everywhere(raw, "linker-required");
	cut_everywhere(json, "linker-required");
	assert_int_equal(file_read_input(SOURCE_ROOT "/tests/fixtures/opencl/amd-sdk.txt",
					 DUMP_LIMIT_BYTES, &sdk, NULL, &err),
			 0);
	cut_everywhere(sdk, "local-memory-minimum");
	free(sdk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_cut_at_any_byte_gains_no_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
