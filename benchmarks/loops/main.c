/* With no argument, lists the loops. NAME prints the median seconds of one pass of that loop, and
 * NAME PASSES only makes that many. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "loops.h"

#define SECONDS 0.12
#define BATCHES 15
#define HUGE_PAGE_BYTES (2 * MIB)

/* Arrays that began at the same offset of a page would alias. */
#define STAGGER_BYTES 1088
#define MOST_STAGGER_BYTES (16 * STAGGER_BYTES)

extern const struct loop first_loop[] __asm__("__start_loops");
extern const struct loop end_of_loops[] __asm__("__stop_loops");

volatile double real_sink;
volatile uint64_t integer_sink;

/* Marsaglia's xorshift64. */
uint64_t next_random(void)
{
	static uint64_t state = 88172645463325252U;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static void *pages(size_t size_bytes, int advice)
{
	static size_t stagger_bytes;
	size_t whole_bytes = size_bytes + MOST_STAGGER_BYTES;
	void *block;

	if (posix_memalign(&block, HUGE_PAGE_BYTES, whole_bytes) != 0)
		abort();
	madvise(block, whole_bytes, advice);
	explicit_bzero(block, whole_bytes);
	stagger_bytes = (stagger_bytes + STAGGER_BYTES) % MOST_STAGGER_BYTES;
	return (char *)block + stagger_bytes;
}

void *small_pages(size_t size_bytes)
{
	return pages(size_bytes, MADV_NOHUGEPAGE);
}

void *huge_pages(size_t size_bytes)
{
	return pages(size_bytes, MADV_HUGEPAGE);
}

static double one_to_two(size_t index)
{
	return 1 + (double)(index * 7919 % 1024) / 1024;
}

void prepare_doubles(struct data *data)
{
	double *a = data->a = small_pages(data->count * sizeof(*a));
	double *b = data->b = small_pages(data->count * sizeof(*b));
	double *c = data->c = small_pages(data->count * sizeof(*c));

	for (size_t i = 0; i < data->count; i++)
		a[i] = b[i] = c[i] = one_to_two(i);
}

void prepare_floats(struct data *data)
{
	float *a = data->a = small_pages(data->count * sizeof(*a));
	float *b = data->b = small_pages(data->count * sizeof(*b));
	float *c = data->c = small_pages(data->count * sizeof(*c));

	for (size_t i = 0; i < data->count; i++)
		a[i] = b[i] = c[i] = (float)one_to_two(i);
}

void prepare_integers(struct data *data)
{
	uint32_t *a = data->a = small_pages(data->count * sizeof(*a));
	uint32_t *b = data->b = small_pages(data->count * sizeof(*b));

	data->c = small_pages(data->count * sizeof(*a));
	for (size_t i = 0; i < data->count; i++) {
		a[i] = (uint32_t)next_random();
		b[i] = (uint32_t)next_random();
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double time_passes(const struct loop *loop, const struct data *data, size_t passes)
{
	double start = now();

	for (size_t i = 0; i < passes; i++)
		loop->pass(data);
	return now() - start;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void run_for_a_while(const struct loop *loop, const struct data *data)
{
	double end = now() + SECONDS;
	double each[BATCHES];
	size_t batches = 0;
	size_t batch = 1;

	while (time_passes(loop, data, batch) < SECONDS / BATCHES / 2)
		batch *= 2;
	do
		each[batches++] = time_passes(loop, data, batch) / (double)batch;
	while (batches < BATCHES && now() < end);
	qsort(each, batches, sizeof(*each), ascending);
	printf("%.6e\n", each[(batches - 1) / 2]);
}

static void run(const struct loop *loop, const char *passes)
{
	struct data data = { .count = loop->count };

	if (loop->prepare)
		loop->prepare(&data);
	if (passes)
		time_passes(loop, &data, strtoul(passes, NULL, 10));
	else
		run_for_a_while(loop, &data);
}

int main(int argc, char **argv)
{
	for (const struct loop *loop = first_loop; loop < end_of_loops; loop++) {
		if (argc == 1) {
			printf("%s\t%s\t%s\t%s\t%s\n", loop->name, loop->cause ?: "",
			       loop->remedy ?: "", loop->after ?: "", loop->inside ?: loop->name);
		} else if (strcmp(argv[1], loop->name) == 0) {
			run(loop, argv[2]);
			return 0;
		}
	}
	return argc > 1;
}
