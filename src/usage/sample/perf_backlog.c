#include "usage/sample/perf_backlog.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "platform/host/unwind.h"

/* The smallest buffer lasts 32 ms, or about half of that among many page faults. */
#define NAP_MICROSECONDS 4000
#define NEGLECT_SECONDS 0.007

/* Past this the handling is too slow for good, and records are left to be lost. */
#define MOST_WAITING_BYTES (256UL << 20)

struct perf_backlog {
	struct perf_rings *rings;
	pthread_t thread;
	atomic_bool has_thread;

	pthread_mutex_t lock; /* of the rings, and of the rest */
	struct perf_backlog_batch waiting;
	size_t waiting_bytes;
	double taken_seconds;
};

static void add_record(const struct perf_event_header *header, void *context)
{
	struct perf_backlog_batch *batch = context;
	struct perf_record record;

	if (perf_record_parse(header, &record, &batch->lost_events))
		*ARRAY_APPEND(batch->records, batch->count) = record;
}

void perf_backlog_read_ring(struct perf_backlog_batch *batch, struct perf_ring *ring)
{
	perf_ring_drain(ring, add_record, batch);
}

static size_t bytes_of(const struct perf_record *record)
{
	const struct sample_event *event = &record->event;
	bool has_stack = event->kind == SAMPLE_EVENT_TICK && event->sample.stack;

	return sizeof(*record) +
	       (has_stack ? sizeof(*event->sample.stack) + event->sample.stack->stack_bytes : 0);
}

static void read_rings(struct perf_backlog *backlog)
{
	size_t known = backlog->waiting.count;

	for (size_t i = 0; i < backlog->rings->count; i++)
		perf_backlog_read_ring(&backlog->waiting, &backlog->rings->items[i].ring);
	for (; known < backlog->waiting.count; known++)
		backlog->waiting_bytes += bytes_of(&backlog->waiting.records[known]);
}

static void *read_neglected_rings(void *context)
{
	struct perf_backlog *backlog = context;

	while (backlog->has_thread) {
		usleep(NAP_MICROSECONDS);
		pthread_mutex_lock(&backlog->lock);
		if (clock_seconds() > backlog->taken_seconds + NEGLECT_SECONDS &&
		    backlog->waiting_bytes < MOST_WAITING_BYTES)
			read_rings(backlog);
		pthread_mutex_unlock(&backlog->lock);
	}
	return NULL;
}

/* Signals are for the thread that waits for the program. */
static void start_thread(struct perf_backlog *backlog)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	backlog->has_thread = true;
	if (pthread_create(&backlog->thread, NULL, read_neglected_rings, backlog) != 0)
		backlog->has_thread = false;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct perf_backlog *perf_backlog_open(struct perf_rings *rings, bool holds_stacks)
{
	struct perf_backlog *backlog = memory_alloc(1, sizeof(*backlog));

	backlog->rings = rings;
	pthread_mutex_init(&backlog->lock, NULL);
	if (holds_stacks)
		start_thread(backlog);
	return backlog;
}

struct perf_backlog_batch perf_backlog_take(struct perf_backlog *backlog)
{
	struct perf_backlog_batch batch;

	pthread_mutex_lock(&backlog->lock);
	read_rings(backlog);
	batch = backlog->waiting;
	backlog->waiting = (struct perf_backlog_batch){ 0 };
	backlog->waiting_bytes = 0;
	backlog->taken_seconds = clock_seconds();
	pthread_mutex_unlock(&backlog->lock);
	return batch;
}

void perf_backlog_close(struct perf_backlog *backlog)
{
	if (atomic_exchange(&backlog->has_thread, false))
		pthread_join(backlog->thread, NULL);
	for (size_t i = 0; i < backlog->waiting.count; i++)
		perf_record_release(&backlog->waiting.records[i]);
	free(backlog->waiting.records);
	pthread_mutex_destroy(&backlog->lock);
	free(backlog);
}
