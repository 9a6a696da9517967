/* Linux's perf_event interface: the system call, its ring buffer, and why it says no. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Sets attr->size. Returns a close-on-exec descriptor or a negative errno. */
int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);

/* Whether this user may measure even the user code of its own threads: 0, or a negative errno. */
int perf_event_probe(void);

/* Whether a negative errno from either of those means "not allowed", not "no such event". */
bool perf_event_is_denial(int rc);

enum perf_event_scope {
	PERF_EVENT_OWN_USER_CODE,
	PERF_EVENT_OWN_KERNEL_CODE,
	PERF_EVENT_WHOLE_CPU, /* pid -1, which uncore events need too */
};

/* Stores the cause of the failure `rc` and its remedy. Returns -EACCES for a denial, and otherwise
 * a code that blames the machine. `root_fd` is as in sysfs.h. */
int perf_event_explain(int root_fd, int rc, enum perf_event_scope scope, struct error *err);

struct perf_ring {
	struct perf_event_mmap_page *control; /* NULL when it is not mapped */
	size_t data_bytes;
};

/* `data_pages` is a power of two. Returns 0, -EPERM when the user's allowance of locked memory is
 * spent, or another negative errno. */
int perf_ring_map(struct perf_ring *ring, int fd, size_t data_pages);
void perf_ring_unmap(struct perf_ring *ring);

/* `record` is whole, aligned, and valid only during the call. */
typedef void perf_ring_reader(const struct perf_event_header *record, void *context);

/* Passes on every waiting record and frees its space. Returns how many there were. */
size_t perf_ring_drain(struct perf_ring *ring, perf_ring_reader *read_record, void *context);
