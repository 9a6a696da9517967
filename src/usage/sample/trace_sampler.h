/* Samples running threads by brief ptrace stops, for those who ask for that. A sleeping thread is
 * never touched. Time in page faults counts for the code that faulted. */
#pragma once

#include "base/error.h"
#include "usage/sample/event.h"

struct trace_sampler;

/* Blocks SIGCHLD until it is closed. `child` is the caller's own, whose descendants are sampled too
 * and whose exit status is left for the caller; or 0. */
struct trace_sampler *trace_sampler_open(double hertz, pid_t child, sample_event_listener *listener,
					 void *context);
void trace_sampler_close(struct trace_sampler *sampler);

/* From now on a sample comes with its stack. */
void trace_sampler_copy_stacks(struct trace_sampler *sampler);

/* Returns 0, or -EACCES if the process may not be traced. */
int trace_sampler_add(struct trace_sampler *sampler, pid_t pid, struct error *err);

/* Takes one round of samples, and waits until the next is due. Returns false, at once, when the
 * child has ended or no process is left. */
bool trace_sampler_step(struct trace_sampler *sampler);
