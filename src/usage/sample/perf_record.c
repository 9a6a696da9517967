/* The layouts are those of linux/perf_event.h, enum perf_event_type. */
#include "usage/sample/perf_record.h"

#include <sys/sysmacros.h>
#include <time.h>

#include "base/text.h"

/* Ends every record, samples included. */
struct trailer {
	uint32_t pid, tid;
	uint64_t nanoseconds;
	uint64_t id;
	uint32_t cpu, reserved;
};

union body {
	uint64_t address;
	struct {
		uint32_t pid, tid;
		uint64_t start, size_bytes, file_offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
	} map; /* then the path */
	struct {
		uint32_t pid, tid;
	} name; /* then the name */
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		uint64_t id, count;
	} lost;
};

struct perf_event_attr perf_record_attr(uint64_t software_event)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = software_event,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_ID | PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

bool perf_record_parse(const struct perf_event_header *header, struct perf_record *record,
		       uint64_t *lost)
{
	const union body *body = (const void *)(header + 1);
	const struct trailer *trailer =
		(const void *)((const char *)header + header->size - sizeof(*trailer));
	struct sample_event event = { .pid = (pid_t)trailer->pid,
				      .tid = (pid_t)trailer->tid,
				      .seconds = 1e-9 * (double)trailer->nanoseconds };

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		event.kind = SAMPLE_EVENT_TICK;
		event.sample.address = body->address;
		event.sample.cpu = trailer->cpu;
		event.sample.periods = 1;
		break;
	case PERF_RECORD_MMAP2:
		event.kind = SAMPLE_EVENT_MAP;
		event.map =
			(struct sample_event_map){ .start = body->map.start,
						   .end = body->map.start + body->map.size_bytes,
						   .file_offset = body->map.file_offset,
						   .device = makedev(body->map.major,
								     body->map.minor),
						   .inode = body->map.inode };
		event.text = text_copy((const char *)(&body->map + 1));
		break;
	case PERF_RECORD_COMM:
		event.kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? SAMPLE_EVENT_EXEC :
									 SAMPLE_EVENT_NAME;
		event.tid = (pid_t)body->name.tid;
		event.text = text_copy((const char *)(&body->name + 1));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event.kind =
			header->type == PERF_RECORD_FORK ? SAMPLE_EVENT_FORK : SAMPLE_EVENT_EXIT;
		event.pid = (pid_t)body->task.pid;
		event.tid = (pid_t)body->task.tid;
		event.parent.pid = (pid_t)body->task.parent_pid;
		event.parent.tid = (pid_t)body->task.parent_tid;
		break;
	case PERF_RECORD_LOST:
		*lost += body->lost.count;
		return false;
	default:
		return false;
	}
	*record = (struct perf_record){ event, trailer->id };
	return true;
}
