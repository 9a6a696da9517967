/* More kernels with one cause each. */
#include <immintrin.h>
#include <math.h>

#include "loops.h"

#define COUNT 1024
#define RANDOM_COUNT (192 * KIB)
#define NODE_BYTES 128

LOOP void product(const struct data *data)
{
	const uint32_t *a = data->a;
	uint64_t total = integer_sink | 1;

	for (size_t i = 0; i < data->count; i++)
		total *= a[i] | 1;
	integer_sink = total;
}
ENTRY(product, prepare_integers, 4 * COUNT, "dependency", "more-accumulators", "product_split");

LOOP void product_split(const struct data *data)
{
	uint64_t p0 = integer_sink | 1, p1 = 1, p2 = 1, p3 = 1;
	const uint32_t *a = data->a;

	for (size_t i = 0; i < data->count; i += 4) {
		p0 *= a[i] | 1;
		p1 *= a[i + 1] | 1;
		p2 *= a[i + 2] | 1;
		p3 *= a[i + 3] | 1;
		__asm__("" : "+r"(p0), "+r"(p1), "+r"(p2), "+r"(p3)); /* stays scalar */
	}
	integer_sink = p0 * p1 * p2 * p3;
}
ENTRY(product_split, prepare_integers, 4 * COUNT);

LOOP void horner(const struct data *data)
{
	const float *coefficients = data->a;
	float value = (float)real_sink;

	for (size_t i = 0; i < data->count; i++)
		value = value * 0.5F + coefficients[i];
	real_sink = value;
}
ENTRY(horner, prepare_floats, 4 * COUNT, "dependency");

LOOP void crc_by_table(const struct data *data)
{
	const uint32_t *table = data->b;
	const uint8_t *bytes = data->a;
	uint32_t crc = (uint32_t)integer_sink;

	for (size_t i = 0; i < data->count; i++)
		crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
	integer_sink = crc;
}
ENTRY(crc_by_table, prepare_integers, 4 * COUNT, "dependency");

LOOP void blend(const struct data *data)
{
	const float *a = data->a, *b = data->b;
	float *c = data->c;

	for (size_t i = 0; i < data->count; i++)
		c[i] = a[i] * b[i] + (a[i] - b[i]) * 0.25F;
}
ENTRY(blend, prepare_floats, 2 * COUNT, "throughput", "vectors", "blend_vector");

LOOP void blend_vector(const struct data *data)
{
	const float *a = data->a, *b = data->b;
	float *c = data->c;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		c[i] = a[i] * b[i] + (a[i] - b[i]) * 0.25F;
}
ENTRY(blend_vector, prepare_floats, 2 * COUNT, "throughput");

LOOP void inverse_lengths(const struct data *data)
{
	const float *x = data->a, *y = data->b;
	float *inverse = data->c;

	for (size_t i = 0; i < data->count; i++)
		inverse[i] = 1 / sqrtf(x[i] * x[i] + y[i] * y[i]);
}
ENTRY(inverse_lengths, prepare_floats, 2 * COUNT, "divider");

LOOP void count_in_range(const struct data *data)
{
	const uint32_t *a = data->a;
	uint64_t count = 0;

	for (size_t i = 0; i < data->count; i++) {
		if (a[i] > UINT32_MAX / 3) {
			STAY_A_BRANCH();
			count++;
		}
	}
	integer_sink = count;
}
ENTRY(count_in_range, prepare_integers, RANDOM_COUNT, "branch-misses", "branch-free",
      "count_by_adding");

LOOP void count_by_adding(const struct data *data)
{
	const uint32_t *a = data->a;
	uint64_t count = 0;

	for (size_t i = 0; i < data->count; i++)
		count += a[i] > UINT32_MAX / 3;
	integer_sink = count;
}
ENTRY(count_by_adding, prepare_integers, RANDOM_COUNT);

