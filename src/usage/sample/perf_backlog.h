/* The records that have left perf's buffers and wait to be handled.
 *
 * Handling one sample can take far longer than a buffer lasts, as when it is the first in a library
 * with a million symbols. A thread empties the buffers meanwhile. */
#pragma once

#include "usage/sample/perf_record.h"
#include "usage/sample/perf_rings.h"

struct perf_backlog;

struct perf_backlog_batch {
	struct perf_record *records; /* each buffer's are in order */
	size_t count;
	uint64_t lost_events;
};

/* The rings must outlive it. Without stacks they last long enough, and need no thread. */
struct perf_backlog *perf_backlog_open(struct perf_rings *rings, bool holds_stacks);
void perf_backlog_close(struct perf_backlog *backlog);

/* All up to now. The caller releases the records, and frees their array. */
struct perf_backlog_batch perf_backlog_take(struct perf_backlog *backlog);

/* Adds the records of a buffer that is not among the rings. */
void perf_backlog_read_ring(struct perf_backlog_batch *batch, struct perf_ring *ring);
