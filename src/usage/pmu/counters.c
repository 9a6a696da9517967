#include "usage/pmu/counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/memory.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"

#define MOST_TRIES 1000

static int explain(const struct pmu_post *post, int rc, struct error *err)
{
	rc = perf_event_explain(sysfs_root(), rc,
				post->pid < 0 ? PERF_EVENT_WHOLE_CPU : PERF_EVENT_OWN_USER_CODE,
				err);
	if (post->pid < 0)
		error_prefix(err, "cannot count on CPU %d", post->cpu);
	else
		error_prefix(err, "cannot count process %d", post->pid);
	return rc;
}

/* A running thread may start another between two of the calls. The newcomer then has part of the
 * group; or the kernel swaps the two threads' contexts, and refuses the next event with EINVAL. If
 * it ends instead, that may be ENODEV. */
static int open_post(const struct pmu_post *post, bool starts_on_exec, int *fds)
{
	bool may_race = post->pid > 0 && !starts_on_exec;
	int rc = -EAGAIN;

	for (int tries = 0; tries < MOST_TRIES; tries++) {
		rc = pmu_batch_open(post->batch, post->pid, post->cpu,
				    starts_on_exec && post->pid > 0, fds);
		if (!may_race || (rc < 0 && rc != -EINVAL && rc != -ENODEV) ||
		    (rc == 0 && pmu_batch_is_whole(post->batch, fds)))
			return rc;
		if (rc == 0)
			pmu_batch_close(post->batch, fds);
	}
	return rc ?: -EAGAIN;
}

int pmu_counters_open(struct pmu_counters *counters, const struct pmu_layout *layout,
		      bool starts_on_exec, struct error *err)
{
	*counters = (struct pmu_counters){ layout, memory_alloc(layout->value_count, sizeof(int)),
					   starts_on_exec };
	for (size_t i = 0; i < layout->value_count; i++)
		counters->fds[i] = -1;
	for (size_t i = 0; i < layout->post_count; i++) {
		const struct pmu_post *post = &layout->posts[i];
		int *fds = counters->fds + post->offset;
		int rc = open_post(post, starts_on_exec, fds);

		if (rc < 0)
			fds[0] = -1;
		if (rc < 0 && rc != -ESRCH)
			return explain(post, rc, err);
	}
	return 0;
}

void pmu_counters_start(const struct pmu_counters *counters)
{
	for (size_t i = 0; i < counters->layout->post_count; i++) {
		const struct pmu_post *post = &counters->layout->posts[i];

		if (counters->fds[post->offset] >= 0 &&
		    !(counters->starts_on_exec && post->pid > 0))
			ioctl(counters->fds[post->offset], PERF_EVENT_IOC_ENABLE, 0);
	}
}

int pmu_counters_read(const struct pmu_counters *counters, uint64_t *values, struct error *err)
{
	for (size_t i = 0; i < counters->layout->post_count; i++) {
		const struct pmu_post *post = &counters->layout->posts[i];
		const int *fds = counters->fds + post->offset;
		int rc = fds[0] < 0 ? 0 : pmu_batch_read(post->batch, fds, values + post->offset);

		if (rc < 0)
			return error_set(err, EIO, "cannot read the counters of PMU '%s': %s",
					 post->batch->pmu->name, strerror(-rc));
	}
	return 0;
}

void pmu_counters_close(struct pmu_counters *counters)
{
	for (size_t i = 0; counters->fds && i < counters->layout->post_count; i++) {
		const struct pmu_post *post = &counters->layout->posts[i];

		if (counters->fds[post->offset] >= 0)
			pmu_batch_close(post->batch, counters->fds + post->offset);
	}
	free(counters->fds);
	counters->fds = NULL;
}
