/* The ptrace sampler in a process of its own, in its own session. However hwassay is suspended or
 * blocked, the helper goes on releasing the threads that it stops; when hwassay ends, so does it.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "usage/sample/event.h"

struct trace_helper {
	pid_t pid;
	int fd;
};

/* Check each process with trace_stop_check() first: the helper passes over any that it can't trace.
 */
int trace_helper_start(struct trace_helper *helper, const pid_t *pids, size_t count, double hertz,
		       struct error *err);

/* Passes on the events up to now. Returns false once the helper has ended. */
bool trace_helper_drain(struct trace_helper *helper, sample_event_listener *listener,
			void *context);
void trace_helper_stop(struct trace_helper *helper);
