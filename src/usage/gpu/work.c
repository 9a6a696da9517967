#include "usage/gpu/work.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/cuda/cubin.h"
#include "platform/cuda/decoder.h"
#include "platform/cuda/libraries.h"
#include "usage/gpu/recording.h"

#define NANOSECONDS 1e9

/* Counts are borrowed from a variant that takes at most this many times as long, or as short. */
#define FARTHEST_SCALE 4

#define UNEVEN_DEVIATION 0.3
#define UNEVEN_LEAST_SECONDS 10e-6
#define NEARLY_ALL 0.8

static const char *const skip_reasons[CUDA_SKIP_REASON_COUNT] = {
	[CUDA_SKIP_BUDGET] = "counting it would overrun --count-budget",
	[CUDA_SKIP_UNFINISHED] = "it runs too long to be counted, or waits for the host",
	[CUDA_SKIP_BUSY] = "it could not be made to run alone",
	[CUDA_SKIP_COOPERATIVE] = "a cooperative launch is never counted",
	[CUDA_SKIP_COMMUNICATES] = "it waits for other GPUs or for the host, and is never counted",
};

/* The counted variants that have the same function, grid and block. */
struct family {
	const struct gpu_variant **members;
	size_t count;
};

static bool comes_from_library(const struct gpu_variant *variant)
{
	for (size_t i = 0; i < variant->origin_count; i++)
		for (const struct profile_path *path = variant->origins[i].path; path;
		     path = path->caller)
			if (path->frame->object &&
			    cuda_is_nvidia_library(symbols_object_name(path->frame->object)))
				return true;
	return variant->call || variant->kernel->traits.library;
}

/* Each warp starts once, so a CUPTI that miscounts is caught here. */
static bool are_sound(const struct gpu_variant *variant)
{
	double warps = gpu_variant_blocks(variant) * gpu_variant_block_warps(variant);

	for (size_t i = 0; i < variant->counts->code_count; i++) {
		const struct gpu_code *code = &variant->counts->codes[i];

		if (code->step_count && code->steps[0].offset == 0 &&
		    (double)code->steps[0].counts[CUDA_METRIC_WARPS] == warps)
			return true;
	}
	return false;
}

static uint64_t key_of_code(const struct gpu_code *code)
{
	return text_hash(code->image) ^ text_hash(code->symbol) * HASH_PRIME;
}

struct decoding {
	struct sass_request *requests;
	size_t count;
	struct map numbers; /* from 1, by key_of_code() */
};

static void request_codes(struct decoding *decoding, const struct gpu_variant *variant)
{
	for (size_t i = 0; variant->counts && i < variant->counts->code_count; i++) {
		const struct gpu_code *code = &variant->counts->codes[i];
		struct sass_request *request;

		if (variant->work.is_library || map_get(&decoding->numbers, key_of_code(code)))
			continue;
		request = ARRAY_APPEND(decoding->requests, decoding->count);
		request->symbol = code->symbol;
		request->image = cubin_find(code->image, code->symbol, &request->failure);
		map_put(&decoding->numbers, key_of_code(code), (void *)decoding->count);
	}
}

static void hand_out_codes(const struct decoding *decoding, struct gpu_variant *variant)
{
	for (size_t i = 0; variant->counts && i < variant->counts->code_count; i++) {
		struct gpu_code *code = &variant->counts->codes[i];
		size_t number = (size_t)map_get(&decoding->numbers, key_of_code(code));

		if (number && !variant->work.is_library) {
			code->decoded = decoding->requests[number - 1].code;
			code->failure = decoding->requests[number - 1].failure;
		} else {
			code->failure =
				"NVIDIA's libraries may not be disassembled, and the work of "
				"this call is not known";
		}
	}
}

