/* Loops whose data fits L1: chains, issue, the divider and denormals. */
#include <immintrin.h>
#include <math.h>

#include "loops.h"

#define COUNT 1024
#define FLUSH_DENORMALS 0x8040 /* MXCSR's FTZ and DAZ */

LOOP void sum(const struct data *data)
{
	const double *a = data->a;
	double total = real_sink;

	for (size_t i = 0; i < data->count; i++)
		total += a[i];
	real_sink = total;
}
ENTRY(sum, prepare_doubles, 4 * COUNT, "dependency", "more-accumulators", "sum_split");

LOOP void sum_split(const struct data *data)
{
	double s0 = real_sink, s1 = 0, s2 = 0, s3 = 0;
	const double *a = data->a;

	for (size_t i = 0; i < data->count; i += 4) {
		s0 += a[i];
		s1 += a[i + 1];
		s2 += a[i + 2];
		s3 += a[i + 3];
		__asm__("" : "+x"(s0), "+x"(s1), "+x"(s2), "+x"(s3)); /* stays scalar */
	}
	real_sink = s0 + s1 + s2 + s3;
}
ENTRY(sum_split, prepare_doubles, 4 * COUNT);

LOOP void dot(const struct data *data)
{
	const double *a = data->a, *b = data->b;
	double total = real_sink;

	for (size_t i = 0; i < data->count; i++)
		total = fma(a[i], b[i], total);
	real_sink = total;
}
ENTRY(dot, prepare_doubles, COUNT, "dependency", "more-accumulators", "dot_split");

LOOP void dot_split(const struct data *data)
{
	double s0 = real_sink, s1 = 0, s2 = 0, s3 = 0;
	const double *a = data->a, *b = data->b;

	for (size_t i = 0; i < data->count; i += 4) {
		s0 = fma(a[i], b[i], s0);
		s1 = fma(a[i + 1], b[i + 1], s1);
		s2 = fma(a[i + 2], b[i + 2], s2);
		s3 = fma(a[i + 3], b[i + 3], s3);
		__asm__("" : "+x"(s0), "+x"(s1), "+x"(s2), "+x"(s3));
	}
	real_sink = s0 + s1 + s2 + s3;
}
ENTRY(dot_split, prepare_doubles, COUNT);

LOOP void logistic_map(const struct data *data)
{
	double x = 0.3;

	for (size_t i = 0; i < data->count; i++)
		x = 3.9 * x * (1 - x);
	real_sink = x;
}
ENTRY(logistic_map, NULL, 64 * COUNT, "dependency");

LOOP void fnv_hash(const struct data *data)
{
	const uint8_t *bytes = data->a;
	uint64_t hash = integer_sink;

	for (size_t i = 0; i < data->count; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	integer_sink = hash;
}
ENTRY(fnv_hash, prepare_integers, 8 * COUNT, "dependency");

/* Each element waits for the one before, through memory. */
LOOP void smooth_in_place(const struct data *data)
{
	volatile double *a = data->a;
	const double *b = data->b;

	for (size_t i = 1; i < data->count; i++)
		a[i] = 0.5 * a[i - 1] + b[i];
}
ENTRY(smooth_in_place, prepare_doubles, COUNT, "dependency");

LOOP void axpy(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] += 1e-9 * x[i];
}
ENTRY(axpy, prepare_doubles, COUNT, "throughput", "vectors", "axpy_vector");

LOOP void axpy_vector(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		y[i] += 1e-9 * x[i];
}
ENTRY(axpy_vector, prepare_doubles, COUNT, "throughput");

static inline double cubic(double x)
{
	return ((0.3 * x + 0.2) * x + 0.7) * x + 0.1;
}

LOOP void polynomial(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] = cubic(x[i]) * cubic(x[i] + 1);
}
ENTRY(polynomial, prepare_doubles, COUNT, "throughput", "vectors", "polynomial_vector");

LOOP void polynomial_vector(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		y[i] = cubic(x[i]) * cubic(x[i] + 1);
}
ENTRY(polynomial_vector, prepare_doubles, COUNT, "throughput");

