#include "assay/devices.h"

#include <stdlib.h>

#include "assay/claims.h"
#include "platform/host/sysfs.h"
#include "platform/opencl/nodes.h"

void devices_mention_passed_over(const struct device_choice *choice, struct document *document)
{
	char *gpus = choice->given ? NULL : gpu_nodes_describe(sysfs_root());

	if (gpus)
		document_add_remark(document, FINDING_NOTE, "gpus-passed-over",
				    "Not measured: %s. Add -d gpu or -d all to put load on GPUs.",
				    gpus);
	free(gpus);
}

const struct gpu_request devices_roofline_tests = {
	.tests = GPU_TEST_FLOPS | GPU_TEST_MATRIX | GPU_TEST_LATENCY | GPU_TEST_STREAM |
		 GPU_TEST_CACHE | GPU_TEST_LOCAL,
};

int devices_survey(const struct device_choice *choice, struct document *document, struct error *err)
{
	int rc = claims_gather(choice, document, err);

	devices_mention_passed_over(choice, document);
	if (rc == 0)
		rc = gpu_measure_chosen(choice, &devices_roofline_tests, document, err);
	return rc < 0 ? rc : 0;
}
