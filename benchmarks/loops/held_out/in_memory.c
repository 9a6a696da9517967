/* Loops that leave the caches or enter the kernel. The model was not tuned on them. */
#include <immintrin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../loops.h"

#define FILTER_WORDS (16 * MIB)
#define IMAGE_WIDTH 2048
#define IMAGE_ROWS 96
#define HASH_STEPS (4 * KIB)

LOOP void subtract(const struct data *data)
{
	const float *a = data->a, *b = data->b;
	float *c = data->c;

	for (size_t i = 0; i < data->count; i += 8)
		_mm256_store_ps(c + i, _mm256_load_ps(a + i) - _mm256_load_ps(b + i));
}
ENTRY(subtract, prepare_floats, 20 * MIB, "bandwidth", "non-temporal-stores", "subtract_streamed");

LOOP void subtract_streamed(const struct data *data)
{
	const float *a = data->a, *b = data->b;
	float *c = data->c;

	for (size_t i = 0; i < data->count; i += 8)
		_mm256_stream_ps(c + i, _mm256_load_ps(a + i) - _mm256_load_ps(b + i));
}
ENTRY(subtract_streamed, prepare_floats, 20 * MIB, "bandwidth");

LOOP void parity(const struct data *data)
{
	const __m256i *a = data->a, *b = data->b;
	__m256i total = { 0 };

	for (size_t i = 0; i < data->count / 8; i++)
		total ^= a[i] ^ b[i];
	integer_sink = total[0];
}
ENTRY(parity, prepare_integers, 24 * MIB, "bandwidth");

struct record {
	struct record *next;
	uint64_t weight;
	uint64_t rest[10];
};

/* One random cycle, by Sattolo's shuffle. */
static void prepare_records(struct data *data)
{
	struct record *records = data->a = small_pages(data->count * sizeof(*records));

	for (size_t i = 0; i < data->count; i++) {
		struct record *other = &records[i ? next_random() % i : 0];

		records[i].next = other->next ?: other;
		other->next = &records[i];
	}
}

LOOP void weigh_records(const struct data *data)
{
	static const struct record *last;
	const struct record *record = last ?: data->a;
	uint64_t total = 0;

	for (size_t i = 0; i < 16 * KIB; i++, record = record->next)
		total += record->weight;
	integer_sink = total;
	last = record;
}
ENTRY(weigh_records, prepare_records, 2 * MIB, "memory-latency");

LOOP void hash_memory_hard(const struct data *data)
{
	const uint32_t *table = data->a;
	uint64_t state = integer_sink;

	for (size_t i = 0; i < HASH_STEPS; i++)
		state = state * 33 + table[(state + i) & (data->count - 1)];
	integer_sink = state;
}
ENTRY(hash_memory_hard, prepare_integers, 32 * MIB, "memory-latency");

static void prepare_filter(struct data *data)
{
	data->a = small_pages(FILTER_WORDS * sizeof(uint64_t));
}

static void prepare_huge_filter(struct data *data)
{
	data->a = huge_pages(FILTER_WORDS * sizeof(uint64_t));
}

static inline void set_bloom_bits(const struct data *data)
{
	uint64_t *filter = data->a;
	uint64_t key = integer_sink;

	for (size_t i = 0; i < data->count; i++, key++) {
		uint64_t hash = key * 0xff51afd7ed558ccd;

		hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
		filter[(hash >> 32) % FILTER_WORDS] |= 1ULL << hash % 64;
	}
	integer_sink = key;
}

LOOP void bloom(const struct data *data)
{
	set_bloom_bits(data);
}
ENTRY(bloom, prepare_filter, 128 * KIB, "scattered-access", "huge-pages", "bloom_huge");

LOOP void bloom_huge(const struct data *data)
{
	set_bloom_bits(data);
}
ENTRY(bloom_huge, prepare_huge_filter, 128 * KIB, "scattered-access");

LOOP void brighten_by_columns(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	const float *in = data->a;
	float *out = data->b;

	for (size_t x = 0; x < side; x++)
		for (size_t y = 0; y < side; y++)
			out[y * side + x] = 1.2F * in[y * side + x] + 3;
}
ENTRY(brighten_by_columns, prepare_floats, 2500 * 2500, "scattered-access", "interchange",
      "brighten_by_rows");

LOOP void brighten_by_rows(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	const float *in = data->a;
	float *out = data->b;

	for (size_t y = 0; y < side; y++)
		for (size_t x = 0; x < side; x++)
			out[y * side + x] = 1.2F * in[y * side + x] + 3;
}
ENTRY(brighten_by_rows, prepare_floats, 2500 * 2500);

static inline void fold_columns(const struct data *data)
{
	size_t pitch = data->count / IMAGE_ROWS;
	const uint32_t *image = data->a;
	uint32_t *folded = data->c;

	for (size_t x = 0; x < IMAGE_WIDTH; x++) {
		uint32_t total = 0;

		for (size_t y = 0; y < IMAGE_ROWS; y++)
			total ^= image[y * pitch + x];
		folded[x] = total;
	}
}

LOOP void fold_image(const struct data *data)
{
	fold_columns(data);
}
ENTRY(fold_image, prepare_integers, (IMAGE_ROWS * IMAGE_WIDTH), "scattered-access", "padding",
      "fold_padded_image");

LOOP void fold_padded_image(const struct data *data)
{
	fold_columns(data);
}
ENTRY(fold_padded_image, prepare_integers, (IMAGE_ROWS * (IMAGE_WIDTH + 16)));

LOOP void sum_one_field(const struct data *data)
{
	const uint32_t *fields = data->a;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i += 80)
		total += fields[i];
	integer_sink = total;
}
ENTRY(sum_one_field, prepare_integers, 32 * MIB, "scattered-access");

static void prepare_text(struct data *data, int buffering)
{
	FILE *file = data->a = tmpfile();

	if (!file || setvbuf(file, NULL, buffering, BUFSIZ) != 0)
		abort();
	for (size_t i = 0; i < data->count / 8; i++)
		fprintf(file, "%7zu\n", i);
}

static void prepare_unbuffered_text(struct data *data)
{
	prepare_text(data, _IONBF);
}

static void prepare_buffered_text(struct data *data)
{
	prepare_text(data, _IOFBF);
}

LOOP void count_lines(const struct data *data)
{
	uint64_t lines = 0;

	rewind(data->a);
	for (int c; (c = fgetc(data->a)) != EOF;)
		lines += c == '\n';
	integer_sink = lines;
}
ENTRY(count_lines, prepare_unbuffered_text, 32 * KIB, "system-calls", "read-buffering",
      "count_buffered_lines", "total");

LOOP void count_buffered_lines(const struct data *data)
{
	count_lines(data);
}
ENTRY(count_buffered_lines, prepare_buffered_text, 32 * KIB, NULL, NULL, NULL, "total");
