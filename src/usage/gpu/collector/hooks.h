/* Stands in for functions of NVIDIA's libraries, to see their arguments. The collector is
 * preloaded, which catches programs that link to a library; its dlsym() catches those that open
 * one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/cuda/precision.h"

#define COLLECTOR_EXPORT __attribute__((visibility("default")))

/* The work of the library call that a thread is in. */
struct hook_call {
	const char *function;
	uint64_t flops;
	uint64_t operand_bytes;
	enum cuda_precision precision;
	bool is_product;  /* of matrices, which tensor cores could do */
	uint64_t variety; /* whatever else makes the library choose other kernels */

	uint64_t key; /* 0 until it launches a kernel */
};

struct hook;

/* One call of a hooked function. */
struct hook_use {
	const struct hook *hook;
	const uintptr_t *arguments; /* those that are not floating-point, in order */
	void *real;
};

struct hook {
	const char *name;
	const char *library; /* how its file's name starts */
	void *stand_in;

	/* Each may be NULL. `before` sets call->flops if it knows them; `after` follows success. */
	void (*before)(const struct hook_use *use, struct hook_call *call);
	void (*after)(const struct hook_use *use);
	const void *details; /* for those two */

	void *_Atomic opened; /* what dlsym() would have given the program */
};

/* Both ABIs (System V x86-64, AAPCS64) pass integers and pointers in order, a word each, and
 * doubles in registers apart from them. So this one signature forwards any of these functions:
 * none has more than 30 words and two doubles, and all return a status. */
#define HOOK_EACH_WORD(WORD)                                                                      \
	WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7), WORD(8), WORD(9), \
		WORD(10), WORD(11), WORD(12), WORD(13), WORD(14), WORD(15), WORD(16), WORD(17),   \
		WORD(18), WORD(19), WORD(20), WORD(21), WORD(22), WORD(23), WORD(24), WORD(25),   \
		WORD(26), WORD(27), WORD(28), WORD(29)
#define HOOK_PARAMETER(index) uintptr_t word##index
#define HOOK_ARGUMENT(index) word##index
#define HOOK_PARAMETERS HOOK_EACH_WORD(HOOK_PARAMETER), double first_real, double second_real

/* Defines and exports `function`. The rest are members of struct hook. */
#define HOOK(function, ...)                                                                \
	static int stand_in_##function(HOOK_PARAMETERS);                                   \
	static struct hook hook_##function = { .name = #function,                          \
					       .stand_in = stand_in_##function,            \
					       __VA_ARGS__ };                              \
	static struct hook *listed_##function __attribute__((used, section("hooks"))) =    \
		&hook_##function;                                                          \
	static int stand_in_##function(HOOK_PARAMETERS)                                    \
	{                                                                                  \
		return hooks_forward(&hook_##function, __builtin_return_address(0),        \
				     (const uintptr_t[]){ HOOK_EACH_WORD(HOOK_ARGUMENT) }, \
				     first_real, second_real);                             \
	}                                                                                  \
	COLLECTOR_EXPORT int function(HOOK_PARAMETERS) __attribute__((alias("stand_"       \
									    "in_" #function)))

int hooks_forward(struct hook *hook, const void *caller, const uintptr_t *arguments,
		  double first_real, double second_real);

/* The outermost call of known work that this thread is in, or NULL. */
struct hook_call *hooks_current_call(void);

/* Another function of the library that `use` calls, or NULL. `name` must be a constant. */
void *hooks_sibling(const struct hook_use *use, const char *name);

void *hooks_real_dlsym(void *handle, const char *name);

/* Of a cudaDataType. A complex type has the precision of its parts. */
struct hook_type {
	enum cuda_precision precision;
	unsigned bytes;
	bool is_complex;
};

struct hook_type hooks_data_type(int type);
