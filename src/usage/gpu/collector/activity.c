#include "usage/gpu/collector/activity.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "usage/gpu/collector/log.h"

#define BUFFER_BYTES (1 << 20)
#define RECORD_ALIGNMENT 8

/* A process that is killed loses the launches of about this long. */
#define FLUSH_NANOSECONDS (200 * NANOSECONDS_PER_MILLISECOND)

/* So that CUPTI's own thread never flushes at a moment of its choosing. */
#define OWN_FLUSH_MILLISECONDS (24 * 3600 * 1000)

/* Far more than the driver calls that a program makes between two flushes. */
#define TAG_SLOTS (1 << 20)

/* Later versions of each record only add to its end. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;

static const CUpti_ActivityKind kinds[] = {
	CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
	CUPTI_ACTIVITY_KIND_MEMCPY,
	CUPTI_ACTIVITY_KIND_MEMCPY2,
	CUPTI_ACTIVITY_KIND_MEMSET,
};

static struct slot {
	struct launch_variant *variant;
	uint64_t range;
	_Atomic uint32_t correlation;
} slots[TAG_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map described;
static uint64_t lost_records;
static _Atomic uint64_t next_flush;
static uint64_t clock_offset; /* from CUPTI's clock to the log's */

void activity_tag(uint32_t correlation, const struct activity_tag *tag)
{
	struct slot *slot = &slots[correlation % TAG_SLOTS];

	slot->variant = tag->variant;
	slot->range = tag->range;
	slot->correlation = correlation;
}

static struct activity_tag tag_of(const kernel_record *kernel)
{
	const struct slot *slot = &slots[kernel->correlationId % TAG_SLOTS];
	struct activity_tag tag = { 0 };

	if (slot->correlation == kernel->correlationId)
		tag = (struct activity_tag){ slot->variant, slot->range };
	if (kernel->graphNodeId)
		tag.variant = variants_of_node(kernel->graphNodeId);
	/* A graph can be updated to run other kernels. */
	if (kernel->graphNodeId && tag.variant &&
	    tag.variant->shape->function->symbol_hash != variants_hash_symbol(kernel->name))
		tag.variant = NULL;
	return tag;
}

/* Of a kernel whose launch we did not see, as in a graph that was built node by node. */
static uint64_t key_of_unseen(const kernel_record *kernel)
{
	const int64_t sizes[] = { kernel->gridX,
				  kernel->gridY,
				  kernel->gridZ,
				  kernel->blockX,
				  kernel->blockY,
				  kernel->blockZ,
				  (int64_t)kernel->graphNodeId };

	return hash_words(variants_hash_symbol(kernel->name), sizes, sizeof(sizes));
}

static void describe(uint64_t key, const struct launch_variant *variant,
		     const kernel_record *kernel)
{
	if (map_get(&described, key))
		return;
	map_put(&described, key, &described);
	LOG(variant, kernel->name ?: "", .variant = key, .shape = variant ? variant->shape->key : 0,
	    .grid = { kernel->gridX, kernel->gridY, kernel->gridZ },
	    .block = { kernel->blockX, kernel->blockY, kernel->blockZ },
	    .registers = kernel->registersPerThread,
	    .shared_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
	    .call = variant ? variant->call : 0, .opens_call = variant && variant->opens_call,
	    .in_graph = kernel->graphNodeId != 0);
}

static bool is_timed(uint64_t start, uint64_t end)
{
	lost_records += !start || end < start;
	return start && end >= start;
}

static void log_kernel(const kernel_record *kernel)
{
	struct activity_tag tag = tag_of(kernel);
	uint64_t key = tag.variant ? tag.variant->key : key_of_unseen(kernel);
	uint64_t nanoseconds = kernel->end - kernel->start;

	if (!is_timed(kernel->start, kernel->end))
		return;
	describe(key, tag.variant, kernel);
	LOG(kernel, NULL, .device = kernel->deviceId, .stream = kernel->streamId,
	    .start = kernel->start + clock_offset, .end = kernel->end + clock_offset,
	    .variant = key, .range = tag.range);
	if (!tag.variant)
		return;
	tag.variant->nanoseconds = nanoseconds;
	if (nanoseconds > tag.variant->shape->longest_nanoseconds)
		tag.variant->shape->longest_nanoseconds = nanoseconds;
}

static enum cuda_copy_kind kind_of_copy(CUpti_ActivityMemcpyKind kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return CUDA_COPY_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return CUDA_COPY_TO_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
		return CUDA_COPY_TO_PEER;
	default:
		return CUDA_COPY_ON_DEVICE;
	}
}

#define LOG_COPY(record, copy_kind, pageable)                                             \
	LOG(copy, NULL, .device = (record)->deviceId, .stream = (record)->streamId,       \
	    .start = (record)->start + clock_offset, .end = (record)->end + clock_offset, \
	    .kind = (copy_kind), .is_pageable = (pageable), .bytes = (record)->bytes)

/* A copy between GPUs starts with the same fields as any other. */
static void log_record(const CUpti_Activity *record)
{
	const CUpti_ActivityMemset4 *fill = (const void *)record;
	const copy_record *copy = (const void *)record;

	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		log_kernel((const void *)record);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY:
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		if (is_timed(copy->start, copy->end))
			LOG_COPY(copy, kind_of_copy(copy->copyKind),
				 copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
					 copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
		break;
	case CUPTI_ACTIVITY_KIND_MEMSET:
		if (is_timed(fill->start, fill->end))
			LOG_COPY(fill, CUDA_COPY_FILL, false);
		break;
	default:
		break;
	}
}

static void give_buffer(uint8_t **buffer, size_t *size_bytes, size_t *most_records)
{
	*buffer = aligned_alloc(RECORD_ALIGNMENT, BUFFER_BYTES);
	*size_bytes = *buffer ? BUFFER_BYTES : 0;
	*most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
			size_t used_bytes)
{
	CUpti_Activity *record = NULL;
	size_t dropped = 0;

	(void)size_bytes;
	api.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
	pthread_mutex_lock(&lock);
	lost_records += dropped;
	while (api.cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS)
		log_record(record);
	pthread_mutex_unlock(&lock);
	free(buffer);
}

CUptiResult activity_start(void)
{
	CUptiResult result = api.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
	uint64_t theirs = 0;

	api.cuptiActivityFlushPeriod(OWN_FLUSH_MILLISECONDS);
	for (size_t i = 0; i < ARRAY_LENGTH(kinds) && result == CUPTI_SUCCESS; i++)
		result = api.cuptiActivityEnable(kinds[i]);
	if (result == CUPTI_SUCCESS)
		result = api.cuptiGetTimestamp(&theirs);
	clock_offset = log_now() - theirs;
	return result;
}

void activity_time_kernels(bool is_on)
{
	(is_on ? api.cuptiActivityEnable :
		 api.cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool activity_flush_is_due(void)
{
	return log_now() >= next_flush;
}

void activity_flush(void)
{
	next_flush = log_now() + FLUSH_NANOSECONDS;
	api.cuptiActivityFlushAll(0);
	log_flush();
}

uint64_t activity_stop(void)
{
	api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		api.cuptiActivityDisable(kinds[i]);
	return lost_records;
}
