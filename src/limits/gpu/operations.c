#include "limits/gpu/operations.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/gpu/host_builtins.h"

/* Every sub-group has at least eight lanes to look an index up in. */
#define INDEX_CYCLE 7

/* The accuracy of native_ functions is the vendor's choice; half_ ones must keep ten bits. */
#define APPROXIMATE_ERROR 0x1p-10
#define ULPS_A_STEP 4

#define HOST_FP32 float
#define HOST_FP64 double
#define HOST_FP16 double
#define HOST_FP16X2 double
#define HOST_INT32 uint32_t
#define HOST_INT64 uint64_t

#define IS_INTEGER(type) (SCALAR_##type == SCALAR_INT32 || SCALAR_##type == SCALAR_INT64)
#define UNPACK(type, bits)                        \
	(IS_INTEGER(type) ? (HOST_##type)(bits) : \
			    (HOST_##type)gpu_scalar_value(SCALAR_##type, bits))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

/* Each row's function is named for its line in operations.def. */
#define OP(type, form, expression, ...)                                                  \
	static uint64_t JOIN(step_, __LINE__)(struct operation_state * state)            \
	{                                                                                \
		__attribute__((unused)) const HOST_##type x = UNPACK(type, state->x),    \
							  y = UNPACK(type, state->y),    \
							  a = UNPACK(type, state->a),    \
							  b = UNPACK(type, state->b);    \
		__attribute__((unused)) uint32_t *cell = &state->cell, *far_cell = cell; \
		const HOST_##type result = (HOST_##type)(expression);                    \
                                                                                         \
		return IS_INTEGER(type) ? (uint64_t)result :                             \
					  gpu_scalar_bits(SCALAR_##type, result);        \
	}
#include "limits/gpu/operations.def"
#undef OP

#define VENDOR(rate) .vendor_rate = ((rate) + 1)
#define OP(type, name, expression, ...)  \
	{ .form = (name),                \
	  .scalar = SCALAR_##type,       \
	  .code = #expression,           \
	  .step = JOIN(step_, __LINE__), \
	  __VA_ARGS__ },

const struct operation_definition gpu_operations[] = {
#include "limits/gpu/operations.def" /* NOLINT(readability-duplicate-include) */
};
const size_t gpu_operation_count = ARRAY_LENGTH(gpu_operations);

static bool fits_a_word(const char *pattern, const char *form)
{
	char *copy = text_copy(form);
	bool fits = false;

	for (char *rest = copy; rest && !fits;) {
		char *word = strsep(&rest, " ");

		/* "sin" finds "sin+add", but "add" doesn't. */
		fits = fnmatch(pattern, word, FNM_CASEFOLD) == 0 ||
		       fnmatch(pattern, strsep(&word, "+"), FNM_CASEFOLD) == 0;
	}
	free(copy);
	return fits;
}

static bool fits(const char *pattern, const char *form)
{
	char *copy = text_copy(pattern);
	char *rest = NULL;
	char *word = strtok_r(copy, " \t", &rest);
	bool all_fit = word != NULL;

	for (; word && all_fit; word = strtok_r(NULL, " \t", &rest))
		all_fit = fits_a_word(word, form);
	free(copy);
	return all_fit || fnmatch(pattern, form, FNM_CASEFOLD) == 0;
}

bool gpu_operation_is_chosen(const struct operation_definition *operation, char *const *patterns)
{
	if (!patterns || !*patterns)
		return true;
	for (; *patterns; patterns++)
		if (fits(*patterns, operation->form))
			return true;
	return false;
}

void gpu_operation_seeds(const struct operation_definition *operation, uint64_t *seeds)
{
	uint64_t state = 1;

	for (size_t i = 0; i < OPERATION_SEEDS; i++) {
		uint64_t odd = statistics_random(&state) | 1;
		double fraction = (double)(odd >> 11) * 0x1p-53;

		if (operation->flags & OP_INDICES)
			seeds[i] = (i + 3) % INDEX_CYCLE;
		else if (operation->flags & OP_OFFSETS)
			seeds[i] = (i + 3) % OPERATION_SEEDS * sizeof(uint32_t);
		else if (operation->flags & OP_FLOAT_SEEDS)
			seeds[i] = gpu_scalar_bits(SCALAR_FP32, 1e9 * fraction);
		else if (operation->flags & OP_SMALL_SEEDS)
			seeds[i] = odd & 0x3fffff;
		else if (gpu_scalar_types[operation->scalar].epsilon > 0)
			seeds[i] = gpu_scalar_bits(operation->scalar, 0.5 + fraction);
		else
			seeds[i] = operation->scalar == SCALAR_INT32 ? (uint32_t)odd : odd;
	}
}

uint64_t gpu_operation_follow(const struct operation_definition *operation, const uint64_t *seeds,
			      size_t first, uint64_t steps)
{
	uint32_t table[OPERATION_SEEDS];
	struct operation_state state = {
		.x = seeds[first % OPERATION_SEEDS],
		.y = seeds[(first + 1) % OPERATION_SEEDS],
		.a = gpu_scalar_bits(operation->scalar, operation->a),
		.b = gpu_scalar_bits(operation->scalar, operation->b),
		.table = table,
	};

	for (size_t i = 0; i < OPERATION_SEEDS; i++)
		table[i] = (uint32_t)seeds[i];
	state.cell = (uint32_t)state.y;
	for (; steps; steps--) {
		uint64_t result = operation->step(&state);

		state.y = state.x;
		state.x = result;
	}
	return state.x;
}

bool gpu_operation_agrees(const struct operation_definition *operation, uint64_t actual,
			  uint64_t expected, uint64_t steps)
{
	double drift = (double)steps * ULPS_A_STEP * gpu_scalar_types[operation->scalar].epsilon;
	double wanted;

	if (!(operation->flags & OP_APPROXIMATE))
		return actual == expected;
	wanted = gpu_scalar_value(operation->scalar, expected);
	return fabs(gpu_scalar_value(operation->scalar, actual) - wanted) <=
	       (APPROXIMATE_ERROR + fmin(drift, 0.25)) * fmax(1, fabs(wanted));
}
