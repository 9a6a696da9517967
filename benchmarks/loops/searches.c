/* More everyday algorithms: searches, sorts and codes. */
#include <string.h>
#include <zlib.h>

#include "loops.h"

#define RADIX 256

static void prepare_sorted(struct data *data)
{
	prepare_integers(data);
	for (size_t i = 0; i < data->count; i++)
		((uint32_t *)data->c)[i] = (uint32_t)(i * (UINT32_MAX / data->count));
}

LOOP void binary_search(const struct data *data)
{
	const uint32_t *keys = data->a, *sorted = data->c;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count / 4; i++) {
		size_t low = 0;

		for (size_t high = data->count; low < high;) {
			size_t middle = (low + high) / 2;

			if (sorted[middle] < keys[i])
				low = middle + 1;
			else
				high = middle;
		}
		total += low;
	}
	integer_sink = total;
}
ENTRY(binary_search, prepare_sorted, 128 * KIB);

LOOP void merge_runs(const uint32_t *from, uint32_t *to, size_t length)
{
	const uint32_t *left = from, *right = from + length;

	while (left < from + length && right < from + 2 * length)
		*to++ = *left <= *right ? *left++ : *right++;
	while (left < from + length)
		*to++ = *left++;
	while (right < from + 2 * length)
		*to++ = *right++;
}

LOOP void merge_sort(const struct data *data)
{
	uint32_t *from = memcpy(data->b, data->a, data->count * sizeof(*from));
	uint32_t *to = data->c;

	for (size_t length = 1; length < data->count; length *= 2) {
		uint32_t *filled = to;

		for (size_t i = 0; i < data->count; i += 2 * length)
			merge_runs(from + i, to + i, length);
		to = from;
		from = filled;
	}
}
ENTRY(merge_sort, prepare_integers, 64 * KIB, .inside = "merge_runs");

LOOP void radix_pass(const struct data *data)
{
	size_t starts[RADIX + 1] = { 0 };
	const uint32_t *from = data->a;
	uint32_t *to = data->c;

	for (size_t i = 0; i < data->count; i++)
		starts[from[i] % RADIX + 1]++;
	for (size_t digit = 0; digit < RADIX; digit++)
		starts[digit + 1] += starts[digit];
	for (size_t i = 0; i < data->count; i++)
		to[starts[from[i] % RADIX]++] = from[i];
}
ENTRY(radix_pass, prepare_integers, MIB);

/* The heads of the chains are in `c`, and each key's successor, counted from 1, in `b`. */
static void prepare_chains(struct data *data)
{
	uint32_t *keys, *next, *heads;

	prepare_integers(data);
	keys = data->a, next = data->b, heads = data->c;
	for (size_t i = 0; i < data->count; i++) {
		next[i] = heads[keys[i] % (data->count / 2)];
		heads[keys[i] % (data->count / 2)] = (uint32_t)i + 1;
	}
}

LOOP void probe_chains(const struct data *data)
{
	const uint32_t *keys = data->a, *next = data->b, *heads = data->c;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i++) {
		uint32_t at = heads[keys[i] & (data->count / 2 - 1)];

		while (keys[at - 1] != keys[i])
			at = next[at - 1];
		total += at;
	}
	integer_sink = total;
}
ENTRY(probe_chains, prepare_chains, 512 * KIB);

LOOP void edit_distance(const struct data *data)
{
	const uint8_t *a = data->a, *b = data->b;
	uint32_t *row = data->c;

	for (size_t j = 0; j < data->count; j++)
		row[j] = (uint32_t)j;
	for (size_t i = 1; i < data->count; i++) {
		uint32_t diagonal = row[0]++;

		for (size_t j = 1; j < data->count; j++) {
			uint32_t edit = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
			uint32_t keep = diagonal + (a[i] % 4 != b[j] % 4);

			diagonal = row[j];
			row[j] = edit < keep ? edit : keep;
		}
	}
}
ENTRY(edit_distance, prepare_integers, KIB);

static uLongf packed_bytes;

/* Skewed bytes that often repeat, so that there are both literals and matches. */
static void prepare_packed(struct data *data)
{
	uint8_t *plain = data->a = small_pages(data->count);

	for (size_t i = 0; i < data->count; i++)
		plain[i] = i > 100 && i % 16 > next_random() % 8 ?
				   plain[i - 100] :
				   (uint8_t)(next_random() % 16 * (next_random() % 16));
	packed_bytes = compressBound(data->count);
	data->b = small_pages(packed_bytes);
	compress(data->b, &packed_bytes, plain, data->count);
}

LOOP void zlib_inflate(const struct data *data)
{
	uLongf size_bytes = data->count;

	uncompress(data->a, &size_bytes, data->b, packed_bytes);
}
ENTRY(zlib_inflate, prepare_packed, MIB, .inside = "hottest");

LOOP void zlib_crc(const struct data *data)
{
	integer_sink = crc32(0, data->a, (uInt)data->count);
}
ENTRY(zlib_crc, prepare_integers, 16 * KIB, .inside = "hottest");
