#include "usage/profile/threads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define THREAD_LIMIT 256

static struct profile_thread *thread_of(struct profile_threads *threads, pid_t pid, pid_t tid)
{
	struct profile_timeline *timeline = &threads->timeline;
	struct profile_thread *thread = map_get(&threads->by_tid, tid);

	if (thread && thread->pid == pid)
		return thread;
	if (timeline->thread_count > THREAD_LIMIT)
		return timeline->threads[THREAD_LIMIT];
	thread = memory_alloc(1, sizeof(*thread));
	if (timeline->thread_count < THREAD_LIMIT) {
		thread->pid = pid;
		thread->tid = tid;
		map_put(&threads->by_tid, tid, thread);
	}
	*ARRAY_APPEND(timeline->threads, timeline->thread_count) = thread;
	return thread;
}

static const struct profile_path *callers_of(const struct profile_leaf *leaf)
{
	return leaf ? leaf->path->caller : NULL;
}

/* A majority vote (Boyer and Moore), among the leaves with different callers. */
static void vote(struct profile_span *span, const struct profile_leaf *leaf, float seconds)
{
	span->lead_seconds += callers_of(span->leaf) == callers_of(leaf) ? seconds : -seconds;
	if (span->lead_seconds < 0) {
		span->leaf = leaf;
		span->lead_seconds = -span->lead_seconds;
	}
}

void profile_threads_add(struct profile_threads *threads, const struct profile_leaf *leaf,
			 const struct profile_sample *sample)
{
	struct profile_thread *thread = thread_of(threads, sample->stack.pid, sample->tid);
	double span_seconds = threads->timeline.span_seconds;
	double end = (sample->end_seconds - threads->timeline.start_seconds) / span_seconds;
	double length = 0;

	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
		length += sample->seconds[kind] / span_seconds;
	for (int i = (int)fmax(0, end - length); length > 0 && i < end && i < PROFILE_SPANS; i++) {
		double part = fmin(end, i + 1) - fmax(end - length, i);

		for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
			thread->spans[i].thread_seconds[kind] +=
				(float)(sample->seconds[kind] * part / length);
		vote(&thread->spans[i], leaf, (float)(part * span_seconds));
	}
}

void profile_threads_name(struct profile_threads *threads, pid_t pid, pid_t tid, const char *name)
{
	struct profile_thread *thread = thread_of(threads, pid, tid);

	if (thread->pid)
		snprintf(thread->name, sizeof(thread->name), "%s", name);
}

static void coarsen_thread(struct profile_thread *thread)
{
	for (int i = 1; i < PROFILE_SPANS; i++) {
		struct profile_span *sum = &thread->spans[i / 2];
		struct profile_span *part = &thread->spans[i];

		for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
			sum->thread_seconds[kind] += part->thread_seconds[kind];
		if (part->leaf)
			vote(sum, part->leaf, part->lead_seconds);
		*part = (struct profile_span){ 0 };
	}
}

void profile_threads_coarsen(struct profile_threads *threads)
{
	for (size_t i = 0; i < threads->timeline.thread_count; i++)
		coarsen_thread(threads->timeline.threads[i]);
	threads->timeline.span_seconds *= 2;
}

void profile_threads_clear(struct profile_threads *threads)
{
	for (size_t i = 0; i < threads->timeline.thread_count; i++)
		free(threads->timeline.threads[i]);
	free(threads->timeline.threads);
	map_clear(&threads->by_tid, NULL);
}