/* Each node holds the index of the next, in one random cycle. */
static void prepare_nodes(struct data *data)
{
	const size_t step = NODE_BYTES / sizeof(uint32_t);
	uint32_t *next = data->a = small_pages(data->count * NODE_BYTES);

	for (size_t i = 0; i < data->count; i++)
		next[i * step] = (uint32_t)(i * step);
	for (size_t i = data->count - 1; i; i--) {
		size_t other = next_random() % i * step;
		uint32_t kept = next[other];

		next[other] = next[i * step];
		next[i * step] = kept;
	}
}

LOOP void walk_by_index(const struct data *data)
{
	const uint32_t *next = data->a;
	uint32_t at = (uint32_t)integer_sink;

	for (size_t i = 0; i < 16 * KIB; i++)
		at = next[at];
	integer_sink = at;
}
ENTRY(walk_by_index, prepare_nodes, 48 * KIB, "memory-latency");

LOOP void copy_scaled(const struct data *data)
{
	const float *from = data->a;
	float *to = data->b;

	for (size_t i = 0; i < data->count; i += 8)
		_mm256_store_ps(to + i, 2 * _mm256_load_ps(from + i));
}
ENTRY(copy_scaled, prepare_floats, 16 * MIB, "bandwidth", "non-temporal-stores", "copy_streamed");

LOOP void copy_streamed(const struct data *data)
{
	const float *from = data->a;
	float *to = data->b;

	for (size_t i = 0; i < data->count; i += 8)
		_mm256_stream_ps(to + i, 2 * _mm256_load_ps(from + i));
}
ENTRY(copy_streamed, prepare_floats, 16 * MIB, "bandwidth");

LOOP void gather_values(const struct data *data)
{
	const uint32_t *index = data->a, *values = data->b;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count / 8; i++)
		total += values[index[i] & (data->count - 1)];
	integer_sink = total;
}
ENTRY(gather_values, prepare_integers, 16 * MIB, "scattered-access");

#define SIDE 1024
#define ROWS 128

static inline void scale_columns(const struct data *data)
{
	size_t width = data->count / ROWS;
	const float *from = data->a;
	float *to = data->b;

	for (size_t column = 0; column < SIDE; column++)
		for (size_t row = 0; row < ROWS; row++)
			to[column * ROWS + row] = 2 * from[row * width + column];
}

LOOP void transpose(const struct data *data)
{
	scale_columns(data);
}
ENTRY(transpose, prepare_floats, (ROWS * SIDE), "scattered-access", "padding", "transpose_padded");

LOOP void transpose_padded(const struct data *data)
{
	scale_columns(data);
}
ENTRY(transpose_padded, prepare_floats, (ROWS * (SIDE + 16)));

LOOP void lock_alone(const struct data *data)
{
	static int lock;

	for (size_t i = 0; i < data->count; i++) {
		while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
			continue;
		__atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
	}
}
ENTRY(lock_alone, NULL, 64 * KIB, "atomics");

#ifdef __AVX512F__
LOOP void roots_512(const struct data *data)
{
	const float *a = data->a;
	float *b = data->b;

	for (size_t i = 0; i < data->count; i += 16)
		_mm512_store_ps(b + i, _mm512_sqrt_ps(_mm512_load_ps(a + i)));
}
ENTRY(roots_512, prepare_floats, 2 * COUNT, "divider");

LOOP void compress_512(const struct data *data)
{
	const uint32_t *a = data->a;
	uint32_t *kept = data->c;

	for (size_t i = 0; i < data->count; i += 16) {
		__m512i values = _mm512_load_epi32(a + i);
		__mmask16 mask = _mm512_cmplt_epi32_mask(values, _mm512_setzero_si512());

		_mm512_storeu_epi32(kept, _mm512_maskz_compress_epi32(mask, values));
		kept += __builtin_popcount(mask);
	}
}
ENTRY(compress_512, prepare_integers, 2 * COUNT);
#endif
