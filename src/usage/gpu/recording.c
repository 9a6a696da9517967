#include "usage/gpu/recording.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

struct gpu_recording *gpu_recording_new(struct symbols *symbols, double start_seconds)
{
	struct gpu_recording *recording = memory_alloc(1, sizeof(*recording));

	recording->account = gpu_account_new(start_seconds);
	recording->origins = profile_new(symbols, start_seconds);
	recording->start_seconds = start_seconds;
	return recording;
}

static bool has_id(const struct gpu_recording *recording, const char *id)
{
	for (size_t i = 0; i < recording->device_count; i++)
		if (text_equal(recording->devices[i]->id, id))
			return true;
	return false;
}

struct gpu_device *gpu_recording_device(struct gpu_recording *recording,
					const struct cuda_log_device *facts, const char *name)
{
	struct gpu_device *device;
	char *id = NULL;

	for (size_t i = 0; i < recording->device_count; i++)
		if (recording->devices[i]->facts.identity == facts->identity)
			return recording->devices[i];
	for (uint64_t number = facts->ordinal; !id || has_id(recording, id); number++) {
		free(id);
		id = text_format("cuda:%" PRIu64, number);
	}
	device = memory_alloc(1, sizeof(*device));
	*device = (struct gpu_device){ .id = id, .name = text_to_printable(name), .facts = *facts };
	return *ARRAY_APPEND(recording->devices, recording->device_count) = device;
}

static struct gpu_kernel *find_kernel(struct gpu_recording *recording, struct gpu_device *device,
				      const char *symbol)
{
	uint64_t key = text_hash(symbol) ^ (uintptr_t)device;
	struct gpu_kernel *kernel = map_get(&recording->kernels_by_name, key);

	if (kernel)
		return kernel;
	kernel = memory_alloc(1, sizeof(*kernel));
	*kernel = (struct gpu_kernel){ .device = device,
				       .symbol = symbol,
				       .name = cuda_kernel_name(symbol),
				       .traits = cuda_kernel_traits(symbol) };
	map_put(&recording->kernels_by_name, key, kernel);
	return *ARRAY_APPEND(recording->kernels, recording->kernel_count) = kernel;
}

/* A variant whose only launch was counted has no description and no time. It takes them from those
 * of its shape. */
static void take_from_siblings(const struct gpu_recording *recording, struct gpu_variant *variant)
{
	const struct gpu_variant *sibling = NULL;
	double seconds = 0, launches = 0;
	uint64_t key = variant->facts.variant;

	for (size_t i = 0; i < recording->variant_count; i++) {
		const struct gpu_variant *other = recording->variants[i];

		if (other->symbol && other->timed_launches &&
		    other->facts.shape == variant->facts.shape) {
			sibling = other;
			seconds += other->timed_seconds;
			launches += (double)other->timed_launches;
		}
	}
	if (!sibling)
		return;
	variant->symbol = text_copy(sibling->symbol);
	variant->facts = sibling->facts;
	variant->facts.variant = key;
	variant->seconds = seconds / launches;
}

static void time_variants(struct gpu_recording *recording)
{
	for (size_t i = 0; i < recording->variant_count; i++) {
		struct gpu_variant *variant = recording->variants[i];

		if (variant->timed_launches)
			variant->seconds = variant->timed_seconds / (double)variant->timed_launches;
		else if (variant->counts && !variant->symbol)
			take_from_siblings(recording, variant);
	}
}

static void gather_batch(struct gpu_recording *recording, struct gpu_batch *batch)
{
	struct gpu_variant *variant = batch->variant;
	double untimed_seconds =
		(double)(batch->launches - batch->timed_launches) * variant->seconds;
	struct gpu_kernel *kernel;

	if (!variant->symbol)
		return;
	kernel = batch->kernel = find_kernel(recording, batch->device, variant->symbol);
	variant->kernel = variant->kernel ?: kernel;
	batch->seconds += untimed_seconds;
	gpu_account_restore(recording->account, &batch->device->track, untimed_seconds);
	*ARRAY_APPEND(kernel->batches, kernel->batch_count) = batch;
	kernel->launches += batch->launches;
	kernel->seconds += batch->seconds;
}

