/* The kernel won't map the buffer of an inherited event that follows its thread to any CPU. So a
 * family has an event for each CPU, and all families write into one buffer a CPU. */
#include "usage/sample/perf_sampler.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "platform/host/task.h"
#include "usage/sample/perf_backlog.h"

#define SAMPLES_A_PAGE 100

#define STACK_BYTES 49152 /* OpenBLAS's kernels alone take 30 KiB */
#define STACKS_A_RING 16  /* at least */

#define FAULT_PERIOD 509 /* about as long as a tick, and prime */

struct attachment {
	struct {
		int fd;
		uint64_t id;
	} * events;
	size_t event_count;
	struct perf_ring ring; /* mapped only for PERF_REACH_THREAD */
	double ready_seconds;  /* a task started earlier may have inherited only some events */
	size_t threads;	       /* that it covers */
};

struct pending {
	struct perf_record record;
	size_t order;
	bool held_back;
};

struct perf_sampler {
	double hertz;
	enum perf_sampler_detail detail;
	struct perf_rings rings;
	struct perf_backlog *backlog;
	struct perf_sampler_usage usage;
	struct attachment **attachments;
	size_t attachment_count;
	struct map by_event_id;
	struct map fault_ids; /* the same, for the events that count faults */
	struct map by_tid;    /* the one attachment whose samples of that thread are used */
	struct pending *pending;
	size_t pending_count;
};

static bool may_sample_kernel(void)
{
	struct perf_event_attr attr = perf_record_attr(PERF_COUNT_SW_DUMMY);
	int fd;

	attr.exclude_kernel = 0;
	fd = perf_event_open(&attr, 0, -1, -1);
	return fd >= 0 && close(fd) == 0;
}

int perf_sampler_open(double hertz, enum perf_sampler_detail detail, struct perf_sampler **sampler,
		      struct error *err)
{
	struct perf_sampler *opened = memory_alloc(1, sizeof(*opened));
	int rc = perf_rings_open(&opened->rings, detail == PERF_DETAIL_PATHS);

	opened->hertz = hertz;
	opened->usage.cpus = opened->rings.count;
	opened->detail = detail;
	opened->usage.sees_kernel = detail == PERF_DETAIL_PATHS && may_sample_kernel();
	if (rc == 0) {
		opened->backlog = perf_backlog_open(&opened->rings, detail == PERF_DETAIL_PATHS);
		*sampler = opened;
		return 0;
	}
	free(opened);
	if (rc == -ENOMEM)
		return error_set(
			err, ENOMEM,
			"no locked memory is left for perf's buffers; raise 'ulimit -l' or "
			"kernel.perf_event_mlock_kb");
	return perf_event_explain(sysfs_root(), rc, PERF_EVENT_OWN_USER_CODE, err);
}

static void detach(struct perf_sampler *sampler, struct attachment *attachment)
{
	perf_ring_unmap(&attachment->ring);
	for (size_t i = 0; i < attachment->event_count; i++) {
		map_remove(&sampler->by_event_id, attachment->events[i].id);
		map_remove(&sampler->fault_ids, attachment->events[i].id);
		close(attachment->events[i].fd);
	}
	sampler->usage.descriptors -= attachment->event_count;
	free(attachment->events);
	free(attachment);
}

void perf_sampler_close(struct perf_sampler *sampler)
{
	if (!sampler)
		return;
	for (size_t i = 0; i < sampler->attachment_count; i++)
		detach(sampler, sampler->attachments[i]);
	for (size_t i = 0; i < sampler->pending_count; i++)
		perf_record_release(&sampler->pending[i].record);
	perf_backlog_close(sampler->backlog);
	perf_rings_close(&sampler->rings);
	map_clear(&sampler->by_event_id, NULL);
	map_clear(&sampler->fault_ids, NULL);
	map_clear(&sampler->by_tid, NULL);
	free(sampler->attachments);
	free(sampler->pending);
	free(sampler);
}

static struct perf_event_attr tick_attr(const struct perf_sampler *sampler)
{
	struct perf_event_attr attr = perf_record_attr(PERF_COUNT_SW_CPU_CLOCK);

	attr.sample_period = (uint64_t)(1e9 / sampler->hertz);
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.exclude_kernel = !sampler->usage.sees_kernel;
	attr.context_switch = sampler->detail == PERF_DETAIL_PATHS;
	attr.wakeup_events = sampler->detail == PERF_DETAIL_PATHS;
	return attr;
}

