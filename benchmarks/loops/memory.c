/* Loops that wait for memory: streams, chases, strides and random accesses. */
#include <immintrin.h>
#include <math.h>

#include "loops.h"

#define STREAM_COUNT (8 * MIB)
#define LINE_WORDS 8
#define TABLE_WORDS (32 * MIB)

/* Rows of 4 KiB put a whole column into one set of any L1. */
#define CLASHING_WIDTH 512
#define CLASHING_ROWS 256

LOOP void triad(const struct data *data)
{
	const double *b = data->b, *c = data->c;
	double *a = data->a;

	for (size_t i = 0; i < data->count; i += 4)
		_mm256_store_pd(a + i, _mm256_load_pd(b + i) + 3 * _mm256_load_pd(c + i));
}
ENTRY(triad, prepare_doubles, STREAM_COUNT, "bandwidth", "non-temporal-stores", "triad_streamed");

LOOP void triad_streamed(const struct data *data)
{
	const double *b = data->b, *c = data->c;
	double *a = data->a;

	for (size_t i = 0; i < data->count; i += 4)
		_mm256_stream_pd(a + i, _mm256_load_pd(b + i) + 3 * _mm256_load_pd(c + i));
}
ENTRY(triad_streamed, prepare_doubles, STREAM_COUNT, "bandwidth");

LOOP void scale_stream(const struct data *data)
{
	double *a = data->a;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		a[i] *= 1.000001;
}
ENTRY(scale_stream, prepare_doubles, 2 * STREAM_COUNT, "bandwidth");

LOOP void add_from_l3(const struct data *data)
{
	const double *b = data->b, *c = data->c;
	double *a = data->a;

#pragma omp simd
	for (size_t i = 0; i < data->count; i++)
		a[i] = b[i] + c[i];
}
ENTRY(add_from_l3, prepare_doubles, 256 * KIB, "bandwidth");

/* One random cycle through all the lines, by Sattolo's shuffle. */
static void link_lines(struct data *data, uint64_t *lines)
{
	for (size_t i = 0; i < data->count; i++)
		lines[i * LINE_WORDS] = (uintptr_t)&lines[i * LINE_WORDS];
	for (size_t i = data->count - 1; i; i--) {
		uint64_t *other = &lines[next_random() % i * LINE_WORDS];
		uint64_t kept = *other;

		*other = lines[i * LINE_WORDS];
		lines[i * LINE_WORDS] = kept;
	}
	data->a = lines;
}

static void prepare_list(struct data *data)
{
	link_lines(data, small_pages(data->count * LINE_WORDS * sizeof(uint64_t)));
}

static inline void follow(const struct data *data)
{
	static void **node;
	void **at = node ?: data->a;

	for (size_t i = 0; i < 32 * KIB; i++)
		at = *at;
	node = at;
}

LOOP void chase_in_l2(const struct data *data)
{
	follow(data);
}
ENTRY(chase_in_l2, prepare_list, 4 * KIB, "memory-latency");

LOOP void chase_in_dram(const struct data *data)
{
	follow(data);
}
ENTRY(chase_in_dram, prepare_list, 2 * MIB, "memory-latency");

static void prepare_table(struct data *data)
{
	data->a = small_pages(TABLE_WORDS * sizeof(uint64_t));
}

static void prepare_huge_table(struct data *data)
{
	data->a = huge_pages(TABLE_WORDS * sizeof(uint64_t));
}

static inline void update_randomly(const struct data *data)
{
	uint64_t *table = data->a;
	uint64_t key = integer_sink;

	for (size_t i = 0; i < data->count; i++)
		table[(key++ * 0x9e3779b97f4a7c15 >> 32) % TABLE_WORDS]++;
	integer_sink = key;
}

LOOP void random_updates(const struct data *data)
{
	update_randomly(data);
}
ENTRY(random_updates, prepare_table, 256 * KIB, "scattered-access", "huge-pages",
      "random_updates_huge");

LOOP void random_updates_huge(const struct data *data)
{
	update_randomly(data);
}
ENTRY(random_updates_huge, prepare_huge_table, 256 * KIB, "scattered-access");

LOOP void scale_by_columns(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	double *a = data->a;

	for (size_t column = 0; column < side; column++)
		for (size_t row = 0; row < side; row++)
			a[row * side + column] *= 1.000001;
}
ENTRY(scale_by_columns, prepare_doubles, 3000 * 3000, "scattered-access", "interchange",
      "scale_by_rows");

LOOP void scale_by_rows(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	double *a = data->a;

	for (size_t row = 0; row < side; row++)
		for (size_t column = 0; column < side; column++)
			a[row * side + column] *= 1.000001;
}
ENTRY(scale_by_rows, prepare_doubles, 3000 * 3000);

LOOP void add_by_columns(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	const double *b = data->b, *c = data->c;
	double *a = data->a;

	for (size_t column = 0; column < side; column++)
		for (size_t row = 0; row < side; row++)
			a[row * side + column] = b[row * side + column] + c[row * side + column];
}
ENTRY(add_by_columns, prepare_doubles, 700 * 700, "scattered-access", "interchange", "add_by_rows");

LOOP void add_by_rows(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	const double *b = data->b, *c = data->c;
	double *a = data->a;

	for (size_t row = 0; row < side; row++)
		for (size_t column = 0; column < side; column++)
			a[row * side + column] = b[row * side + column] + c[row * side + column];
}
ENTRY(add_by_rows, prepare_doubles, 700 * 700);

static inline void bump_columns(const struct data *data)
{
	size_t width = data->count / CLASHING_ROWS;
	double *a = data->a;

	for (size_t column = 0; column < CLASHING_WIDTH; column++)
		for (size_t row = 0; row < CLASHING_ROWS; row++)
			a[row * width + column] += 1;
}

LOOP void clashing_columns(const struct data *data)
{
	bump_columns(data);
}
ENTRY(clashing_columns, prepare_doubles, (CLASHING_ROWS * CLASHING_WIDTH), "scattered-access",
      "padding", "padded_columns");

LOOP void padded_columns(const struct data *data)
{
	bump_columns(data);
}
ENTRY(padded_columns, prepare_doubles, (CLASHING_ROWS * (CLASHING_WIDTH + LINE_WORDS)));
