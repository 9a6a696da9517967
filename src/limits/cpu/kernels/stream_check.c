#include "limits/cpu/kernels/stream_check.h"

#include <stdlib.h>
#include <string.h>

/* The data repeat with a prime period, so a loop that skips or misplaces a vector shows, and whole
 * arrays can be filled and compared at the speed of memcpy(). */
#define PERIOD 1021

struct pattern {
	union {
		double fp64[PERIOD];
		float fp32[PERIOD];
	};
	size_t bytes;
};

/* Small integers, so every result is exact. Over a period both `a` and `a * b` sum to 0, which
 * keeps even an fp32 reduction exact at any length. */
static double initial(unsigned array, size_t index)
{
	int centred = (int)(index % PERIOD) - PERIOD / 2;

	switch (array) {
	case 0:
		return centred % 61;
	case 1:
		return 1 + abs(centred) % 7;
	default:
		return (double)(array + index % PERIOD % (5 + 4 * array));
	}
}

/* What the kernel stores, or adds to its result, for one element. */
static double expected(const struct stream_variant *variant, size_t index)
{
	double a = initial(0, index), b = initial(1, index), c = initial(2, index);
	unsigned flops = stream_flops(variant->kernel, variant->isa), products = flops / 2;

	switch (variant->kernel->id) {
	case STREAM_STORE:
		return STREAM_SCALAR;
	case STREAM_COPY:
		return b;
	case STREAM_SCALE:
		return STREAM_SCALAR * b;
	case STREAM_ADD:
		return b + c;
	case STREAM_UPDATE:
		return -a;
	case STREAM_DOT:
		return a * b;
	case STREAM_DAXPY:
		return a + STREAM_SCALAR * b;
	case STREAM_TRIAD:
		return b + STREAM_SCALAR * c;
	case STREAM_TRIAD4:
		return b + c * initial(3, index);
	case STREAM_PEAKFLOPS:
		return (products * STREAM_SCALAR + flops % 2) * a;
	case STREAM_PEAK_FMA_ADD:
		return (15 * STREAM_SCALAR + 15) * a;
	case STREAM_PEAK_FMA_ADD_ZEN2:
		return (8 * STREAM_SCALAR + 4) * a;
	default:
		return a;
	}
}

static void set_element(struct pattern *pattern, enum precision precision, size_t i, double value)
{
	if (precision == PRECISION_FP64)
		pattern->fp64[i] = value;
	else
		pattern->fp32[i] = (float)value;
	pattern->bytes = PERIOD * precision_bytes(precision);
}

static size_t next_piece(const struct pattern *pattern, size_t left_bytes)
{
	return left_bytes < pattern->bytes ? left_bytes : pattern->bytes;
}

void stream_fill(const struct stream_arrays *arrays, unsigned count, enum precision precision)
{
	for (unsigned array = 0; array < count; array++) {
		struct pattern pattern;

		for (size_t i = 0; i < PERIOD; i++)
			set_element(&pattern, precision, i, initial(array, i));
		for (size_t done = 0; done < arrays->bytes; done += pattern.bytes)
			memcpy(arrays->start[array] + done, pattern.fp64,
			       next_piece(&pattern, arrays->bytes - done));
	}
}

static bool stored_right(const struct stream_variant *variant, const struct stream_arrays *arrays)
{
	struct pattern pattern;

	for (size_t i = 0; i < PERIOD; i++)
		set_element(&pattern, variant->precision, i, expected(variant, i));
	for (size_t done = 0; done < arrays->bytes; done += pattern.bytes)
		if (memcmp(arrays->start[0] + done, pattern.fp64,
			   next_piece(&pattern, arrays->bytes - done)) != 0)
			return false;
	return true;
}

bool stream_check(const struct stream_variant *variant, const struct stream_arrays *arrays)
{
	size_t elements = arrays->bytes / precision_bytes(variant->precision);
	double result, total = 0;

	if (variant->kernel->stores)
		stream_fill(arrays, 1, variant->precision);
	result = variant->loop->run(arrays, 1);
	if (variant->kernel->stores)
		return stored_right(variant, arrays);
	if (variant->kernel->id == STREAM_LOAD)
		return result == expected(variant, elements - 1);
	for (size_t i = 0; i < elements % PERIOD; i++)
		total += expected(variant, i);
	return result == total;
}
