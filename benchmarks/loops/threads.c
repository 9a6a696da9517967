/* Loops that lock, share lines between two threads, or spend their time in the kernel. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "loops.h"

#define COUNT (2 * MIB)
#define FAR_APART 32 /* words: past the line, and the neighbour that is fetched with it */

static uint64_t tallies[2 * FAR_APART] __attribute__((aligned(256)));

LOOP void count_atomically(const struct data *data)
{
	for (size_t i = 0; i < data->count; i++)
		__atomic_fetch_add(&tallies[0], 1, __ATOMIC_SEQ_CST);
}
ENTRY(count_atomically, NULL, COUNT / 16, "atomics");

LOOP void *tally(void *counter)
{
	for (size_t i = 0; i < COUNT; i++)
		__atomic_fetch_add((uint64_t *)counter, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void tally_in_two_threads(size_t distance)
{
	pthread_t other;

	if (pthread_create(&other, NULL, tally, &tallies[distance]) != 0)
		abort();
	tally(&tallies[0]);
	pthread_join(other, NULL);
}

LOOP void false_sharing(const struct data *data)
{
	tally_in_two_threads(data->count);
}
ENTRY(false_sharing, NULL, 1, "sharing", "separate-lines", "separate_lines", "tally");

LOOP void true_sharing(const struct data *data)
{
	tally_in_two_threads(data->count);
}
ENTRY(true_sharing, NULL, 0, "sharing", NULL, NULL, "tally");

LOOP void separate_lines(const struct data *data)
{
	tally_in_two_threads(data->count);
}
ENTRY(separate_lines, NULL, FAR_APART, "atomics", NULL, NULL, "tally");

static void prepare_file(struct data *data)
{
	data->a = tmpfile();
	if (!data->a)
		abort();
}

LOOP void small_writes(const struct data *data)
{
	rewind(data->a);
	for (size_t i = 0; i < data->count; i++) {
		fprintf(data->a, "%zu\n", i);
		fflush(data->a);
	}
}
ENTRY(small_writes, prepare_file, 8 * KIB, "system-calls", "buffering", "buffered_writes", "total");

LOOP void buffered_writes(const struct data *data)
{
	rewind(data->a);
	for (size_t i = 0; i < data->count; i++)
		fprintf(data->a, "%zu\n", i);
}
ENTRY(buffered_writes, prepare_file, 8 * KIB, NULL, NULL, NULL, "total");

LOOP void fill(double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = (double)i;
}

/* glibc gives a block this large back to the system at each free(). */
LOOP void fresh_memory(const struct data *data)
{
	double *values = malloc(data->count * sizeof(*values));

	fill(values, data->count);
	free(values);
}
ENTRY(fresh_memory, NULL, 5 * MIB, "page-faults", "keep-memory", "kept_memory", "total");

static void prepare_allocator(struct data *data)
{
	(void)data;
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
}

LOOP void kept_memory(const struct data *data)
{
	fresh_memory(data);
}
ENTRY(kept_memory, prepare_allocator, 5 * MIB, NULL, NULL, NULL, "total");

LOOP void naps(const struct data *data)
{
	usleep(data->count);
}
ENTRY(naps, NULL, 2000, "waiting", NULL, NULL, "total");
