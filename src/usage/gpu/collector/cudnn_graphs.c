/* The work of cuDNN's graph interface. A program builds descriptors from one another: tensors,
 * operations, a graph, an engine, its configuration, and last the plan that it executes. We follow
 * along, and hand the graph's work down that line. Constants are from the cuDNN manual. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "usage/gpu/collector/cudnn_tensor.h"

enum attribute {
	POINTWISE_MODE = 0,
	HEURISTICS_GRAPH = 201,
	HEURISTICS_RESULTS = 202,
	CONFIGURATION_ENGINE = 300,
	PLAN_CONFIGURATION = 401,
	OPERATION_POINTWISE = 750,
	GRAPH_OPERATIONS = 801,
	TENSOR_TYPE = 901,
	TENSOR_SIZES = 902,
	TENSOR_IS_VIRTUAL = 907,
	ENGINE_GRAPH = 1300,
};

#define MODE_GREATER_OR_EQUAL 303

enum operation {
	CONVOLUTION = 1,
	PRODUCT,
	NORM_FORWARD,
	NORM_BACKWARD,
	ATTENTION,
	ATTENTION_BACKWARD
};

#define OPERANDS 3

/* The attributes that name each operation's tensors, in the order in which they are used below. */
static const struct form {
	enum operation operation;
	int attributes[OPERANDS];
} forms[] = {
	{ CONVOLUTION, { 704, 703, 705 } },  { CONVOLUTION, { 710, 709, 711 } },
	{ CONVOLUTION, { 716, 715, 717 } },  { PRODUCT, { 1520, 1521, 1522 } },
	{ NORM_FORWARD, { 2002, -1, -1 } },  { NORM_BACKWARD, { 2101, -1, -1 } },
	{ ATTENTION, { 2800, 2801, 2802 } }, { ATTENTION_BACKWARD, { 2851, 2852, 2853 } },
};

struct descriptor {
	struct cudnn_tensor operands[OPERANDS]; /* a tensor's first is itself */
	enum operation operation;
	bool masks; /* it compares as a causal mask does */
	struct hook_call work;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map descriptors;
static uint64_t plan_count;

static struct descriptor *descriptor_at(uintptr_t handle)
{
	struct descriptor *descriptor = map_get(&descriptors, handle);

	if (!descriptor) {
		descriptor = memory_alloc(1, sizeof(*descriptor));
		map_put(&descriptors, handle, descriptor);
	}
	return descriptor;
}

static uint64_t size_from_end(const struct cudnn_tensor *tensor, int back)
{
	return tensor->rank >= back ? (uint64_t)tensor->sizes[tensor->rank - back] : 0;
}

static struct hook_call product(const struct cudnn_tensor *a, const struct cudnn_tensor *b,
				const struct cudnn_tensor *result)
{
	return (struct hook_call){
		.flops = 2 * cudnn_elements(result) * size_from_end(a, 1),
		.operand_bytes = cudnn_bytes(a) + cudnn_bytes(b) + cudnn_bytes(result),
		.precision = cudnn_precision(a->is_virtual ? b : a),
		.is_product = true,
	};
}

/* Forwards there are two products. Backwards there are five, since the scores are made again. */
static struct hook_call attention(const struct cudnn_tensor *operands, bool is_backward)
{
	const struct cudnn_tensor *query = &operands[0], *key = &operands[1], *value = &operands[2];
	uint64_t depth = size_from_end(query, 1) ?: 1, value_depth = size_from_end(value, 1);
	uint64_t scores = cudnn_elements(query) / depth * size_from_end(value, 2);
	uint64_t bytes = 2 * cudnn_bytes(query) + cudnn_bytes(key) + cudnn_bytes(value);

	return (struct hook_call){
		.flops = 2 * scores *
			 (is_backward ? 3 * depth + 2 * value_depth : depth + value_depth),
		.operand_bytes = is_backward ? 2 * bytes : bytes,
		.precision = cudnn_precision(query),
		.is_product = true,
	};
}

static struct hook_call work_of_operation(const struct descriptor *descriptor)
{
	const struct cudnn_tensor *operands = descriptor->operands;

	switch (descriptor->operation) {
	case CONVOLUTION:
		return cudnn_convolution(&operands[0], &operands[1], &operands[2]);
	case PRODUCT:
		return product(&operands[0], &operands[1], &operands[2]);
	case NORM_FORWARD:
		return cudnn_normalisation(operands, CUDNN_NORMALISE_TRAINING);
	case NORM_BACKWARD:
		return cudnn_normalisation(operands, CUDNN_NORMALISE_BACKWARD);
	case ATTENTION:
	case ATTENTION_BACKWARD:
		return attention(operands, descriptor->operation == ATTENTION_BACKWARD);
	default:
		return (struct hook_call){ 0 };
	}
}

/* The largest operation gives the precision. Attention under a causal mask does half the work. */
static struct hook_call work_of_graph(const uintptr_t *operations, int64_t count)
{
	struct hook_call sum = { 0 };
	uint64_t most_flops = 0;
	unsigned products = 0;
	bool masks = false;