LOOP void mix_bits(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint32_t *c = data->c;

	for (size_t i = 0; i < data->count; i++)
		c[i] = ((a[i] ^ b[i] >> 3) + (a[i] << 5 | b[i])) ^ (b[i] - (a[i] >> 7));
}
ENTRY(mix_bits, prepare_integers, COUNT, "throughput");

LOOP void scale_down(const struct data *data)
{
	double divisor = 3 + real_sink;
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] = x[i] / divisor;
}
ENTRY(scale_down, prepare_doubles, COUNT, "divider", "reciprocal", "scale_by_reciprocal");

LOOP void scale_by_reciprocal(const struct data *data)
{
	double factor = 1 / (3 + real_sink);
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] = x[i] * factor;
}
ENTRY(scale_by_reciprocal, prepare_doubles, COUNT);

LOOP void gradient(const struct data *data)
{
	double step = 0.3 + real_sink;
	const double *x = data->a, *y = data->b;
	double *slope = data->c;

	for (size_t i = 1; i < data->count; i++)
		slope[i] = (x[i] - x[i - 1]) / step * ((y[i] - y[i - 1]) / step);
}
ENTRY(gradient, prepare_doubles, COUNT, "divider", "reciprocal", "gradient_by_reciprocal");

LOOP void gradient_by_reciprocal(const struct data *data)
{
	double factor = 1 / (0.3 + real_sink);
	const double *x = data->a, *y = data->b;
	double *slope = data->c;

	for (size_t i = 1; i < data->count; i++)
		slope[i] = (x[i] - x[i - 1]) * factor * ((y[i] - y[i - 1]) * factor);
}
ENTRY(gradient_by_reciprocal, prepare_doubles, COUNT);

LOOP void roots(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] = sqrt(x[i]);
}
ENTRY(roots, prepare_doubles, COUNT, "divider");

LOOP void remainders(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint32_t *c = data->c;

	for (size_t i = 0; i < data->count; i++)
		c[i] = a[i] % (b[i] >> 20 | 1);
}
ENTRY(remainders, prepare_integers, COUNT, "divider");

static void prepare_denormals(struct data *data)
{
	prepare_doubles(data);
	for (size_t i = 0; i < data->count; i++)
		((double *)data->a)[i] *= 1e-310;
}

/* Denormals cost a hundred cycles on some CPUs and nothing on others, so it claims no cause. */
LOOP void fade(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

	for (size_t i = 0; i < data->count; i++)
		y[i] = x[i] * 0.7;
}
ENTRY(fade, prepare_denormals, COUNT, NULL, "flush-denormals", "fade_flushed");

LOOP void fade_flushed(const struct data *data)
{
	const double *x = data->a;
	double *y = data->b;

	_mm_setcsr(_mm_getcsr() | FLUSH_DENORMALS);
	for (size_t i = 0; i < data->count; i++)
		y[i] = x[i] * 0.7;
}
ENTRY(fade_flushed, prepare_denormals, COUNT);

#ifdef __AVX512F__
LOOP void sum_512(const struct data *data)
{
	__m512d total = _mm512_set1_pd(real_sink);
	const double *a = data->a;

	for (size_t i = 0; i < data->count; i += 8)
		total = _mm512_fmadd_pd(_mm512_load_pd(a + i), _mm512_load_pd(a + i), total);
	real_sink = _mm512_cvtsd_f64(total);
}
ENTRY(sum_512, prepare_doubles, 4 * COUNT, "dependency");

LOOP void divide_512(const struct data *data)
{
	const double *a = data->a, *b = data->b;
	double *c = data->c;

	for (size_t i = 0; i < data->count; i += 8)
		_mm512_store_pd(c + i, _mm512_load_pd(a + i) / _mm512_load_pd(b + i));
}
ENTRY(divide_512, prepare_doubles, COUNT, "divider");

LOOP void gather_512(const struct data *data)
{
	const __m512i mask = _mm512_set1_epi32((int)data->count - 1);
	const uint32_t *index = data->a;
	uint32_t *out = data->c;

	for (size_t i = 0; i < data->count; i += 16)
		_mm512_store_epi32(out + i,
				   _mm512_i32gather_epi32(_mm512_load_epi32(index + i) & mask,
							  data->b, sizeof(*out)));
}
ENTRY(gather_512, prepare_integers, 2 * COUNT);
#endif
