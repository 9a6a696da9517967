/* The fake libcupti's callbacks and activity records, which serve one client. */
#include <pthread.h>
#include <stdlib.h>

#include "fake.h"

#define DEFAULT_VERSION 130401
#define MOST_IDS 1024
#define STREAM 7

union record {
	CUpti_ActivityKernel9 kernel;
	CUpti_ActivityMemcpy5 copy;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][MOST_IDS];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size_bytes, used_bytes;

bool fake_refuses(const char *function)
{
	return strcmp(getenv("FAKE_CUPTI_REFUSE") ?: "", function) == 0;
}

uint32_t fake_cupti_version(void)
{
	const char *version = getenv("FAKE_CUPTI_VERSION");

	return version ? (uint32_t)strtoul(version, NULL, 10) : DEFAULT_VERSION;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = fake_cupti_version();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
	*text = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ?
			"CUPTI_ERROR_INSUFFICIENT_PRIVILEGES" :
			"CUPTI_ERROR_UNKNOWN";
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
	*timestamp = fake_now();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
	*id = (uint64_t)node;
	return CUPTI_SUCCESS;
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	if (enabled[domain][id])
		callback(NULL, domain, id, data);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
			   void *context)
{
	(void)context;
	if (fake_refuses(__func__))
		return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
	if (fake_tool.notify)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*subscriber = (CUpti_SubscriberHandle)enabled;
	callback = function;
	fake_tool.notify = notify;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	(void)subscriber;
	fake_tool.notify = NULL;
	memset(enabled, 0, sizeof(enabled));
	return CUPTI_SUCCESS;
}

#define NAME(function) [CUPTI_DRIVER_TRACE_CBID_##function] = #function

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
	static const char *const names[MOST_IDS] = {
		NAME(cuGraphInstantiateWithFlags), NAME(cuLaunchKernel),     NAME(cuGraphLaunch),
		NAME(cuStreamBeginCapture_v2),	   NAME(cuStreamEndCapture), NAME(cuModuleLoadData),
		NAME(cuFuncGetParamInfo),
	};

	(void)domain;
	*name = id < MOST_IDS ? names[id] : NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds)
{
	(void)milliseconds;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
	request = NULL;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	(void)subscriber;
	enabled[domain][id] = enable;
	return CUPTI_SUCCESS;
}

static void hand_over(void)
{
	if (buffer)
		complete(NULL, 0, buffer, size_bytes, used_bytes);
	buffer = NULL;
	used_bytes = 0;
}

static void add_record(const union record *record)
{
	size_t most_records;

	pthread_mutex_lock(&lock);
	if (used_bytes + sizeof(*record) > size_bytes)
		hand_over();
	if (!buffer)
		request(&buffer, &size_bytes, &most_records);
	memcpy(buffer + used_bytes, record, sizeof(*record));
	used_bytes += sizeof(*record);
	pthread_mutex_unlock(&lock);
}

static void ran(const struct fake_launch *launch)
{
	add_record(&(union record){ .kernel = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						.start = launch->start,
						.end = launch->end,
						.streamId = STREAM,
						.registersPerThread = 32,
						.gridX = (int)launch->blocks,
						.gridY = 1,
						.gridZ = 1,
						.blockX = (int)launch->threads,
						.blockY = 1,
						.blockZ = 1,
						.correlationId = launch->correlation,
						.name = launch->function->name,
						.graphNodeId = launch->node } });
}

static void copied(uint64_t start, uint64_t end, size_t bytes)
{
	add_record(&(union record){ .copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
					      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
					      .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
					      .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
					      .bytes = bytes,
					      .streamId = STREAM,
					      .start = start,
					      .end = end } });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	if (request)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	request = requested;
	complete = completed;
	return CUPTI_SUCCESS;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool is_on)
{
	if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		fake_tool.ran = is_on ? ran : NULL;
	if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		fake_tool.copied = is_on ? copied : NULL;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	return set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	return set_kind(kind, false);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	(void)flags;
	fake_note_flush();
	pthread_mutex_lock(&lock);
	hand_over();
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t valid_bytes,
				       CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : records;

	*record = (CUpti_Activity *)next;
	return next < records + valid_bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
	(void)context, (void)stream;
	*dropped = 0;
	return CUPTI_SUCCESS;
}
