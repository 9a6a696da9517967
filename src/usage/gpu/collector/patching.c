#include "usage/gpu/collector/patching.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "usage/gpu/collector/log.h"
#include "usage/gpu/collector/origins.h"

#define MOST_DEVICES 64
#define MOST_IMAGE_BYTES (2ULL << 30) /* in all */

/* Without the metrics before this one, there is nothing worth the cost. */
#define FIRST_OPTIONAL_METRIC CUDA_METRIC_PRESENT_THREADS

#define PARAMETERS(type, ...)                                        \
	(type##_Params)                                              \
	{                                                            \
		.structSize = type##_Params_STRUCT_SIZE, __VA_ARGS__ \
	}
#define SUCCEEDS(function, parameters) succeeds(#function, api.function(parameters))

#define METRIC_NAME(name, cupti_name) "smsp__sass_" cupti_name,
static const char *const metric_names[] = { CUDA_METRICS(METRIC_NAME) };

static struct configuration {
	uint64_t available; /* a bit for each metric; 0 until it is configured */
	uint64_t ids[CUDA_METRIC_COUNT];
} configurations[MOST_DEVICES];

static atomic_bool is_refused;

static bool succeeds(const char *function, CUptiResult result)
{
	if (result != CUPTI_SUCCESS && !atomic_exchange(&is_refused, true))
		log_problem(CUDA_PROBLEM_NO_COUNTS, "%s failed with %s", function,
			    api_result_name(result));
	return result == CUPTI_SUCCESS;
}

bool patching_is_possible(void)
{
	if (api.missing_for_counting && !atomic_exchange(&is_refused, true))
		log_problem(CUDA_PROBLEM_NO_COUNTS,
			    "the driver or CUPTI is older than CUDA 12.5, and lacks %s",
			    api.missing_for_counting);
	return !is_refused;
}

static bool configure(CUdevice device, struct configuration *configuration)
{
	CUpti_Device_GetChipName_Params chip =
		PARAMETERS(CUpti_Device_GetChipName, .deviceIndex = (size_t)device);
	CUpti_SassMetrics_Config wanted[CUDA_METRIC_COUNT];
	size_t count = 0;

	if (!SUCCEEDS(cuptiProfilerInitialize, &PARAMETERS(CUpti_Profiler_Initialize)) ||
	    !SUCCEEDS(cuptiDeviceGetChipName, &chip))
		return false;
	for (enum cuda_metric metric = 0; metric < CUDA_METRIC_COUNT; metric++) {
		CUpti_SassMetrics_GetProperties_Params found =
			PARAMETERS(CUpti_SassMetrics_GetProperties, .pChipName = chip.pChipName,
				   .pMetricName = metric_names[metric]);
		CUptiResult result = api.cuptiSassMetricsGetProperties(&found);

		if (result != CUPTI_SUCCESS && metric >= FIRST_OPTIONAL_METRIC)
			continue;
		if (!succeeds(metric_names[metric], result))
			return false;
		configuration->available |= 1ULL << metric;
		configuration->ids[metric] = found.metric.metricId;
		wanted[count++] =
			(CUpti_SassMetrics_Config){ found.metric.metricId,
						    CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU };
	}
	return SUCCEEDS(cuptiSassMetricsSetConfig,
			&PARAMETERS(CUpti_SassMetricsSetConfig, .numOfMetricConfig = count,
				    .pConfigs = wanted, .deviceIndex = (uint32_t)device));
}

bool patching_begin(CUcontext context, CUdevice device)
{
	return patching_is_possible() && device < MOST_DEVICES &&
	       (configurations[device].available || configure(device, &configurations[device])) &&
	       SUCCEEDS(cuptiSassMetricsEnable, &PARAMETERS(CUpti_SassMetricsEnable, .ctx = context,
							    .enableLazyPatching = true));
}

static void add_values(struct cuda_log_step *step, const CUpti_SassMetrics_InstanceValue *values,
		       size_t count, const struct configuration *configuration)
{
	for (size_t i = 0; i < count; i++)
		for (enum cuda_metric metric = 0; metric < CUDA_METRIC_COUNT; metric++)
			if (configuration->available >> metric & 1 &&
			    configuration->ids[metric] == values[i].metricId)
				step->counts[metric] += values[i].value;
}

static int compare_places(const void *left, const void *right)
{
	const CUpti_SassMetrics_Data *a = left, *b = right;

	if (a->cubinCrc != b->cubinCrc)
		return a->cubinCrc < b->cubinCrc ? -1 : 1;
	if (a->functionIndex != b->functionIndex)
		return a->functionIndex < b->functionIndex ? -1 : 1;
	return (a->pcOffset > b->pcOffset) - (a->pcOffset < b->pcOffset);
}

/* CUPTI gives a record for each metric of each instruction. */
static void log_steps(CUpti_SassMetrics_Data *records, size_t count, size_t value_count,
		      const struct configuration *configuration)
{
	const CUpti_SassMetrics_Data *logged = NULL, *next = records, *end = records + count;

	qsort(records, count, sizeof(*records), compare_places);
	while (next < end) {
		const CUpti_SassMetrics_Data *record = next;
		struct cuda_log_step step = { .offset = record->pcOffset };

		for (; next < end && compare_places(record, next) == 0; next++)
			add_values(&step, next->pInstanceValues, value_count, configuration);
		if (!step.counts[CUDA_METRIC_WARPS])
			continue;
		if (!logged || logged->cubinCrc != record->cubinCrc ||
		    logged->functionIndex != record->functionIndex)
			LOG(code, record->functionName ?: "", .image = record->cubinCrc);
		logged = record;
		log_write("step", &step, sizeof(step), NULL);
	}
}

static void collect(CUcontext context, const struct configuration *configuration, uint64_t variant)
{
	CUpti_SassMetricsGetDataProperties_Params size =
		PARAMETERS(CUpti_SassMetricsGetDataProperties, .ctx = context);
	CUpti_SassMetricsFlushData_Params flushed;
	CUpti_SassMetrics_InstanceValue *values;
	CUpti_SassMetrics_Data *records;
	size_t count;

	if (!SUCCEEDS(cuptiSassMetricsGetDataProperties, &size))
		return;
	count = size.numOfPatchedInstructionRecords;
	if (!count)
		return;
	records = calloc(count, sizeof(*records));
	values = calloc(count, size.numOfInstances * sizeof(*values));
	for (size_t i = 0; records && values && i < count; i++)
		records[i] = (CUpti_SassMetrics_Data){
			.structSize = sizeof(*records),
			.pInstanceValues = values + i * size.numOfInstances,
		};
	flushed = PARAMETERS(CUpti_SassMetricsFlushData, .ctx = context,
			     .numOfPatchedInstructionRecords = count,
			     .numOfInstances = size.numOfInstances, .pMetricsData = records);
	if (records && values && SUCCEEDS(cuptiSassMetricsFlushData, &flushed) && variant) {
		LOG(counts, NULL, .variant = variant, .metrics = configuration->available);
		log_steps(records, count, size.numOfInstances, configuration);
	}
	free(records);
	free(values);
}

void patching_end(CUcontext context, CUdevice device, uint64_t variant)
{
	collect(context, &configurations[device], variant);
	SUCCEEDS(cuptiSassMetricsDisable, &PARAMETERS(CUpti_SassMetricsDisable, .ctx = context));
}

void patching_save_image(const void *cubin, size_t size_bytes)
{
	static _Atomic uint64_t saved_bytes;
	CUpti_GetCubinCrcParams checksum = { .size = CUpti_GetCubinCrcParamsSize,
					     .cubinSize = size_bytes,
					     .cubin = cubin };
	char path[PATH_MAX];
	int fd;

	if (!patching_is_possible() || saved_bytes > MOST_IMAGE_BYTES ||
	    !log_may_write(size_bytes) || origins_within_library() ||
	    api.cuptiGetCubinCrc(&checksum) != CUPTI_SUCCESS)
		return;
	snprintf(path, sizeof(path), CUDA_LOG_IMAGE_FORMAT, log_folder(), checksum.cubinCrc,
		 hash_words(size_bytes, cubin, size_bytes));
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return;
	if (write(fd, cubin, size_bytes) != (ssize_t)size_bytes)
		unlink(path);
	saved_bytes += size_bytes;
	close(fd);
}
