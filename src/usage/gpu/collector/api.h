/* CUPTI and the CUDA driver, opened at run time so that the collector links to neither. */
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdbool.h>

#define API_TIMING_FUNCTIONS(FUNCTION)              \
	FUNCTION(cuptiGetResultString)              \
	FUNCTION(cuptiGetTimestamp)                 \
	FUNCTION(cuptiSubscribe)                    \
	FUNCTION(cuptiUnsubscribe)                  \
	FUNCTION(cuptiFinalize)                     \
	FUNCTION(cuptiGetCallbackName)              \
	FUNCTION(cuptiActivityFlushPeriod)          \
	FUNCTION(cuptiEnableCallback)               \
	FUNCTION(cuptiActivityRegisterCallbacks)    \
	FUNCTION(cuptiActivityEnable)               \
	FUNCTION(cuptiActivityDisable)              \
	FUNCTION(cuptiActivityFlushAll)             \
	FUNCTION(cuptiActivityGetNextRecord)        \
	FUNCTION(cuptiActivityGetNumDroppedRecords) \
	FUNCTION(cuptiGetGraphNodeId)               \
	FUNCTION(cuDeviceGetCount)                  \
	FUNCTION(cuDeviceGetName)                   \
	FUNCTION(cuDeviceGetAttribute)

#define API_COUNTING_FUNCTIONS(FUNCTION)            \
	FUNCTION(cuptiProfilerInitialize)           \
	FUNCTION(cuptiDeviceGetChipName)            \
	FUNCTION(cuptiGetCubinCrc)                  \
	FUNCTION(cuptiSassMetricsGetProperties)     \
	FUNCTION(cuptiSassMetricsSetConfig)         \
	FUNCTION(cuptiSassMetricsEnable)            \
	FUNCTION(cuptiSassMetricsDisable)           \
	FUNCTION(cuptiSassMetricsGetDataProperties) \
	FUNCTION(cuptiSassMetricsFlushData)         \
	FUNCTION(cuCtxGetDevice)                    \
	FUNCTION(cuCtxSynchronize)                  \
	FUNCTION(cuCtxRecordEvent)                  \
	FUNCTION(cuEventCreate)                     \
	FUNCTION(cuEventQuery)                      \
	FUNCTION(cuEventDestroy_v2)                 \
	FUNCTION(cuKernelGetFunction)               \
	FUNCTION(cuFuncGetParamInfo)                \
	FUNCTION(cuMemGetAddressRange_v2)

#define API_MEMBER(name) __typeof__(name) *(name);

/* A counting function is NULL if CUPTI or the driver is too old to have it. */
extern struct collector_api {
	API_TIMING_FUNCTIONS(API_MEMBER)
	API_COUNTING_FUNCTIONS(API_MEMBER)
	const char *missing_for_counting; /* the first such function, or NULL */
} api;

/* False, with the problem logged, if kernels can't be timed. */
bool api_open(const char *cupti_path);

const char *api_result_name(CUptiResult result);
