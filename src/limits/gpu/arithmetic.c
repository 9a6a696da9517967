/* Peak rates of the vector units: independent chains of one operation, followed on the host. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/gpu/rows.h"
#include "limits/gpu/scalar.h"
#include "limits/gpu/tests.h"

#define SEEDS 31

/* A floating-point load makes the clock sag for its first few milliseconds. */
#define REAL_LAUNCH_SECONDS 0.024
#define INTEGER_LAUNCH_SECONDS 0.008

#define MOST_ITERATIONS (1 << 16)
#define WIDEST_VECTOR 16

/* Enough operations that the loop's own three instructions hardly take issue slots from fp32. Every
 * other type leaves slots free, and gets half the chains. */
#define GPU_CHAINS 8
#define GPU_STEPS 128
#define HALF_PAIR_CHAINS 16 /* NVIDIA alternates them between two pipes, 8 cycles deep */
#define CPU_CHAINS 12
#define CPU_STEPS 8

/* x * x + CHAOS stays within (-2, 2) and never settles: its bits are as busy as real data's, and a
 * single wrong rounding changes the result beyond recognition. */
#define CHAOS (-1.9)
#define MULTIPLIER 0x9277b5
#define INCREMENT 0x6b43a9

#define EITHER 2

extern const char embedded_arithmetic_cl[];

typedef uint64_t host_step(uint64_t x);

struct arithmetic {
	const char *kernel;
	const char *precision;
	enum gpu_scalar scalar;
	const char *step;	  /* NULL for the dot product, which depends on the device */
	host_step *same[EITHER];  /* the second is another result that OpenCL allows */
	cl_device_info width;	  /* asks for the native vector width */
	unsigned least_width;	  /* where pairs are packed into one instruction */
	enum gpu_operation limit; /* of the multiplier */
};

static uint64_t fma_fp64(uint64_t bits)
{
	double x = gpu_scalar_value(SCALAR_FP64, bits);

	return gpu_scalar_bits(SCALAR_FP64, fma(x, x, CHAOS));
}

static uint64_t fma_fp32(uint64_t bits)
{
	float x = (float)gpu_scalar_value(SCALAR_FP32, bits);

	return gpu_scalar_bits(SCALAR_FP32, fmaf(x, x, (float)CHAOS));
}

static uint64_t unfused_fp32(uint64_t bits)
{
	float x = (float)gpu_scalar_value(SCALAR_FP32, bits);
	volatile float square = x * x;

	return gpu_scalar_bits(SCALAR_FP32, square + (float)CHAOS);
}

/* A double holds this sum exactly, so it is rounded once. */
static uint64_t fma_fp16(uint64_t bits)
{
	double x = gpu_scalar_value(SCALAR_FP16, bits);
	double c = gpu_scalar_value(SCALAR_FP16, gpu_scalar_bits(SCALAR_FP16, CHAOS));

	return gpu_scalar_bits(SCALAR_FP16, x * x + c);
}

static uint64_t fma_fp16x2(uint64_t bits)
{
	return fma_fp16(bits & 0xffff) * 0x10001;
}

static uint64_t mad_int32(uint64_t x)
{
	return (uint32_t)(x * MULTIPLIER + INCREMENT);
}

static uint64_t mad_int24(uint64_t x)
{
	return mad_int32(x & 0xffffff);
}

static uint64_t dot_int8(uint64_t x)
{
	uint64_t sum = x;

	for (int at = 0; at < 32; at += 8)
		sum += (x >> at & 255) * (MULTIPLIER >> at & 255);
	return (uint32_t)sum;
}

