#include "usage/gpu/collector/variants.h"

#include <pthread.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "usage/gpu/collector/hooks.h"
#include "usage/gpu/collector/log.h"

/* Past this, as when an argument counts the steps, a shape's new variants are all one. */
#define MOST_VARIANTS_OF_SHAPE 64
#define MOST_VARIANTS (1 << 18)
#define MOST_NODES (1 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map functions; /* by handle */
static struct map namesakes; /* the latest function of each symbol */
static struct map shapes;
static struct map variants;
static struct map calls;
static struct map nodes;

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return hash_words(hash, &word, sizeof(word));
}

uint64_t variants_hash_symbol(const char *symbol)
{
	return symbol ? hash_bytes(HASH_START, symbol, strlen(symbol)) : 0;
}

/* XLA holds a stream back with its DelayKernel while it queues the kernel that it wants to time. */
enum launch_habit variants_habit_of(const char *symbol)
{
	if (symbol && (strstr(symbol, "nccl") || strstr(symbol, "nvshmem")))
		return LAUNCH_WAITS_FOR_PEERS;
	return symbol && strstr(symbol, "DelayKernel") ? LAUNCH_WAITS_FOR_HOST : LAUNCH_INDEPENDENT;
}

static void *get(const struct map *map, uint64_t key)
{
	void *value;

	pthread_mutex_lock(&lock);
	value = map_get(map, key);
	pthread_mutex_unlock(&lock);
	return value;
}

bool variants_know_function(CUfunction function)
{
	return get(&functions, (uintptr_t)function);
}

void variants_forget_functions(void)
{
	pthread_mutex_lock(&lock);
	map_clear(&functions, NULL);
	pthread_mutex_unlock(&lock);
}

/* Triton compiles one name many times over, so namesakes are told apart by their handles. */
static struct launch_function *add_function(const struct collector_launch *launch)
{
	const char *symbol = launch->symbol ?: "";
	uint64_t symbol_hash = variants_hash_symbol(symbol);
	uint64_t identity = mix(symbol_hash, (uintptr_t)launch->function);
	struct launch_function *function = get(&namesakes, identity);
	const struct launch_function *earlier;

	if (!function) {
		function = memory_alloc(1, sizeof(*function));
		function->symbol_hash = symbol_hash;
		function->habit = variants_habit_of(symbol);
		function->layout = arguments_layout(launch->function);
	}
	pthread_mutex_lock(&lock);
	if (!function->key) {
		earlier = map_get(&namesakes, symbol_hash);
		function->key = earlier ? mix(earlier->key, 1) : symbol_hash;
		map_put(&namesakes, symbol_hash, function);
		map_put(&namesakes, identity, function);
	}
	map_put(&functions, (uintptr_t)launch->function, function);
	pthread_mutex_unlock(&lock);
	return function;
}

static struct launch_shape *find_shape(const struct launch_function *function,
				       const struct collector_launch *launch)
{
	uint64_t key = mix(function->key, launch->shared_bytes);
	struct launch_shape *shape;

	for (size_t axis = 0; axis < ARRAY_LENGTH(launch->grid); axis++)
		key = mix(key, (uint64_t)launch->grid[axis] << 32 | launch->block[axis]);
	shape = map_get(&shapes, key);
	if (!shape && variants.count < MOST_VARIANTS) {
		shape = memory_alloc(1, sizeof(*shape));
		shape->key = key;
		shape->function = function;
		map_put(&shapes, key, shape);
	}
	return shape;
}

/* Calls of one size that start with other kernels are other algorithms, with other times. */
static void open_call(struct hook_call *call, const struct launch_shape *shape)
{
	uint64_t key = mix(shape->key, variants_hash_symbol(call->function));

	call->key = mix(mix(mix(key, call->flops), call->operand_bytes), call->variety);
	if (map_get(&calls, call->key) || variants.count >= MOST_VARIANTS)
		return;
	map_put(&calls, call->key, &calls);
	LOG(call, call->function, .call = call->key, .flops = call->flops,
	    .operand_bytes = call->operand_bytes, .precision = call->precision,
	    .is_product = call->is_product);
}

static struct launch_variant *find_variant(struct launch_shape *shape, uint64_t arguments)
{
	struct hook_call *call = hooks_current_call();
	bool opens_call = call && !call->key;
	struct launch_variant *variant;
	uint64_t key = shape->key;

	if (opens_call)
		open_call(call, shape);
	if (call)
		key = mix(mix(key, call->key), opens_call);
	variant = map_get(&variants, mix(key, arguments));
	if (variant)
		return variant;
	if (shape->variant_count < MOST_VARIANTS_OF_SHAPE)
		key = mix(key, arguments);
	variant = map_get(&variants, key);
	if (variant || variants.count >= MOST_VARIANTS)
		return variant;
	variant = memory_alloc(1, sizeof(*variant));
	variant->key = key;
	variant->shape = shape;
	variant->ordinal = ++shape->variant_count;
	variant->call = call ? call->key : 0;
	variant->opens_call = opens_call;
	map_put(&variants, key, variant);
	return variant;
}

/* A library call's sizes are known, and its kernels' arguments hold much else. */
struct launch_variant *variants_find(const struct collector_launch *launch)
{
	const struct launch_function *function =
		get(&functions, (uintptr_t)launch->function) ?: add_function(launch);
	uint64_t arguments = hooks_current_call() ? 0 : arguments_hash(launch, &function->layout);
	struct launch_variant *variant = NULL;
	struct launch_shape *shape;

	pthread_mutex_lock(&lock);
	shape = find_shape(function, launch);
	if (shape)
		variant = find_variant(shape, arguments);
	pthread_mutex_unlock(&lock);
	return variant;
}

struct launch_variant *variants_of_node(uint64_t node)
{
	return get(&nodes, node);
}

void variants_set_node(uint64_t node, struct launch_variant *variant)
{
	pthread_mutex_lock(&lock);
	if (!variant)
		map_remove(&nodes, node);
	else if (nodes.count < MOST_NODES)
		map_put(&nodes, node, variant);
	pthread_mutex_unlock(&lock);
}
