/* From a thread's access records, through the modelled caches, to bytes of traffic. */
#pragma once

#include "usage/translate/core/thread.h"

/* For a new thread, and for one that has drained its records and entered another phase. */
void traffic_prepare(struct runtime_thread *thread);

/* By the thread itself. */
void traffic_drain(struct runtime_thread *thread);

/* Before the image ends, for the records of threads that will not come by again. */
void traffic_drain_others(const struct runtime_thread *self);

/* A signal has cut short the rep string that the thread recorded last. */
void traffic_shorten_string(struct runtime_thread *thread, uint64_t remaining);

/* In a forked child, whose other threads may have held locks. */
void traffic_after_fork(void);

/* False while a burst has yet to warm the caches, or none is under way. */
bool traffic_is_charged(const struct runtime_thread *thread);

/* What has been applied, and how the last cache has fared: see CACHE_GUESSED. */
struct traffic_warmth {
	uint64_t records;
	uint64_t fills;
	uint64_t guesses;
};

/* The first starts a burst. The second tells of the time since either was last called. */
void traffic_age_caches(void);
struct traffic_warmth traffic_take_warmth(void);
