/* Trials of floating point. The operands come from a buffer, so the compiler can't fold them, and
 * pass as bits, so the host needs no half type. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/live/attempt.h"

enum operation { MULTIPLY, FUSE, TIE_DOWN, TIE_UP, ROUND_UP, OVERFLOW, INVALID, OPERATION_COUNT };

static const struct format {
	const char *query;
	const char *type;
	const char *preamble;
	unsigned bytes;
	unsigned fraction_bits;
} formats[] = {
	{ "CL_DEVICE_HALF_FP_CONFIG", "half", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable", 2,
	  10 },
	{ "CL_DEVICE_SINGLE_FP_CONFIG", "float", "", 4, 23 },
	{ "CL_DEVICE_DOUBLE_FP_CONFIG", "double", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
	  8, 52 },
};

/* The operations from `first` to `last` try one flag. */
static const struct promise {
	const char *rule;
	uint64_t flag;
	enum operation first;
	enum operation last;
} promises[] = {
	{ "denormals-kept", CL_FP_DENORM, MULTIPLY, MULTIPLY },
	{ "fma-is-fused", CL_FP_FMA, FUSE, FUSE },
	{ "rounds-to-nearest", CL_FP_ROUND_TO_NEAREST, TIE_DOWN, ROUND_UP },
	{ "infinities-and-nans", CL_FP_INF_NAN, OVERFLOW, INVALID },
};

struct sum {
	const char *description;
	uint64_t operands[3];
	uint64_t expected;
	uint64_t result;
};

static int bias_of(const struct format *format)
{
	return (1 << (8 * format->bytes - format->fraction_bits - 2)) - 1;
}

static uint64_t sign_of(const struct format *format)
{
	return UINT64_C(1) << (8 * format->bytes - 1);
}

/* The bits of 2 to that power. Adding 1 to them gives the next number up. */
static uint64_t power(const struct format *format, int exponent)
{
	return (uint64_t)(exponent + bias_of(format)) << format->fraction_bits;
}

static void set_up_sums(const struct format *format, struct sum sums[OPERATION_COUNT])
{
	int digits = (int)format->fraction_bits;
	uint64_t one = power(format, 0);
	uint64_t half_step = power(format, -digits - 1);
	uint64_t three_quarter_step = half_step | UINT64_C(1) << (digits - 1);
	uint64_t infinity = power(format, bias_of(format) + 1);
	uint64_t smallest_normal = power(format, 1 - bias_of(format));

	sums[MULTIPLY] = (struct sum){ "half the smallest normal number",
				       { smallest_normal, power(format, -1) },
				       .expected = smallest_normal >> 1 };
	/* 32(1 + e) x 32(1 - e) - 1024 is -1024 e^2, all of which a rounded product loses. */
	sums[FUSE] = (struct sum){ "fma(32 + 32e, 32 - 32e, -1024)",
				   { power(format, 5) + 1, power(format, 5) - 2,
				     sign_of(format) | power(format, 10) },
				   .expected = sign_of(format) | power(format, 10 - 2 * digits) };
	sums[TIE_DOWN] = (struct sum){ "1 + e/2", { one, half_step }, .expected = one };
	sums[TIE_UP] = (struct sum){ "(1 + e) + e/2", { one + 1, half_step }, .expected = one + 2 };
	sums[ROUND_UP] =
		(struct sum){ "1 + 3e/4", { one, three_quarter_step }, .expected = one + 1 };
	sums[OVERFLOW] = (struct sum){ "infinity + 1", { infinity, one }, .expected = infinity };
	sums[INVALID] = (struct sum){ "infinity - infinity",
				      { infinity, sign_of(format) | infinity },
				      .expected = infinity | UINT64_C(1) << (digits - 1) };
}

static int compute(const struct live_attempt *attempt, const struct format *format,
		   struct sum sums[OPERATION_COUNT], struct error *err)
{
	char *source =
		text_format("%s\ntypedef %s real;\n"
			    "kernel void probe(global real *x) {\n"
			    "	x[0] = x[0] * x[1];\n"
			    "#if %d\n"
			    "	x[3] = fma(x[3], x[4], x[5]);\n"
			    "#endif\n"
			    "	for (int i = 6; i < %d; i += 3) x[i] = x[i] + x[i + 1];\n"
			    "}\n",
			    format->preamble, format->type,
			    (claimant_number(attempt->device, format->query) & CL_FP_FMA) != 0,
			    3 * OPERATION_COUNT);
	unsigned char cells[sizeof(uint64_t) * 3 * OPERATION_COUNT];
	struct live_probe probe = { .source = source, .data = cells, .data_bytes = sizeof(cells) };
	int rc;

	set_up_sums(format, sums);
	for (size_t i = 0; i < 3 * OPERATION_COUNT; i++)
		memcpy(cells + i * format->bytes, &sums[i / 3].operands[i % 3], format->bytes);
	rc = live_probe_run(attempt, &probe, err);
	for (size_t i = 0; i < OPERATION_COUNT; i++)
		memcpy(&sums[i].result, cells + 3 * i * format->bytes, format->bytes);
	/* Any NaN will do. */
	if ((sums[INVALID].result & ~sign_of(format)) > sums[INVALID].operands[0])
		sums[INVALID].result = sums[INVALID].expected;
	free(source);
	return rc;
}

static void conclude(const struct format *format, const struct promise *promise,
		     const struct sum sums[OPERATION_COUNT])
{
	for (const struct sum *sum = &sums[promise->first]; sum <= &sums[promise->last]; sum++) {
		char *required;

		if (sum->result == sum->expected)
			continue;
		required = text_format("the bits %#" PRIx64, sum->expected);
		query_send_trial(promise->rule, format->query, TRUTH_NO, required,
				 "in %s, %s gives the bits %#" PRIx64, format->type,
				 sum->description, sum->result);
		free(required);
		return;
	}
	query_send_trial(promise->rule, format->query, TRUTH_YES, NULL, "holds for %s",
			 format->type);
}

void attempt_arithmetic(const struct live_attempt *attempt)
{
	const struct format *format = formats;
	struct sum sums[OPERATION_COUNT];
	struct error err;
	int rc;

	while (!text_equal(format->query, attempt->query))
		format++;
	rc = compute(attempt, format, sums, &err);
	for (size_t i = 0; i < ARRAY_LENGTH(promises); i++) {
		if (!(claimant_number(attempt->device, format->query) & promises[i].flag))
			continue;
		if (rc < 0)
			query_send_trial(promises[i].rule, format->query, TRUTH_NO,
					 "a kernel can use it", "with %s: %s", format->type,
					 err.message);
		else
			conclude(format, &promises[i], sums);
	}
}

void attempt_unclaimed_half(const struct live_attempt *attempt)
{
	struct sum sums[OPERATION_COUNT];
	struct error err;

	if (compute(attempt, &formats[0], sums, &err) < 0)
		ATTEMPT_CONCLUDE(attempt, TRUTH_YES, NULL, "half arithmetic doesn't build or run");
	else if (sums[TIE_UP].result != sums[TIE_UP].expected ||
		 sums[ROUND_UP].result != sums[ROUND_UP].expected)
		ATTEMPT_CONCLUDE(attempt, TRUTH_YES, NULL,
				 "half arithmetic builds, but gives wrong sums");
	else
		ATTEMPT_CONCLUDE(attempt, TRUTH_NO, NULL,
				 "half arithmetic builds, and gives the right sums");
}
