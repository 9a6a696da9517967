/* Samples threads by perf's CPU clock, which needs no PMU and never stops them. */
#pragma once

#include "base/error.h"
#include "usage/sample/event.h"

struct perf_sampler;

enum perf_sampler_reach {
	/* The thread and all that it starts from now on. Takes a descriptor for each CPU. */
	PERF_REACH_FAMILY,
	PERF_REACH_FAMILY_AFTER_EXEC,
	/* The thread alone. Takes one descriptor, and two pages or more of locked memory. */
	PERF_REACH_THREAD,
};

enum perf_sampler_detail {
	PERF_DETAIL_ADDRESSES, /* of user code */

	/* Also stacks, page faults, switches and, where that is allowed, ticks in the kernel. It
	 * takes twice the descriptors, and a drain every few milliseconds. */
	PERF_DETAIL_PATHS,
};

/* Fails with -EACCES if perf events are denied. */
int perf_sampler_open(double hertz, enum perf_sampler_detail detail, struct perf_sampler **sampler,
		      struct error *err);
void perf_sampler_close(struct perf_sampler *sampler);

/* Returns 0; -EACCES if the thread is not ours to sample; -ESRCH if it has gone; -EMFILE or -ENOMEM
 * if descriptors or locked memory have run out; or another negative errno. */
int perf_sampler_attach(struct perf_sampler *sampler, pid_t tid, enum perf_sampler_reach reach);

/* Whether the thread is sampled, by all that has been drained. Attaching to it again is harmless.
 */
bool perf_sampler_covers(const struct perf_sampler *sampler, pid_t tid);

/* Passes on the events up to now. Call it every 0.1 s or so. The listener may attach. */
void perf_sampler_drain(struct perf_sampler *sampler, sample_event_listener *listener,
			void *context);

/* Returns as soon as a family has a new tick, or after `seconds`. For PERF_DETAIL_PATHS. */
void perf_sampler_await(const struct perf_sampler *sampler, double seconds);

/* Gives back what ended threads have held. Call it just after a drain. */
void perf_sampler_tidy(struct perf_sampler *sampler);

struct perf_sampler_usage {
	size_t cpus;
	size_t descriptors;
	uint64_t lost_events; /* that found their buffer full */
	bool sees_kernel;
};

struct perf_sampler_usage perf_sampler_usage(const struct perf_sampler *sampler);
