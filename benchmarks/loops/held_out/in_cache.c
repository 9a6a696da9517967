/* Loops with one cause each, whose data fits the caches. The model was not tuned on them. */
#include <immintrin.h>
#include <math.h>

#include "../loops.h"

#define COUNT 1024
#define RANDOM_COUNT (160 * KIB)
#define FLUSH_DENORMALS 0x8040 /* MXCSR's FTZ and DAZ */

LOOP void energy(const struct data *data)
{
	const float *signal = data->a;
	float total = (float)real_sink;

	for (size_t i = 0; i < data->count; i++)
		total = fmaf(signal[i], signal[i], total);
	real_sink = total * 1e-9F;
}
ENTRY(energy, prepare_floats, 4 * COUNT, "dependency", "more-accumulators", "energy_split");

LOOP void energy_split(const struct data *data)
{
	float s0 = (float)real_sink, s1 = 0, s2 = 0, s3 = 0;
	const float *signal = data->a;

	for (size_t i = 0; i < data->count; i += 4) {
		s0 = fmaf(signal[i], signal[i], s0);
		s1 = fmaf(signal[i + 1], signal[i + 1], s1);
		s2 = fmaf(signal[i + 2], signal[i + 2], s2);
		s3 = fmaf(signal[i + 3], signal[i + 3], s3);
		__asm__("" : "+x"(s0), "+x"(s1), "+x"(s2), "+x"(s3)); /* stays scalar */
	}
	real_sink = (s0 + s1 + s2 + s3) * 1e-9F;
}
ENTRY(energy_split, prepare_floats, 4 * COUNT);

LOOP void congruential(const struct data *data)
{
	uint64_t state = integer_sink;

	for (size_t i = 0; i < data->count; i++) {
		state = state * 6364136223846793005U + 1;
		state ^= state >> 29;
	}
	integer_sink = state;
}
ENTRY(congruential, NULL, 32 * COUNT, "dependency");

LOOP void biquad(const struct data *data)
{
	const double *in = data->a;
	double *out = data->b;
	double last = 0, before_last = 0;

	for (size_t i = 0; i < data->count; i++) {
		out[i] = 0.2 * in[i] + 0.6 * last - 0.3 * before_last;
		before_last = last;
		last = out[i];
	}
}
ENTRY(biquad, prepare_doubles, 2 * COUNT, "dependency");

LOOP void distances(const struct data *data)
{
	const double *x = data->a, *y = data->b;
	double *squared = data->c;

	for (size_t i = 0; i < data->count; i++)
		squared[i] = (x[i] - 0.3) * (x[i] - 0.3) + (y[i] - 0.7) * (y[i] - 0.7);
}
ENTRY(distances, prepare_doubles, COUNT, "throughput", "vectors", "distances_vector");

LOOP void distances_vector(const struct data *data)
{
	const double *x = data->a, *y = data->b;
	double *squared = data->c;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		squared[i] = (x[i] - 0.3) * (x[i] - 0.3) + (y[i] - 0.7) * (y[i] - 0.7);
}
ENTRY(distances_vector, prepare_doubles, COUNT, "throughput");

LOOP void scramble(const struct data *data)
{
	const uint32_t *in = data->a, *key = data->b;
	uint32_t *out = data->c;

	for (size_t i = 0; i < data->count; i++)
		out[i] = ((in[i] ^ key[i]) + (in[i] >> 7)) ^ (key[i] << 3);
}
ENTRY(scramble, prepare_integers, 2 * COUNT, "throughput", "vectors", "scramble_vector");

LOOP void scramble_vector(const struct data *data)
{
	const uint32_t *in = data->a, *key = data->b;
	uint32_t *out = data->c;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		out[i] = ((in[i] ^ key[i]) + (in[i] >> 7)) ^ (key[i] << 3);
}
ENTRY(scramble_vector, prepare_integers, 2 * COUNT, "throughput");

LOOP void standardise(const struct data *data)
{
	const double *value = data->a;
	double deviation = 1.7 + real_sink;
	double *score = data->b;

	for (size_t i = 0; i < data->count; i++)
		score[i] = (value[i] - 1.5) / deviation;
}
ENTRY(standardise, prepare_doubles, 2 * COUNT, "divider", "reciprocal", "standardise_multiplying");

LOOP void standardise_multiplying(const struct data *data)
{
	const double *value = data->a;
	double inverse = 1 / (1.7 + real_sink);
	double *score = data->b;

	for (size_t i = 0; i < data->count; i++)
		score[i] = (value[i] - 1.5) * inverse;
}
ENTRY(standardise_multiplying, prepare_doubles, 2 * COUNT, "throughput");

LOOP void quotients(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint32_t *quotient = data->c;

	for (size_t i = 0; i < data->count; i++)
		quotient[i] = a[i] / ((b[i] >> 20) + 1);
}
ENTRY(quotients, prepare_integers, 2 * COUNT, "divider");

LOOP void harmonic_means(const struct data *data)
{
	const double *a = data->a, *b = data->b;
	double *mean = data->c;

	for (size_t i = 0; i < data->count; i++)
		mean[i] = 2 / (1 / a[i] + 1 / b[i]);
}
ENTRY(harmonic_means, prepare_doubles, COUNT, "divider");