static const struct arithmetic real_tests[] = {
	{ "fma",
	  "fp64",
	  SCALAR_FP64,
	  "fma(x, x, c)",
	  { fma_fp64 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
	  1,
	  GPU_FP64_FMA },
	{ "fma",
	  "fp32",
	  SCALAR_FP32,
	  "fma(x, x, c)",
	  { fma_fp32 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
	  1,
	  GPU_FP32_FMA },
	{ "mad",
	  "fp32",
	  SCALAR_FP32,
	  "mad(x, x, c)",
	  { fma_fp32, unfused_fp32 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
	  2,
	  GPU_FP32_BEST },
	{ "fma",
	  "fp16",
	  SCALAR_FP16,
	  "fma(x, x, c)",
	  { fma_fp16 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
	  2,
	  GPU_FP16_FMA },
};

/* Takes the fp16 test's place where PTX has the instruction. */
static const struct arithmetic half_pairs = { .kernel = "fma",
					      .precision = "fp16",
					      .scalar = SCALAR_FP16X2,
					      .step = "fma_halves(x, c)",
					      .same = { fma_fp16x2 },
					      .least_width = 1,
					      .limit = GPU_FP16_FMA };

static const struct arithmetic integer_tests[] = {
	{ "mad",
	  "int32",
	  SCALAR_INT32,
	  "x * a + c",
	  { mad_int32 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
	  1,
	  GPU_INT32_MUL },
	{ "mad",
	  "int24",
	  SCALAR_INT32,
	  "mad24(x, a, c)",
	  { mad_int24, mad_int32 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
	  1,
	  GPU_MUL24 },
	{ "dot",
	  "int8",
	  SCALAR_INT32,
	  NULL,
	  { dot_int8 },
	  CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
	  1,
	  GPU_OPERATION_COUNT },
};

struct shape {
	const char *step;
	const char *preface;
	const char *note;
	const char *obstacle; /* why the device can't run it, or NULL */
	const char *type;
	unsigned width;
	unsigned chains;
	unsigned steps;
};

static void choose_dot(struct gpu_rig *rig, struct shape *shape)
{
	if (rig->sm >= 61) {
		shape->preface = "#define WITH_DP4A";
		shape->step = "dp4a(x, a, x)";
	} else if (!rig->is_cpu && gpu_has_later_built_in(rig, "cl_khr_integer_dot_product",
							  "dot_4x8packed_uu_uint(x, x)")) {
		shape->preface = GPU_LATER_BUILT_INS;
		shape->step = "dot_4x8packed_uu_uint(x, a) + x";
	} else {
		shape->step = "DOT_BY_HAND(x, a) + x";
		shape->note = rig->is_cpu ? "written out with shifts and multiplies: OpenCL has no "
					    "dot product that fills a CPU's vectors" :
					    "written out with shifts and multiplies: the driver "
					    "has no dot product";
	}
}

static void choose_half(struct gpu_rig *rig, const struct arithmetic *test, struct shape *shape)
{
	if (test == &half_pairs) {
		shape->preface = "#define WITH_HALF_PAIRS";
		shape->type = "uint";
		shape->chains = HALF_PAIR_CHAINS;
		shape->steps = GPU_CHAINS * GPU_STEPS / HALF_PAIR_CHAINS;
	} else if (gpu_has_half(rig)) {
		shape->preface = "ENABLE_HALF";
	} else {
		shape->obstacle = "the driver compiles no fp16 arithmetic";
	}
	if (!rig->facts->has_fp16)
		shape->note = "the driver compiles fp16 without listing it";
}

/* A GPU's lanes are its work-items, so only a CPU needs wide vectors. */
static struct shape choose_shape(struct gpu_rig *rig, const struct arithmetic *test)
{
	struct shape shape = { .step = test->step,
			       .preface = "",
			       .type = gpu_scalar_types[test->scalar].name,
			       .width = test->least_width,
			       .chains = GPU_CHAINS / 2,
			       .steps = GPU_STEPS };

	if (rig->is_cpu) {
		uint64_t native = opencl_device_number(rig->session->device, test->width);

		while (shape.width < MIN(native, WIDEST_VECTOR))
			shape.width *= 2;
		shape.chains = CPU_CHAINS;
		shape.steps = CPU_STEPS;
	} else if (test->scalar == SCALAR_FP32) {
		shape.chains = GPU_CHAINS / shape.width;
	}
	if (!test->step)
		choose_dot(rig, &shape);
	if (test->scalar == SCALAR_FP64 && !rig->facts->has_fp64)
		shape.obstacle = "the device has no fp64";
	if (test->scalar == SCALAR_FP16 || test->scalar == SCALAR_FP16X2)
		choose_half(rig, test, &shape);
	return shape;
}

static void append_source(char **source, struct gpu_rig *rig, const struct arithmetic *test)
{
	const struct shape shape = choose_shape(rig, test);

	if (shape.obstacle)
		return;
	text_append(source,
		    "%s\n#define NAME %s_%s\n#define S %s\n#define BITS %s\n#define WIDTH %u\n"
		    "#define CHAINS %u\n#define STEPS %u\n#define SEEDS %d\n#define STEP %s\n%s",
		    shape.preface, test->kernel, test->precision, shape.type,
		    gpu_scalar_types[test->scalar].bits, shape.width, shape.chains, shape.steps,
		    SEEDS, shape.step, embedded_arithmetic_cl);
}

/* Work-item i starts its scalars from seeds i, i + 1 and so on, round the SEEDS of them. */
static bool results_follow(host_step *step, const uint64_t *seeds, uint64_t steps, unsigned scalars,
			   const uint64_t *results, size_t items)
{
	uint64_t ends[SEEDS], sums[SEEDS] = { 0 };

	for (int i = 0; i < SEEDS; i++)
		ends[i] = seeds[i];
	for (uint64_t taken = 0; taken < steps; taken++)
		for (int i = 0; i < SEEDS; i++)
			ends[i] = step(ends[i]);
	for (unsigned i = 0; i < SEEDS; i++)
		for (unsigned j = 0; j < scalars; j++)
			sums[i] += ends[(i + j) % SEEDS];
	for (size_t i = 0; i < items; i++)
		if (results[i] != sums[i % SEEDS])
			return false;
	return true;
}

static uint64_t *make_seeds(const struct arithmetic *test, size_t count)
{
	uint64_t *seeds = memory_alloc(count, sizeof(*seeds));
	uint64_t state = 1;

	for (size_t i = 0; i < count; i++) {
		uint64_t random = statistics_random(&state) >> 32;

		if (i >= SEEDS)
			seeds[i] = seeds[i - SEEDS];
		else if (test->scalar == SCALAR_INT32)
			seeds[i] = random;
		else
			seeds[i] = gpu_scalar_bits(test->scalar, 1.8 * (double)random * 0x1p-32);
	}
	return seeds;
}

/* Many work-groups to a unit, so that the last ones to end leave little of the device idle. */
static size_t count_groups(const struct gpu_rig *rig)
{
	size_t lanes =
		rig->architecture.id ? rig->architecture.simds * rig->architecture.lanes : 64;

	if (rig->is_cpu)
		return 16 * (size_t)rig->units;
	return MAX(64 * lanes * rig->units, 1 << 16) / rig->group;
}

static struct gpu_rate limit_of(const struct gpu_rig *rig, const struct arithmetic *test)
{
	struct gpu_rate rate;

	if (!test->step)
		return gpu_rate_named(rig, "dot_int8");
	rate = gpu_rate_of(rig, test->limit);
	/* Without a 24-bit multiplier, the 32-bit one is the limit. */
	if (test->limit == GPU_MUL24 && isnan(rate.per_cycle))
		rate = gpu_rate_of(rig, GPU_INT32_MUL);
	rate.per_cycle *= 2;
	return rate;
}

static void measure(struct gpu_rig *rig, const struct arithmetic *test, const char *shared)
{
	const bool is_integer = test->scalar == SCALAR_INT32;
	const struct shape shape = choose_shape(rig, test);
	const unsigned scalars = shape.chains * shape.width;
	const size_t groups = count_groups(rig), group_size = rig->is_cpu ? 1 : rig->group;
	const size_t items = groups * group_size;
	uint64_t *seeds = make_seeds(test, SEEDS + scalars);
	char *name = text_format("%s_%s", test->kernel, test->precision);
	char *source = NULL;
	struct gpu_launch launch;
	struct timing_estimate time;
	uint64_t *results, steps;
	bool is_right = false;
	struct row *row;
	cl_mem output;

	if (shape.obstacle)
		gpu_stop(rig, GPU_UNABLE, "%s", shape.obstacle);
	append_source(&source, rig, test);
	launch = gpu_kernel(rig, gpu_shared_or_own(rig, shared, source), name, groups, group_size);
	output = gpu_result_buffer(rig, items * sizeof(*results));
	gpu_pass(rig, &launch, cl_mem, gpu_buffer(rig, (SEEDS + scalars) * sizeof(*seeds), seeds));
	gpu_pass(rig, &launch, cl_mem, output);
	gpu_pass(rig, &launch, cl_ulong, MULTIPLIER);
	gpu_pass(rig, &launch, cl_ulong,
		 gpu_scalar_bits(test->scalar, is_integer ? INCREMENT : CHAOS));
	gpu_calibrate(rig, &launch, is_integer ? INTEGER_LAUNCH_SECONDS : REAL_LAUNCH_SECONDS,
		      MOST_ITERATIONS);
	time = gpu_time(rig, &launch);

	steps = (uint64_t)launch.iterations * shape.steps;
	results = gpu_read(rig, output, items * sizeof(*results));
	for (int i = 0; i < EITHER && test->same[i] && gpu_working(rig) && !is_right; i++)
		is_right = results_follow(test->same[i], seeds, steps, scalars, results, items);
	if (!is_right)
		gpu_stop(rig, GPU_FAILED, "wrong result");
	is_right = gpu_working(rig);
	row = gpu_report_arithmetic(rig, test->kernel, test->precision,
				    (test->step ? 2.0 : 8.0) *
					    gpu_scalar_types[test->scalar].elements *
					    (double)(steps * scalars * items),
				    &time, limit_of(rig, test));
	if (shape.note && is_right)
		row_add_note(row, NULL, "%s", shape.note);
	free(results);
	free(source);
	free(name);
	free(seeds);
}

static const struct arithmetic *variant_of(const struct gpu_rig *rig, const struct arithmetic *test)
{
	return test->scalar == SCALAR_FP16 && rig->sm >= 53 ? &half_pairs : test;
}

static void measure_all(struct gpu_rig *rig, const struct arithmetic *tests, size_t count)
{
	char *shared = NULL;

	for (size_t i = 0; i < count; i++)
		if (gpu_wants_precision(rig, tests[i].precision))
			append_source(&shared, rig, variant_of(rig, &tests[i]));
	for (size_t i = 0; i < count; i++) {
		size_t mark = rig->owned_count;

		if (!gpu_wants_precision(rig, tests[i].precision))
			continue;
		opencl_doing("the %s %s test", tests[i].precision, tests[i].kernel);
		measure(rig, variant_of(rig, &tests[i]), shared);
		gpu_release_to(rig, mark);
	}
	free(shared);
}

void gpu_test_flops(struct gpu_rig *rig)
{
	measure_all(rig, real_tests, ARRAY_LENGTH(real_tests));
}

void gpu_test_integer(struct gpu_rig *rig)
{
	measure_all(rig, integer_tests, ARRAY_LENGTH(integer_tests));
}
