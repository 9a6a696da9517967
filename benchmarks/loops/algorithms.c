/* Everyday algorithms, which have several causes at once. */
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "loops.h"

#define ROW_ENTRIES 16

LOOP void sift_down(uint32_t *heap, size_t at, size_t count)
{
	uint32_t value = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1] > heap[child])
			child++;
		if (heap[child] <= value)
			break;
		heap[at] = heap[child];
	}
	heap[at] = value;
}

LOOP void heap_sort(const struct data *data)
{
	uint32_t *heap = memcpy(data->c, data->a, data->count * sizeof(*heap));

	for (size_t i = data->count / 2; i--;)
		sift_down(heap, i, data->count);
	for (size_t end = data->count; --end;) {
		uint32_t greatest = heap[0];

		heap[0] = heap[end];
		heap[end] = greatest;
		sift_down(heap, 0, end);
	}
}
ENTRY(heap_sort, prepare_integers, 64 * KIB, .inside = "sift_down");

/* Hoare's partition, with recursion. */
LOOP void sort_range(uint32_t *low, uint32_t *high)
{
	uint32_t pivot = low[(high - low) / 2];
	uint32_t *left = low, *right = high;

	while (left <= right) {
		while (*left < pivot)
			left++;
		while (*right > pivot)
			right--;
		if (left <= right) {
			uint32_t kept = *left;

			*left++ = *right;
			*right-- = kept;
		}
	}
	if (low < right)
		sort_range(low, right);
	if (left < high)
		sort_range(left, high);
}

LOOP void quick_sort(const struct data *data)
{
	uint32_t *values = memcpy(data->c, data->a, data->count * sizeof(*values));

	sort_range(values, values + data->count - 1);
}
ENTRY(quick_sort, prepare_integers, 64 * KIB, .inside = "sort_range");

static void prepare_hash_table(struct data *data)
{
	uint32_t *slots;

	prepare_integers(data);
	slots = data->c;
	for (size_t i = 0; i < data->count / 2; i++) {
		uint32_t key = ((uint32_t *)data->a)[i];
		size_t at = key & (data->count - 1);

		while (slots[at])
			at = (at + 1) & (data->count - 1);
		slots[at] = key;
	}
}

/* Linear probing at half load. Half of the keys are absent. */
static inline void look_up_keys(const struct data *data)
{
	const uint32_t *keys = data->a, *slots = data->c;
	size_t mask = data->count - 1;
	uint64_t found = 0;

	for (size_t i = data->count / 4; i < data->count / 4 * 3; i++) {
		size_t at = keys[i] & mask;

		while (slots[at] && slots[at] != keys[i])
			at = (at + 1) & mask;
		found += slots[at] != 0;
	}
	integer_sink = found;
}

LOOP void probe_small_table(const struct data *data)
{
	look_up_keys(data);
}
ENTRY(probe_small_table, prepare_hash_table, 128 * KIB);

LOOP void probe_large_table(const struct data *data)
{
	look_up_keys(data);
}
ENTRY(probe_large_table, prepare_hash_table, 8 * MIB);

LOOP void histogram(const struct data *data)
{
	const uint8_t *bytes = data->a;
	uint32_t *bins = data->c;

	for (size_t i = 0; i < data->count; i++)
		bins[bytes[i]]++;
}
ENTRY(histogram, prepare_integers, 16 * KIB);

static void prepare_sparse(struct data *data)
{
	uint32_t *columns;

	prepare_doubles(data);
	columns = data->b;
	for (size_t i = 0; i < data->count; i++)
		columns[i] = (uint32_t)(next_random() % (data->count / ROW_ENTRIES));
}

LOOP void sparse_product(const struct data *data)
{
	size_t rows = data->count / ROW_ENTRIES;
	const uint32_t *columns = data->b;
	const double *values = data->a;
	double *x = data->c, *y = x + rows;

	for (size_t row = 0; row < rows; row++) {
		double total = 0;

		for (size_t i = row * ROW_ENTRIES; i < (row + 1) * ROW_ENTRIES; i++)
			total += values[i] * x[columns[i]];
		y[row] = total;
	}
}
ENTRY(sparse_product, prepare_sparse, 4 * MIB);

LOOP void gauss_seidel(const struct data *data)
{
	size_t side = (size_t)sqrt((double)data->count);
	double *u = data->a;

	for (size_t row = 1; row < side - 1; row++)
		for (size_t i = row * side + 1; i < (row + 1) * side - 1; i++)
			u[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - side] + u[i + side]);
}
ENTRY(gauss_seidel, prepare_doubles, 200 * 200, "dependency");

/* Words from a small vocabulary, so that there is something to match. */
static void prepare_text(struct data *data)
{
	char *text = data->a = small_pages(data->count);

	data->b = small_pages(compressBound(data->count));
	for (size_t i = 0; i < data->count;) {
		uint64_t word =
			(next_random() % 64 * (next_random() % 64) + 1) * 0x9e3779b97f4a7c15;

		for (size_t length = 2 + word % 7; length-- && i < data->count; word /= 26)
			text[i++] = (char)(length ? 'a' + word % 26 : ' ');
	}
}

LOOP void zlib_deflate(const struct data *data)
{
	uLongf size_bytes = compressBound(data->count);

	compress(data->b, &size_bytes, data->a, data->count);
}
ENTRY(zlib_deflate, prepare_text, 512 * KIB, .inside = "hottest");

LOOP void zlib_adler(const struct data *data)
{
	integer_sink = adler32(1, data->a, data->count);
}
ENTRY(zlib_adler, prepare_text, 16 * KIB, .inside = "hottest");
