/* The kinds of launch that this process has made. They live as long as it does.
 *
 * A function has a shape for each grid and block, and a shape has a variant for each set of sizes
 * among its arguments. Keys are the same from one run of a program to the next. */
#pragma once

#include <stdatomic.h>

#include "usage/gpu/collector/arguments.h"
#include "usage/gpu/log_format.h"

/* What a kernel is known to wait for, so that it can't be made to run alone. */
enum launch_habit { LAUNCH_INDEPENDENT, LAUNCH_WAITS_FOR_PEERS, LAUNCH_WAITS_FOR_HOST };

#define MOST_COUNTED_OF_SHAPE 8

struct launch_function {
	uint64_t key;
	uint64_t symbol_hash;
	enum launch_habit habit;
	struct argument_layout layout;
};

struct launch_shape {
	uint64_t key;
	const struct launch_function *function;
	atomic_uint variant_count;
	atomic_bool ends_alone; /* a launch was seen to end while the program did nothing more */
	atomic_uint failed_probes;
	_Atomic uint64_t longest_nanoseconds;
	const struct launch_variant *counted[MOST_COUNTED_OF_SHAPE];
	atomic_uint counted_count;
};

struct launch_variant {
	uint64_t key;
	struct launch_shape *shape;
	unsigned ordinal; /* in its shape, from 1 */
	uint64_t call;
	bool opens_call;

	_Atomic uint64_t requests;    /* launches, and additions to graphs */
	_Atomic uint64_t nanoseconds; /* of a recent launch; 0 if it is not known yet */
	atomic_bool is_counted;
	_Atomic enum cuda_skip_reason skipped;
};

bool variants_know_function(CUfunction function);

/* Finds or adds it. NULL once there are too many. Call it once for a launch, on its thread. */
struct launch_variant *variants_find(const struct collector_launch *launch);

/* The driver may give the handles of unloaded functions to others. */
void variants_forget_functions(void);

/* The variant that a node of a graph was captured from, or NULL. */
struct launch_variant *variants_of_node(uint64_t node);
void variants_set_node(uint64_t node, struct launch_variant *variant);

uint64_t variants_hash_symbol(const char *symbol);
enum launch_habit variants_habit_of(const char *symbol);