	for (int64_t i = 0; i < count; i++) {
		const struct descriptor *operation = descriptor_at(operations[i]);
		struct hook_call work = work_of_operation(operation);

		sum.flops += work.flops;
		sum.operand_bytes += work.operand_bytes;
		if (work.flops > most_flops) {
			most_flops = work.flops;
			sum.precision = work.precision;
			sum.is_product = work.is_product;
		}
		products += operation->operation == PRODUCT;
		masks |= operation->masks;
	}
	if (masks && products > 1)
		sum.flops /= 2;
	return sum;
}

static void set_operand(struct descriptor *descriptor, int attribute, const uintptr_t *handles)
{
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		for (size_t operand = 0; operand < OPERANDS; operand++) {
			if (forms[i].attributes[operand] != attribute)
				continue;
			descriptor->operation = forms[i].operation;
			descriptor->operands[operand] = descriptor_at(*handles)->operands[0];
		}
	}
}

static void set_attribute(struct descriptor *descriptor, int attribute, int64_t count,
			  const void *values)
{
	struct cudnn_tensor *tensor = &descriptor->operands[0];
	const uintptr_t *handles = values;

	switch (attribute) {
	case TENSOR_TYPE:
		tensor->type = *(const int *)values;
		break;
	case TENSOR_SIZES:
		tensor->rank = (int)MIN(count, CUDNN_MOST_DIMENSIONS);
		for (int i = 0; i < tensor->rank; i++)
			tensor->sizes[i] = ((const int64_t *)values)[i];
		break;
	case TENSOR_IS_VIRTUAL:
		tensor->is_virtual = *(const char *)values;
		break;
	case POINTWISE_MODE:
		descriptor->masks = *(const int *)values == MODE_GREATER_OR_EQUAL;
		break;
	case OPERATION_POINTWISE:
		descriptor->masks = descriptor_at(*handles)->masks;
		break;
	case GRAPH_OPERATIONS:
		descriptor->work = work_of_graph(handles, count);
		break;
	case HEURISTICS_GRAPH:
	case ENGINE_GRAPH:
	case CONFIGURATION_ENGINE:
	case PLAN_CONFIGURATION:
		descriptor->work = descriptor_at(*handles)->work;
		descriptor->work.variety = attribute == PLAN_CONFIGURATION ? ++plan_count : 0;
		break;
	default:
		set_operand(descriptor, attribute, handles);
	}
}

/* (descriptor, attribute, type, count, values) */
static void after_set(const struct hook_use *use)
{
	const uintptr_t *arguments = use->arguments;

	if ((int64_t)arguments[3] <= 0 || !arguments[4])
		return;
	pthread_mutex_lock(&lock);
	set_attribute(descriptor_at(arguments[0]), (int)arguments[1], (int64_t)arguments[3],
		      (const void *)arguments[4]);
	pthread_mutex_unlock(&lock);
}

/* (descriptor, attribute, type, count asked for, count there is, values) */
static void after_get(const struct hook_use *use)
{
	const uintptr_t *arguments = use->arguments, *handles = (const uintptr_t *)arguments[5];
	int attribute = (int)arguments[1];

	if (!handles || (attribute != HEURISTICS_RESULTS && attribute != CONFIGURATION_ENGINE))
		return;
	pthread_mutex_lock(&lock);
	for (int64_t i = 0; i < (int64_t)arguments[3]; i++)
		descriptor_at(handles[i])->work = descriptor_at(arguments[0])->work;
	pthread_mutex_unlock(&lock);
}

/* Beforehand, since another thread may be given the same handle right after. */
static void before_destroy(const struct hook_use *use, struct hook_call *call)
{
	(void)call;
	pthread_mutex_lock(&lock);
	free(map_remove(&descriptors, use->arguments[0]));
	pthread_mutex_unlock(&lock);
}

/* (handle, plan, operands) */
static void before_execute(const struct hook_use *use, struct hook_call *call)
{
	pthread_mutex_lock(&lock);
	*call = descriptor_at(use->arguments[1])->work;
	pthread_mutex_unlock(&lock);
}

HOOK(cudnnBackendSetAttribute, .library = CUDNN_LIBRARY, .after = after_set);
HOOK(cudnnBackendGetAttribute, .library = CUDNN_LIBRARY, .after = after_get);
HOOK(cudnnBackendDestroyDescriptor, .library = CUDNN_LIBRARY, .before = before_destroy);
HOOK(cudnnBackendExecute, .library = CUDNN_LIBRARY, .before = before_execute);
