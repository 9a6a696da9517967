/* The work of cuFFT calls, from the arguments that made their plans. A complex transform of N
 * points counts as 5 N log2 N operations and a real one as half that, as in FFTW's benchmarks. */
#include <math.h>
#include <pthread.h>

#include "base/map.h"
#include "base/memory.h"
#include "usage/gpu/collector/hooks.h"

#define FLOPS_PER_POINT_AND_STAGE 5
#define LARGEST_RANK 3

/* The values of cufftType, in the cuFFT manual. */
enum { TYPE_C2C = 0x29, TYPE_Z2Z = 0x69, TYPE_IS_DOUBLE = 0x40 };

/* Where the arguments are of a function that makes a plan. */
struct planner {
	bool returns_handle; /* through its first argument */
	unsigned rank;	     /* 0 if it is the second argument, and the sizes are an array */
	bool has_wide_sizes;
	unsigned type_at;
	unsigned result_type_at; /* if the types are cudaDataTypes */
	unsigned batch_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map plans; /* of struct hook_call, by handle; cuFFT uses handles again */

static double points_of(const struct hook_use *use, const struct planner *planner)
{
	unsigned rank = planner->rank ?: (unsigned)use->arguments[1];
	const void *sizes = (const void *)use->arguments[2];
	double points = 1;

	for (unsigned i = 0; i < rank && i < LARGEST_RANK; i++) {
		if (planner->rank)
			points *= (int)use->arguments[1 + i];
		else if (planner->has_wide_sizes)
			points *= (double)((const long long *)sizes)[i];
		else
			points *= ((const int *)sizes)[i];
	}
	return points;
}

/* As of a real transform's input, or of either side of a complex one. */
static struct hook_type type_of(const struct hook_use *use, const struct planner *planner)
{
	int type = (int)use->arguments[planner->type_at];
	bool is_complex = type == TYPE_C2C || type == TYPE_Z2Z;
	unsigned real_bytes = type & TYPE_IS_DOUBLE ? sizeof(double) : sizeof(float);

	if (planner->result_type_at) {
		struct hook_type input = hooks_data_type(type);

		return input.is_complex ?
			       hooks_data_type((int)use->arguments[planner->result_type_at]) :
			       input;
	}
	return (struct hook_type){ type & TYPE_IS_DOUBLE ? CUDA_FP64 : CUDA_FP32,
				   real_bytes * (is_complex ? 2 : 1), is_complex };
}

static double batch_of(const struct hook_use *use, const struct planner *planner)
{
	if (!planner->batch_at)
		return 1;
	return planner->has_wide_sizes ? (double)use->arguments[planner->batch_at] :
					 (int)use->arguments[planner->batch_at];
}

static void after_planning(const struct hook_use *use)
{
	const struct planner *planner = use->hook->details;
	int handle =
		planner->returns_handle ? *(const int *)use->arguments[0] : (int)use->arguments[0];
	struct hook_type type = type_of(use, planner);
	double points = points_of(use, planner), all_points = points * batch_of(use, planner);
	struct hook_call *plan;

	pthread_mutex_lock(&lock);
	plan = map_get(&plans, (uint64_t)handle) ?: memory_alloc(1, sizeof(*plan));
	plan->flops = (uint64_t)(FLOPS_PER_POINT_AND_STAGE * all_points * log2(points) /
				 (type.is_complex ? 1 : 2));
	plan->operand_bytes = (uint64_t)(2 * all_points * type.bytes);
	plan->precision = type.precision;
	map_put(&plans, (uint64_t)handle, plan);
	pthread_mutex_unlock(&lock);
}

static void before_transform(const struct hook_use *use, struct hook_call *call)
{
	const struct hook_call *plan;

	pthread_mutex_lock(&lock);
	plan = map_get(&plans, (uint64_t)(int)use->arguments[0]);
	if (plan) {
		call->flops = plan->flops;
		call->operand_bytes = plan->operand_bytes;
		call->precision = plan->precision;
	}
	pthread_mutex_unlock(&lock);
}

#define PLANNER(function, ...)                                            \
	HOOK(function, .library = "libcufft.so", .after = after_planning, \
	     .details = &(const struct planner){ __VA_ARGS__ })
#define PLANNERS(name, ...)                                            \
	PLANNER(cufftPlan##name, .returns_handle = true, __VA_ARGS__); \
	PLANNER(cufftMakePlan##name, __VA_ARGS__)
#define TRANSFORM(function) HOOK(function, .library = "libcufft.so", .before = before_transform)

PLANNERS(1d, .rank = 1, .type_at = 2, .batch_at = 3);
PLANNERS(2d, .rank = 2, .type_at = 3);
PLANNERS(3d, .rank = 3, .type_at = 4);
PLANNERS(Many, .type_at = 9, .batch_at = 10);
PLANNER(cufftMakePlanMany64, .has_wide_sizes = true, .type_at = 9, .batch_at = 10);
PLANNER(cufftXtMakePlanMany, .has_wide_sizes = true, .type_at = 6, .result_type_at = 10,
	.batch_at = 11);

TRANSFORM(cufftExecC2C);
TRANSFORM(cufftExecR2C);
TRANSFORM(cufftExecC2R);
TRANSFORM(cufftExecZ2Z);
TRANSFORM(cufftExecD2Z);
TRANSFORM(cufftExecZ2D);
TRANSFORM(cufftXtExec);