static void prepare_tiny(struct data *data)
{
	double *a;

	prepare_doubles(data);
	a = data->a;
	for (size_t i = 0; i < data->count; i++)
		a[i] *= 1e-310;
}

static inline void weigh(const struct data *data)
{
	const double *tail = data->a, *weight = data->b;
	double *weighed = data->c;

	for (size_t i = 0; i < data->count; i++)
		weighed[i] = tail[i] * weight[i] * 0.3;
}

LOOP void weigh_tails(const struct data *data)
{
	weigh(data);
}
ENTRY(weigh_tails, prepare_tiny, COUNT, NULL, "flush-denormals", "weigh_tails_flushed");

LOOP void weigh_tails_flushed(const struct data *data)
{
	_mm_setcsr(_mm_getcsr() | FLUSH_DENORMALS);
	weigh(data);
	_mm_setcsr(_mm_getcsr() & ~FLUSH_DENORMALS);
}
ENTRY(weigh_tails_flushed, prepare_tiny, COUNT);

LOOP void clip(const struct data *data)
{
	const int32_t *in = data->a;
	int32_t *out = data->c;

	for (size_t i = 0; i < data->count; i++) {
		int32_t value = in[i];

		if (value < 0) {
			STAY_A_BRANCH();
			value = 0;
		}
		out[i] = value;
	}
}
ENTRY(clip, prepare_integers, RANDOM_COUNT, "branch-misses", "branch-free", "clip_selected");

LOOP void clip_selected(const struct data *data)
{
	const int32_t *in = data->a;
	int32_t *out = data->c;

	for (size_t i = 0; i < data->count; i++)
		out[i] = in[i] < 0 ? 0 : in[i];
}
ENTRY(clip_selected, prepare_integers, RANDOM_COUNT);

LOOP void difference(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i++) {
		if (a[i] > b[i]) {
			STAY_A_BRANCH();
			total += a[i] - b[i];
		}
	}
	integer_sink = total;
}
ENTRY(difference, prepare_integers, RANDOM_COUNT, "branch-misses", "branch-free",
      "difference_masked");

LOOP void difference_masked(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i++)
		total += (a[i] - b[i]) & -(uint32_t)(a[i] > b[i]);
	integer_sink = total;
}
ENTRY(difference_masked, prepare_integers, RANDOM_COUNT);

LOOP void write_varints(const struct data *data)
{
	const uint32_t *value = data->a, *shift = data->b;
	uint8_t *out = data->c;

	for (size_t i = 0; i < data->count; i++) {
		uint32_t rest = value[i] >> (4 + shift[i] % 28);

		for (; rest > 0x7f; rest >>= 7)
			*out++ = (uint8_t)(rest | 0x80);
		*out++ = (uint8_t)rest;
	}
}
ENTRY(write_varints, prepare_integers, RANDOM_COUNT, "branch-misses");

LOOP void count_references(const struct data *data)
{
	uint32_t *references = data->c;

	for (size_t i = 0; i < data->count; i++) {
		uint32_t seen = references[i];

		__atomic_compare_exchange_n(&references[i], &seen, seen + 1, 0, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED);
	}
}
ENTRY(count_references, prepare_integers, 4 * COUNT, "atomics");

#ifdef __AVX512F__
LOOP void norm_512(const struct data *data)
{
	const double *a = data->a;
	__m512d total = _mm512_set1_pd(real_sink);

	for (size_t i = 0; i < data->count; i += 8)
		total = _mm512_fmadd_pd(_mm512_load_pd(a + i), _mm512_load_pd(a + i), total);
	real_sink = total[0] * 1e-9;
}
ENTRY(norm_512, prepare_doubles, 4 * COUNT, "dependency", "more-accumulators", "norm_512_split");

LOOP void norm_512_split(const struct data *data)
{
	const __m512d *a = data->a;
	__m512d s0 = _mm512_set1_pd(real_sink), s1 = { 0 }, s2 = { 0 }, s3 = { 0 };

	for (size_t i = 0; i < data->count / 8; i += 4) {
		s0 = _mm512_fmadd_pd(a[i], a[i], s0);
		s1 = _mm512_fmadd_pd(a[i + 1], a[i + 1], s1);
		s2 = _mm512_fmadd_pd(a[i + 2], a[i + 2], s2);
		s3 = _mm512_fmadd_pd(a[i + 3], a[i + 3], s3);
	}
	real_sink = (s0 + s1 + s2 + s3)[0] * 1e-9;
}
ENTRY(norm_512_split, prepare_doubles, 4 * COUNT);

LOOP void normalise_512(const struct data *data)
{
	const __m512d *x = data->a, *y = data->b;
	__m512d *cosine = data->c;

	for (size_t i = 0; i < data->count / 8; i++)
		cosine[i] = x[i] / _mm512_sqrt_pd(x[i] * x[i] + y[i] * y[i]);
}
ENTRY(normalise_512, prepare_doubles, COUNT, "divider");
#endif
