/* A kernel's local arrays: those that it declares, and those that its arguments point to. */
#pragma once

#include "base/map.h"
#include "usage/banks/replay/module.h"
#include "usage/banks/replay_format.h"

struct replay_arrays {
	LLVMValueRef kernel;
	struct bank_trace *trace;
	struct map by_value; /* a variable or a parameter, to its array's number plus one */
};

/* Adds them to local.h's memory: first the arguments, in order. */
int replay_arrays_find(struct replay_arrays *arrays, const struct bank_signature *signature,
		       struct error *err);

/* The number of the array that `pointer` is computed from, or LOCAL_ANY_ARRAY, LOCAL_PERHAPS or
 * LOCAL_NEVER. An argument's array learns the size of its elements here. */
int replay_arrays_origin(const struct replay_arrays *arrays, LLVMValueRef pointer,
			 unsigned access_bytes);

/* Puts addresses in the place of the declared arrays. Ends the use of `arrays`. */
void replay_arrays_place(struct replay_arrays *arrays);