static void decode(struct gpu_recording *recording, const char *nvdisasm)
{
	struct decoding decoding = { 0 };

	for (size_t i = 0; i < recording->kernel_count; i++)
		for (size_t j = 0; j < recording->kernels[i]->batch_count; j++)
			request_codes(&decoding, recording->kernels[i]->batches[j]->variant);
	sass_decode(nvdisasm, decoding.requests, decoding.count);
	for (size_t i = 0; i < recording->variant_count; i++)
		hand_out_codes(&decoding, recording->variants[i]);
	for (size_t i = 0; i < decoding.count; i++) {
		*ARRAY_APPEND(recording->decoded, recording->decoded_count) =
			decoding.requests[i].code;
		free(decoding.requests[i].image);
	}
	map_clear(&decoding.numbers, NULL);
	free(decoding.requests);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct cuda_log_buffer *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static double reach_of(struct gpu_counts *counts)
{
	uint64_t covered = 0;
	double bytes = 0;

	if (counts->buffer_count)
		qsort(counts->buffers, counts->buffer_count, sizeof(*counts->buffers),
		      compare_addresses);
	for (size_t i = 0; i < counts->buffer_count; i++) {
		const struct cuda_log_buffer *buffer = &counts->buffers[i];

		if (buffer->end > covered)
			bytes += (double)(buffer->end -
					  (buffer->address > covered ? buffer->address : covered));
		covered = buffer->end > covered ? buffer->end : covered;
	}
	return bytes;
}

static const char *why_no_flops(const struct gpu_code *code, const struct cuda_log_step *step)
{
	const struct sass_instruction *instruction = sass_at(code->decoded, step->offset);

	if (!code->decoded)
		return code->failure;
	if (!instruction)
		return "its listing lacks an instruction that was counted";
	if (instruction->meaning.kind == SASS_MATRIX_OF_UNKNOWN_SHAPE)
		return "the shapes of its matrix instructions are not in its code";
	return NULL;
}

static void add_up_counts(struct gpu_variant *variant)
{
	struct gpu_work *work = &variant->work;

	work->counted = variant;
	work->scale = 1;
	work->reach_bytes = reach_of(variant->counts);
	for (size_t i = 0; i < variant->counts->code_count; i++) {
		const struct gpu_code *code = &variant->counts->codes[i];

		for (size_t j = 0; j < code->step_count; j++) {
			gpu_amounts_add_step(&work->amounts, code, &code->steps[j], 1);
			work->no_flops = work->no_flops ?: why_no_flops(code, &code->steps[j]);
		}
	}
}

static uint64_t key_of_family(const struct gpu_variant *variant)
{
	uint64_t key = hash_words(text_hash(variant->symbol), variant->facts.grid,
				  sizeof(variant->facts.grid));

	return hash_words(key, variant->facts.block, sizeof(variant->facts.block));
}

static void join_family(struct map *families, const struct gpu_variant *variant)
{
	struct family *family = map_get(families, key_of_family(variant));

	if (!family) {
		family = memory_alloc(1, sizeof(*family));
		map_put(families, key_of_family(variant), family);
	}
	*ARRAY_APPEND(family->members, family->count) = variant;
}

static void free_family(void *value)
{
	free(((struct family *)value)->members);
	free(value);
}

/* 1 if the times agree. A namesake, which may be other code, serves only then; else it is 0. */
static double scale_between(const struct gpu_variant *variant, const struct gpu_variant *counted)
{
	double scale = variant->seconds / counted->seconds;

	if (cuda_times_are_alike(variant->seconds * NANOSECONDS, counted->seconds * NANOSECONDS))
		return !variant->facts.shape || variant->facts.shape == counted->facts.shape;
	return variant->facts.shape == counted->facts.shape && scale < FARTHEST_SCALE &&
			       scale > 1.0 / FARTHEST_SCALE ?
		       scale :
		       0;
}

static void borrow(struct gpu_variant *variant, const struct family *family)
{
	const struct gpu_variant *nearest = NULL;
	struct gpu_work *work = &variant->work;

	for (size_t i = 0; family && i < family->count; i++) {
		const struct gpu_variant *member = family->members[i];

		if (scale_between(variant, member) > 0 &&
		    (!nearest || fabs(member->seconds - variant->seconds) <
					 fabs(nearest->seconds - variant->seconds)))
			nearest = member;
	}
	if (!nearest)
		return;
	work->counted = nearest;
	work->scale = scale_between(variant, nearest);
	work->reach_bytes = work->scale * nearest->work.reach_bytes;
	work->no_flops = nearest->work.no_flops;
	gpu_amounts_add(&work->amounts, &nearest->work.amounts, work->scale);
}

static const char *why_no_counts(const struct gpu_variant *variant, const char *no_counting)
{
	if (no_counting)
		return no_counting;
	if (variant->counts)
		return "CUPTI's counts don't fit its grid";
	if (variant->skipped)
		return skip_reasons[variant->skipped];
	if (variant->facts.in_graph)
		return "it ran only in graphs, whose results counting would corrupt";
	if (variant->launches == 1)
		return "it ran only once with these sizes, and a first launch is timed, not "
		       "counted; --native-time adds a run that counts it";
	return "it ran too seldom to be counted";
}

static void sum_calls(const struct gpu_recording *recording)
{
	for (size_t i = 0; i < recording->variant_count; i++) {
		const struct gpu_variant *variant = recording->variants[i];
		double seconds = variant->seconds * (double)variant->launches;

		if (!variant->kernel || !variant->call)
			continue;
		variant->call->calls += variant->facts.opens_call ? variant->launches : 0;
		variant->call->seconds += seconds;
		variant->call->working_seconds += variant->kernel->traits.helper ? 0 : seconds;
	}
}

/* Its kernel's name tells whether a product took the tensor cores, which do fp32 as tf32. */
static enum gpu_amount amount_for_call(const struct gpu_variant *variant)
{
	const struct cuda_kernel_traits *traits = &variant->kernel->traits;
	enum cuda_precision precision = variant->call->facts.precision;
	bool is_wide = precision == CUDA_FP32 || precision == CUDA_FP64;

	if (!variant->call->facts.is_product || (is_wide ? !traits->tensor : traits->plain))
		return GPU_PLAIN_FLOPS + precision;
	return GPU_TENSOR_FLOPS + (precision == CUDA_FP32 ? CUDA_TF32 : precision);
}

/* The kernels that do a call's arithmetic share it by their times. */
static void take_from_call(struct gpu_variant *variant)
{
	const struct gpu_call *call = variant->call;
	double seconds = call->working_seconds > 0 ? call->working_seconds : call->seconds;
	bool only_helps = variant->kernel->traits.helper && call->working_seconds > 0;
	double part = only_helps ? 0 : (double)call->calls * variant->seconds / seconds;
	struct gpu_work *work = &variant->work;
	enum gpu_amount amount;

	if (call->facts.precision == CUDA_PRECISION_COUNT || !call->calls || !(seconds > 0)) {
		work->no_flops = "the work of its library call is not known";
		return;
	}
	amount = amount_for_call(variant);
	work->no_flops = NULL;
	work->amounts.of[amount] = part * (double)call->facts.flops;
	if (amount < GPU_TENSOR_FLOPS)
		work->amounts.of[GPU_PLAIN_SLOTS + call->facts.precision] =
			work->amounts.of[amount];
	if (part > NEARLY_ALL)
		work->operand_bytes = (double)call->facts.operand_bytes;
}

static bool is_uneven(const struct gpu_variant *variant)
{
	double mean_square = variant->timed_squares / (double)variant->timed_launches;
	double deviation = sqrt(fmax(mean_square - variant->seconds * variant->seconds, 0));

	return deviation > UNEVEN_DEVIATION * variant->seconds && deviation > UNEVEN_LEAST_SECONDS;
}

#define EACH_VARIANT(variant, recording)                                       \
	for (size_t index_ = 0; index_ < (recording)->variant_count; index_++) \
		if (((variant) = (recording)->variants[index_])->kernel)

void gpu_work_resolve(struct gpu_recording *recording, const char *nvdisasm,
		      const char *no_counting)
{
	struct gpu_variant *variant;
	struct map families = { 0 };

	EACH_VARIANT (variant, recording)
		variant->work.is_library = comes_from_library(variant);
	decode(recording, nvdisasm);
	EACH_VARIANT (variant, recording) {
		if (variant->counts && are_sound(variant)) {
			add_up_counts(variant);
			join_family(&families, variant);
		}
	}
	sum_calls(recording);
	EACH_VARIANT (variant, recording) {
		struct gpu_work *work = &variant->work;

		if (!work->counted)
			borrow(variant, map_get(&families, key_of_family(variant)));
		if (!work->counted)
			work->no_flops = work->no_counts = why_no_counts(variant, no_counting);
		work->is_uneven = variant->timed_launches && is_uneven(variant);
	}
	EACH_VARIANT (variant, recording) {
		if (variant->call)
			take_from_call(variant);
	}
	map_clear(&families, free_family);
}