static struct perf_event_attr fault_attr(void)
{
	struct perf_event_attr attr = perf_record_attr(PERF_COUNT_SW_PAGE_FAULTS);

	attr.sample_period = FAULT_PERIOD;
	attr.wakeup_events = 1;
	return attr;
}

/* Returns the descriptor, or a negative errno. */
static int add_event(struct perf_sampler *sampler, struct attachment *attachment,
		     struct perf_event_attr *attr, pid_t tid, int cpu)
{
	typeof(attachment->events) event;
	int fd = perf_event_open(attr, tid, cpu, -1);

	if (fd < 0)
		return perf_event_is_denial(fd) ? -EACCES : fd;
	event = ARRAY_APPEND(attachment->events, attachment->event_count);
	event->fd = fd;
	ioctl(fd, PERF_EVENT_IOC_ID, &event->id);
	map_put(&sampler->by_event_id, event->id, attachment);
	if (attr->config == PERF_COUNT_SW_PAGE_FAULTS)
		map_put(&sampler->fault_ids, event->id, attachment);
	sampler->usage.descriptors++;
	return fd;
}

static int add_family_events(struct perf_sampler *sampler, struct attachment *attachment,
			     struct perf_event_attr attr, pid_t tid, enum perf_sampler_reach reach)
{
	attr.inherit = 1;
	attr.disabled = attr.enable_on_exec = reach == PERF_REACH_FAMILY_AFTER_EXEC;
	for (size_t i = 0; i < sampler->rings.count; i++) {
		size_t fitting_bytes = sampler->rings.items[i].ring.data_bytes / STACKS_A_RING;
		int fd;

		if (sampler->detail == PERF_DETAIL_PATHS)
			perf_record_ask_for_stacks(
				&attr, fitting_bytes < STACK_BYTES ? fitting_bytes : STACK_BYTES);
		fd = add_event(sampler, attachment, &attr, tid, sampler->rings.items[i].cpu);
		if (fd < 0)
			return fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings.items[i].fd) < 0)
			return -errno;
	}
	return 0;
}

static int add_events(struct perf_sampler *sampler, struct attachment *attachment, pid_t tid,
		      enum perf_sampler_reach reach)
{
	struct perf_event_attr attr = tick_attr(sampler);
	size_t pages = 1;
	int rc;

	if (reach == PERF_REACH_THREAD) {
		while ((double)pages * SAMPLES_A_PAGE < sampler->hertz / 2)
			pages *= 2;
		rc = add_event(sampler, attachment, &attr, tid, -1);
		return rc < 0 ? rc : perf_rings_map(&attachment->ring, rc, pages);
	}
	rc = add_family_events(sampler, attachment, attr, tid, reach);
	if (rc == 0 && sampler->detail == PERF_DETAIL_PATHS)
		rc = add_family_events(sampler, attachment, fault_attr(), tid, reach);
	return rc;
}

/* `attachment` is NULL when the thread has ended. */
static void cover(struct perf_sampler *sampler, pid_t tid, struct attachment *attachment)
{
	struct attachment *previous = map_remove(&sampler->by_tid, tid);

	if (previous)
		previous->threads--;
	if (attachment) {
		attachment->threads++;
		map_put(&sampler->by_tid, tid, attachment);
	}
}

int perf_sampler_attach(struct perf_sampler *sampler, pid_t tid, enum perf_sampler_reach reach)
{
	struct attachment *attachment = memory_alloc(1, sizeof(*attachment));
	int rc = add_events(sampler, attachment, tid, reach);

	if (rc < 0) {
		detach(sampler, attachment);
		return rc;
	}
	attachment->ready_seconds = clock_seconds();
	*ARRAY_APPEND(sampler->attachments, sampler->attachment_count) = attachment;
	cover(sampler, tid, attachment);
	return 0;
}

bool perf_sampler_covers(const struct perf_sampler *sampler, pid_t tid)
{
	return map_get(&sampler->by_tid, tid);
}

static void add_pending(struct perf_sampler *sampler, const struct perf_record *record)
{
	struct pending pending = { .record = *record, .order = sampler->pending_count };

	if (record->event.kind == SAMPLE_EVENT_TICK &&
	    map_get(&sampler->fault_ids, record->source_id)) {
		pending.record.event.kind = SAMPLE_EVENT_FAULT;
		pending.record.event.sample.periods = FAULT_PERIOD;
	}
	*ARRAY_APPEND(sampler->pending, sampler->pending_count) = pending;
}

