/* A dump that is accepted must survive being judged and recorded. */
#include "claims/dump/dump.h"
#include "claims/overview.h"
#include "claims/record.h"
#include "claims/rules/rules.h"
#include "fuzz/targets.h"

static const char raw_dump[] = "#PLATFORMS 1\n"
			       "[X/*] CL_PLATFORM_NAME Example\n"
			       "[X/*] #DEVICES 1\n"
			       "[X/0] CL_DEVICE_NAME gfx906\n"
			       "[X/0] CL_DEVICE_VERSION OpenCL 3.0 X\n"
			       "[X/0] CL_DEVICE_TYPE CL_DEVICE_TYPE_GPU\n"
			       "[X/0] CL_DEVICE_MAX_COMPUTE_UNITS 60\n"
			       "[X/0] CL_DEVICE_MAX_WORK_ITEM_SIZES 1024 1024 64\n"
			       "[X/0] CL_DEVICE_GLOBAL_MEM_SIZE 17163091968\n"
			       "[X/0] CL_DEVICE_SINGLE_FP_CONFIG CL_FP_DENORM | CL_FP_FMA\n"
			       "[X/0] CL_DEVICE_LINKER_AVAILABLE CL_FALSE\n"
			       "[X/0] CL_DEVICE_EXTENSIONS_WITH_VERSION cl_khr_fp64:0x400000\n";

static const char human_dump[] = "Number of platforms    1\n"
				 "  Platform Name        Example\n"
				 "Number of devices      1\n"
				 "  Device Name          Tahiti\n"
				 "  Device Version       OpenCL 1.2 X\n"
				 "  Device Type          GPU\n"
				 "  Max clock frequency  925MHz\n"
				 "  Max work item sizes  256x256x256\n"
				 "  Preferred / native vector sizes\n"
				 "    half               1 / 1  (n/a)\n"
				 "  Single-precision Floating-point support  (core)\n"
				 "    Denormals          No\n"
				 "  Global memory size   3221225472 (3GiB)\n"
				 "  Device Extensions    cl_khr_fp64 cl_khr_icd\n";

static const char pasted_dump[] = "0: Number of devices  2\n"
				  "0:   Device Name        Example\n"
				  "1:   Device Name        Other\n"
				  "0:   Device Extensions  cl_khr_fp64 cl_k\n"
				  "hr_icd cl_khr_spir\n"
				  "0:   Device OpenCL C features  __opencl_\n"
				  "c_int64  0xc00000 (3.0.0)\n"
				  "0: [...]\n"
				  "0:   Device Type  GPU Device Profile FU\n";

static const char json_dump[] =
	"{\"platforms\": [{\"CL_PLATFORM_NAME\": \"Example\"}], \"devices\": [{\"online\": [{"
	"\"CL_DEVICE_NAME\": \"X\", \"CL_DEVICE_VERSION\": \"OpenCL 2.0 X\", "
	"\"CL_DEVICE_TYPE\": {\"raw\": 4, \"type\": [\"CL_DEVICE_TYPE_GPU\"]}, "
	"\"CL_DEVICE_MAX_WORK_ITEM_SIZES\": [4, 4, 4], \"CL_DEVICE_LINKER_AVAILABLE\": false}]}]}";

static bool run_dump(const char *text, size_t size_bytes)
{
	const struct device_choice every = { 0 };
	struct inventory inventory;
	struct error err = { "" };
	struct document *saved;
	struct document *document;

	if (!fuzz_accepted(dump_load(fuzz_as_file(text, size_bytes), &inventory, &saved, &err),
			   &err))
		return false;
	document = document_new(NULL);
	overview_describe(&inventory, &every, document);
	record_inventory(&inventory, &every, document);
	rules_judge(&inventory, &every, true, document);
	document_free(document);
	document_free(saved);
	inventory_release(&inventory);
	return true;
}

const struct fuzz_target fuzz_dump = {
	.name = "dumps",
	.run = run_dump,
	.seeds = (const char *const[]){ raw_dump, human_dump, pasted_dump, json_dump,
					"Device Name X\n", NULL },
};
