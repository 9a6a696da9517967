#include "usage/gpu/collector/arguments.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "usage/gpu/collector/log.h"

/* As an fp32 number this is 5e-10, and as a size 805 million. */
#define SMALLEST_REAL 0x30000000U

/* The driver maps device memory where mmap() puts things, and so within this of our own code. */
#define MAPPED_REACH_BYTES (1ULL << 41)
#define ADDRESS_BITS 48

struct argument_layout arguments_layout(CUfunction function)
{
	struct argument_layout layout = { 0 };
	struct argument_place place;
	CUfunction loaded;

	if (api.missing_for_counting)
		return layout;
	if (api.cuKernelGetFunction(&loaded, (CUkernel)function) != CUDA_SUCCESS)
		loaded = function;
	while (api.cuFuncGetParamInfo(loaded, layout.count, &place.offset, &place.size_bytes) ==
	       CUDA_SUCCESS)
		*ARRAY_APPEND(layout.places, layout.count) = place;
	return layout;
}

/* Its bytes, or NULL. A packed buffer may be shorter than the layout. */
static const char *argument_at(const struct collector_launch *launch,
			       const struct argument_layout *layout, size_t index)
{
	const struct argument_place *place = &layout->places[index];
	const char *packed = NULL;
	size_t packed_bytes = 0;

	if (launch->arguments)
		return launch->arguments[index];
	for (void **option = launch->extra; option && *option; option += 2) {
		if (option[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			packed = option[1];
		else if (option[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			packed_bytes = *(const size_t *)option[1];
	}
	return packed && place->offset + place->size_bytes <= packed_bytes ?
		       packed + place->offset :
		       NULL;
}

static void visit_words(const struct collector_launch *launch, const struct argument_layout *layout,
			void (*visit)(uint64_t word, void *context), void *context)
{
	for (size_t i = 0; i < layout->count; i++) {
		const char *bytes = argument_at(launch, layout, i);
		size_t size_bytes = bytes ? layout->places[i].size_bytes : 0;

		for (size_t at = 0; at < size_bytes; at += sizeof(uint64_t)) {
			uint64_t word = 0;

			if (size_bytes - at >= sizeof(word))
				memcpy(&word, bytes + at, sizeof(word));
			else
				memcpy(&word, bytes + at, size_bytes - at);
			/* A byte that is no truth value is mostly an empty structure's stray one.
			 */
			if (size_bytes == 1 && word > 1)
				word = 0;
			visit(word, context);
		}
	}
}

static uint64_t if_size(uint32_t half)
{
	return half < SMALLEST_REAL ? half : 0;
}

static void add_to_hash(uint64_t word, void *context)
{
	uint64_t *hash = context;
	bool is_address =
		word > (uintptr_t)add_to_hash - MAPPED_REACH_BYTES && !(word >> ADDRESS_BITS);
	uint64_t sizes = is_address ? 0 : if_size(word >> 32) << 32 | if_size((uint32_t)word);

	*hash = hash_words(*hash, &sizes, sizeof(sizes));
}

uint64_t arguments_hash(const struct collector_launch *launch, const struct argument_layout *layout)
{
	uint64_t hash = HASH_START;

	visit_words(launch, layout, add_to_hash, &hash);
	return hash;
}

static void log_if_buffer(uint64_t word, void *context)
{
	CUdeviceptr base;
	size_t size_bytes;

	(void)context;
	if (word >> 32 && !(word >> ADDRESS_BITS) &&
	    api.cuMemGetAddressRange_v2(&base, &size_bytes, word) == CUDA_SUCCESS)
		LOG(buffer, NULL, .address = word, .end = base + size_bytes);
}

void arguments_log_buffers(const struct collector_launch *launch,
			   const struct argument_layout *layout)
{
	visit_words(launch, layout, log_if_buffer, NULL);
}
