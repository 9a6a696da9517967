/* What each thread did when, in a fixed number of spans that lengthen as the run goes on. */
#pragma once

#include "base/map.h"
#include "usage/profile/feed.h"

/* Zero it, and set the timeline's `start_seconds` and `span_seconds`. */
struct profile_threads {
	struct profile_timeline timeline;
	struct map by_tid;
};

/* The sample must end within the spans. */
void profile_threads_add(struct profile_threads *threads, const struct profile_leaf *leaf,
			 const struct profile_sample *sample);
void profile_threads_name(struct profile_threads *threads, pid_t pid, pid_t tid, const char *name);

/* Makes each span twice as long. */
void profile_threads_coarsen(struct profile_threads *threads);
void profile_threads_clear(struct profile_threads *threads);
