/* The fake libcupti's SASS metrics. Every kernel has the same three instructions: one that starts
 * it, a load of its second argument's number of words, and a store of as many. */
#include "fake.h"

#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#define WARP 32
#define WORDS_A_SECTOR 8
#define INSTRUCTIONS 3
#define INSTRUCTION_BYTES 16
#define MOST_METRICS 64
#define MISCOUNTING_VERSION 130001
#define CHECKSUM 0x1234

static const char *names[MOST_METRICS];
static size_t name_count;
static uint64_t configured[MOST_METRICS];
static size_t configured_count;
static struct fake_launch counted;
static unsigned count_of_counted;

static CUptiResult unless_refused(const char *function)
{
	return fake_refuses(function) ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *parameters)
{
	(void)parameters;
	return unless_refused(__func__);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *parameters)
{
	parameters->pChipName = "GH100";
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *parameters)
{
	parameters->cubinCrc = CHECKSUM;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *parameters)
{
	names[name_count] = parameters->pMetricName + strlen("smsp__sass_");
	parameters->metric.metricId = name_count++;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *parameters)
{
	for (size_t i = 0; i < parameters->numOfMetricConfig; i++)
		configured[configured_count++] = parameters->pConfigs[i].metricId;
	return CUPTI_SUCCESS;
}

static void patched(const struct fake_launch *launch)
{
	if (fake_cupti_version() != MISCOUNTING_VERSION || !count_of_counted++)
		counted = *launch;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *parameters)
{
	(void)parameters;
	if (fake_refuses(__func__))
		return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
	counted.function = NULL;
	fake_tool.patched_launches = 0;
	fake_tool.patched = patched;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *parameters)
{
	(void)parameters;
	fake_tool.patched = NULL;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *parameters)
{
	parameters->numOfPatchedInstructionRecords =
		counted.function ? INSTRUCTIONS * configured_count : 0;
	parameters->numOfInstances = 1;
	return CUPTI_SUCCESS;
}

static uint64_t value_of(const char *metric, size_t instruction)
{
	uint64_t threads = instruction ? counted.size : (uint64_t)counted.blocks * counted.threads;

	if (strstr(metric, "thread_inst_executed"))
		return threads;
	if (strstr(metric, "sectors_mem_global"))
		return instruction ? threads / WORDS_A_SECTOR : 0;
	if (!strcmp(metric, "inst_executed") || (instruction && strstr(metric, "tags")) ||
	    (instruction == INSTRUCTIONS - 1 && strstr(metric, "op_global_st")))
		return threads / WARP;
	return 0;
}

/* Kernels that are being timed count nothing. */
CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *parameters)
{
	for (size_t i = 0; i < INSTRUCTIONS * configured_count; i++) {
		CUpti_SassMetrics_Data *record = &parameters->pMetricsData[i];
		uint64_t metric = configured[i / INSTRUCTIONS];

		record->cubinCrc = CHECKSUM;
		record->functionName = counted.function->name;
		record->pcOffset = i % INSTRUCTIONS * INSTRUCTION_BYTES;
		record->pInstanceValues[0] = (CUpti_SassMetrics_InstanceValue){
			metric, fake_tool.ran ? 0 : value_of(names[metric], i % INSTRUCTIONS)
		};
	}
	return CUPTI_SUCCESS;
}
