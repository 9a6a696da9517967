#include "platform/host/perf_event.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "platform/host/sysfs.h"

/* From this level on, Debian's and Ubuntu's kernels refuse everyone without CAP_SYS_ADMIN, whatever
 * their CAP_PERFMON: see perf_paranoid_any() in Debian's kernel/events/core.c, 6.12. */
#define LEVEL_OF_DEBIAN 3

static const struct {
	int highest_level;
	const char *subject;
} scopes[] = {
	[PERF_EVENT_OWN_USER_CODE] = { 2, "perf events" },
	[PERF_EVENT_OWN_KERNEL_CODE] = { 1, "perf events in kernel code" },
	[PERF_EVENT_WHOLE_CPU] = { 0, "machine-wide perf events" },
};

int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
	long fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int perf_event_probe(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	int fd = perf_event_open(&attr, 0, -1, -1);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

bool perf_event_is_denial(int rc)
{
	return rc == -EACCES || rc == -EPERM || rc == -ENOSYS;
}

/* Returns 0, or -ENOENT from a kernel built without perf events. */
static int read_paranoid(int root_fd, int *level)
{
	char *text = NULL;
	int rc = sysfs_read(root_fd, &text, "proc/sys/kernel/perf_event_paranoid");

	if (rc == 0)
		*level = (int)strtol(text, NULL, 10);
	free(text);
	return rc;
}

static bool under_seccomp_filter(int root_fd)
{
	char *status = NULL;
	bool filtered = sysfs_read(root_fd, &status, "proc/self/status") == 0 &&
			strstr(status, "\nSeccomp:\t2");

	free(status);
	return filtered;
}

static int explain_denial(int root_fd, int rc, enum perf_event_scope scope, struct error *err)
{
	const char *subject = scopes[scope].subject;
	int needed = scopes[scope].highest_level;
	int level = 0;
	bool has_level = read_paranoid(root_fd, &level) == 0;

	/* The kernel's own refusal is EACCES; filters answer EPERM or ENOSYS. */
	if (rc != -EACCES && under_seccomp_filter(root_fd) && level >= LEVEL_OF_DEBIAN)
		return error_set(
			err, EACCES,
			"a seccomp filter forbids perf_event_open, as in a default "
			"container, and the host's kernel.perf_event_paranoid is %d; start "
			"the container with --cap-add=SYS_ADMIN, or with --cap-add=PERFMON "
			"after 'sysctl kernel.perf_event_paranoid=2' on the host",
			level);
	if (rc != -EACCES && under_seccomp_filter(root_fd))
		return error_set(err, EACCES,
				 "a seccomp filter forbids perf_event_open, as in a default "
				 "container; start the container with --cap-add=PERFMON");
	if (!has_level)
		return error_set(err, EACCES, "this kernel offers no perf events");
	if (level > needed)
		return error_set(err, EACCES,
				 "kernel.perf_event_paranoid is %d, which forbids %s; an "
				 "administrator can run 'sysctl kernel.perf_event_paranoid=%d'",
				 level, subject, needed);
	return error_set(err, EACCES,
			 "%s are denied although kernel.perf_event_paranoid is %d: the target is "
			 "another user's, or a security module such as SELinux forbids them",
			 subject, level);
}

int perf_event_explain(int root_fd, int rc, enum perf_event_scope scope, struct error *err)
{
	if (perf_event_is_denial(rc))
		return explain_denial(root_fd, rc, scope, err);
	switch (-rc) {
	case EMFILE:
	case ENFILE:
		return error_set(err, EMFILE,
				 "too many open files for the perf events; raise 'ulimit -n'");
	case EBUSY:
		return error_set(err, EBUSY, "another program holds the counters exclusively");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return error_set(err, ENOTSUP, "this machine does not have the perf event");
	default:
		return error_set(err, ENOTSUP, "the kernel refused the perf event: %s",
				 strerror(-rc));
	}
}

int perf_ring_map(struct perf_ring *ring, int fd, size_t data_pages)
{
	size_t page_bytes = getpagesize();
	void *base = mmap(NULL, (data_pages + 1) * page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ base, data_pages * page_bytes };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->data_bytes + getpagesize());
	ring->control = NULL;
}

size_t perf_ring_drain(struct perf_ring *ring, perf_ring_reader *read_record, void *context)
{
	const char *data = (const char *)ring->control + getpagesize();
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	size_t count = 0;

	for (; tail < head; count++) {
		size_t start = tail & (ring->data_bytes - 1);
		size_t before_wrap = ring->data_bytes - start;
		/* Records are multiples of 8 bytes, so a header never wraps. */
		const struct perf_event_header *record = (const void *)(data + start);
		size_t size_bytes = record->size;

		if (size_bytes < sizeof(*record))
			break;
		if (size_bytes <= before_wrap) {
			read_record(record, context);
		} else {
			char *whole = memory_alloc(1, size_bytes);

			memcpy(whole, record, before_wrap);
			memcpy(whole + before_wrap, data, size_bytes - before_wrap);
			read_record((const void *)whole, context);
			free(whole);
		}
		tail += size_bytes;
	}
	if (count)
		__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return count;
}