static void collect(struct perf_sampler *sampler)
{
	struct perf_backlog_batch batch = perf_backlog_take(sampler->backlog);

	for (size_t i = 0; i < sampler->attachment_count; i++)
		if (sampler->attachments[i]->ring.control)
			perf_backlog_read_ring(&batch, &sampler->attachments[i]->ring);
	for (size_t i = 0; i < batch.count; i++)
		add_pending(sampler, &batch.records[i]);
	sampler->usage.lost_events += batch.lost_events;
	free(batch.records);
}

static int compare_pending(const void *first, const void *second)
{
	const struct pending *a = first;
	const struct pending *b = second;

	if (a->record.event.seconds != b->record.event.seconds)
		return a->record.event.seconds < b->record.event.seconds ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

/* Keeps track of who covers whom. False for a sample that another attachment also takes. */
static bool admit(struct perf_sampler *sampler, const struct perf_record *record)
{
	const struct sample_event *event = &record->event;
	struct attachment *source = map_get(&sampler->by_event_id, record->source_id);
	struct attachment *covering = map_get(&sampler->by_tid, event->tid);

	if (event->kind == SAMPLE_EVENT_EXIT)
		cover(sampler, event->tid, NULL);
	if (event->kind == SAMPLE_EVENT_FORK && source && !source->ring.control &&
	    event->seconds > source->ready_seconds)
		cover(sampler, event->tid, source);
	if ((event->kind == SAMPLE_EVENT_TICK || event->kind == SAMPLE_EVENT_FAULT) && covering &&
	    covering != source)
		return false;
	return event->pid > 0; /* 0 is a task outside our PID namespace */
}

/* The buffers are read one after another, so an event from after the start may lack an earlier one
 * that it depends on. It waits for the next drain. */
void perf_sampler_drain(struct perf_sampler *sampler, sample_event_listener *listener,
			void *context)
{
	double start_seconds = clock_seconds();
	struct pending *batch;
	size_t count;

	collect(sampler);
	batch = sampler->pending;
	count = sampler->pending_count;
	sampler->pending = NULL;
	sampler->pending_count = 0;
	if (count)
		qsort(batch, count, sizeof(*batch), compare_pending);
	for (size_t i = 0; i < count; i++) {
		const struct perf_record *record = &batch[i].record;

		if (record->event.seconds > start_seconds && !batch[i].held_back) {
			struct pending held = { *record, sampler->pending_count, true };

			*ARRAY_APPEND(sampler->pending, sampler->pending_count) = held;
			continue;
		}
		if (admit(sampler, record))
			listener(&record->event, context);
		perf_record_release(record);
	}
	free(batch);
}

void perf_sampler_await(const struct perf_sampler *sampler, double seconds)
{
	const struct timespec pause = { .tv_nsec = (long)(seconds * 1e9) };
	struct pollfd *rings = memory_alloc(sampler->rings.count, sizeof(*rings));

	for (size_t i = 0; i < sampler->rings.count; i++)
		rings[i] = (struct pollfd){ .fd = sampler->rings.items[i].fd, .events = POLLIN };
	ppoll(rings, sampler->rings.count, &pause, NULL);
	free(rings);
}

/* For the thread whose exit was never reported: the record was lost, or exec renumbered it. */
static bool keep_living(uint64_t tid, void *value, void *context)
{
	struct attachment *attachment = value;

	(void)context;
	if (task_exists((pid_t)tid))
		return true;
	attachment->threads--;
	return false;
}

/* An event hangs up when its thread and all that inherited it have ended. */
static bool has_hung_up(const struct attachment *attachment)
{
	struct pollfd event = { .fd = attachment->events[0].fd };

	return poll(&event, 1, 0) == 1 && event.revents & POLLHUP;
}

void perf_sampler_tidy(struct perf_sampler *sampler)
{
	size_t kept = 0;

	map_retain(&sampler->by_tid, keep_living, NULL);
	for (size_t i = 0; i < sampler->attachment_count; i++) {
		struct attachment *attachment = sampler->attachments[i];

		if (!attachment->threads && has_hung_up(attachment))
			detach(sampler, attachment);
		else
			sampler->attachments[kept++] = attachment;
	}
	sampler->attachment_count = kept;
}

struct perf_sampler_usage perf_sampler_usage(const struct perf_sampler *sampler)
{
	return sampler->usage;
}