static int compare_names(const void *left, const void *right)
{
	const struct gpu_kernel *a = *(struct gpu_kernel *const *)left;
	const struct gpu_kernel *b = *(struct gpu_kernel *const *)right;

	return strcmp(a->device->id, b->device->id) ?:
		       strcmp(a->name, b->name)	    ?:
						      strcmp(a->symbol, b->symbol);
}

static int compare_times(const void *left, const void *right)
{
	const struct gpu_kernel *a = *(struct gpu_kernel *const *)left;
	const struct gpu_kernel *b = *(struct gpu_kernel *const *)right;

	return (a->seconds < b->seconds) - (a->seconds > b->seconds) ?: compare_names(left, right);
}

/* By their symbols, so that two runs of a program agree. */
static void number_namesakes(struct gpu_kernel **kernels, size_t count)
{
	qsort(kernels, count, sizeof(*kernels), compare_names);
	for (size_t first = 0, i = 1; i < count; i++) {
		if (kernels[i]->device == kernels[first]->device &&
		    text_equal(kernels[i]->name, kernels[first]->name))
			text_append(&kernels[i]->name, " (%zu)", i - first + 1);
		else
			first = i;
	}
}

void gpu_recording_finish(struct gpu_recording *recording, double end_seconds)
{
	gpu_account_finish(recording->account, end_seconds);
	profile_finish(recording->origins, end_seconds);
	time_variants(recording);
	for (size_t i = 0; i < recording->batch_count; i++)
		gather_batch(recording, recording->batches[i]);
	if (!recording->kernel_count)
		return;
	number_namesakes(recording->kernels, recording->kernel_count);
	qsort(recording->kernels, recording->kernel_count, sizeof(*recording->kernels),
	      compare_times);
}

void gpu_counts_free(struct gpu_counts *counts)
{
	if (!counts)
		return;
	for (size_t i = 0; i < counts->code_count; i++) {
		free(counts->codes[i].image);
		free(counts->codes[i].symbol);
		free(counts->codes[i].steps);
	}
	free(counts->codes);
	free(counts->buffers);
	free(counts);
}

static void free_device(struct gpu_device *device)
{
	free(device->id);
	free(device->name);
	free(device);
}

static void free_kernel(struct gpu_kernel *kernel)
{
	free(kernel->name);
	free(kernel->batches);
	free(kernel);
}

static void free_variant(struct gpu_variant *variant)
{
	gpu_counts_free(variant->counts);
	free(variant->symbol);
	free(variant->origins);
	free(variant);
}

static void free_call(struct gpu_call *call)
{
	free(call->function);
	free(call);
}

static void free_range(struct gpu_range *range)
{
	free(range->name);
	free(range);
}

#define FREE_ALL(items, count, release)              \
	do {                                         \
		for (size_t i = 0; i < (count); i++) \
			release((items)[i]);         \
		free(items);                         \
	} while (0)

void gpu_recording_free(struct gpu_recording *recording)
{
	if (!recording)
		return;
	FREE_ALL(recording->devices, recording->device_count, free_device);
	FREE_ALL(recording->kernels, recording->kernel_count, free_kernel);
	FREE_ALL(recording->variants, recording->variant_count, free_variant);
	FREE_ALL(recording->batches, recording->batch_count, free);
	FREE_ALL(recording->calls, recording->call_count, free_call);
	FREE_ALL(recording->ranges, recording->range_count, free_range);
	FREE_ALL(recording->decoded, recording->decoded_count, sass_free);
	for (enum cuda_problem problem = 0; problem < CUDA_PROBLEM_COUNT; problem++)
		free(recording->problems[problem].cause);
	map_clear(&recording->kernels_by_name, NULL);
	map_clear(&recording->ranges_by_key, NULL);
	map_clear(&recording->variants_by_key, NULL);
	gpu_account_free(recording->account);
	profile_free(recording->origins);
	free(recording);
}
