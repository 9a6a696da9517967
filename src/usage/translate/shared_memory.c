#include "usage/translate/shared_memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/host/sysfs.h"
#include "usage/translate/kernel.h"

#define STRICT_OVERCOMMIT 2

/* Whether there is room for as many such segments as there can be segments. */
static bool segment_costs_nothing(size_t size_bytes)
{
	struct shminfo limits = { 0 };
	uint64_t overcommit = 0;

	sysfs_read_u64(sysfs_root(), &overcommit, "proc/sys/vm/overcommit_memory");
	return overcommit != STRICT_OVERCOMMIT &&
	       shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
	       limits.shmall / (size_bytes / PAGE_BYTES) >= limits.shmmni;
}

static int create_segment(size_t size_bytes, struct shared_memory *memory, void **start)
{
	int segment = shmget(IPC_PRIVATE, size_bytes, 0600 | SHM_NORESERVE);
	struct shmid_ds status;
	int rc;

	if (segment < 0)
		return -errno;
	*start = shmat(segment, NULL, 0);
	rc = *start == MAP_FAILED ? -errno : 0;
	/* It lasts until its last user has gone, and Linux lets new ones attach until then. */
	shmctl(segment, IPC_RMID, NULL);
	if (rc == 0 && shmctl(segment, IPC_STAT, &status) < 0) {
		rc = -errno;
		shmdt(*start);
	}
	*memory = (struct shared_memory){ .segment = segment, .fd = -1 };
	return rc;
}

int shared_memory_create_file(struct shared_memory *memory)
{
	char pid[sizeof("4294967295")] = "";
	struct stat status = { 0 };
	int fd;

	/* /proc may be that of another namespace than getpid() is. */
	if (readlink("/proc/self", pid, sizeof(pid) - 1) < 0)
		return -errno;
	fd = memfd_create("shared", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	fstat(fd, &status);
	*memory = (struct shared_memory){ SHARED_MEMORY_NONE, fd, .inode = status.st_ino };
	snprintf(memory->path, sizeof(memory->path), "/proc/%s/fd/%d", pid, fd);
	return 0;
}

static int create_file(size_t size_bytes, struct shared_memory *memory, void **start)
{
	struct rlimit limit;
	int rc;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes > limit.rlim_cur)
		return -EFBIG;
	rc = shared_memory_create_file(memory);
	if (rc < 0)
		return rc;
	*start = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
	if (*start != MAP_FAILED && ftruncate(memory->fd, size_bytes) == 0)
		return 0;
	rc = -errno;
	shared_memory_destroy(memory, *start, size_bytes);
	return rc;
}

int shared_memory_create(size_t size_bytes, struct shared_memory *memory, void **start)
{
	bool prefers_segment = segment_costs_nothing(size_bytes);
	int rc = (prefers_segment ? create_segment : create_file)(size_bytes, memory, start);

	if (rc < 0)
		rc = (prefers_segment ? create_file : create_segment)(size_bytes, memory, start);
	if (rc == 0)
		madvise(*start, size_bytes, MADV_DONTDUMP);
	return rc;
}

void shared_memory_destroy(const struct shared_memory *memory, void *start, size_t size_bytes)
{
	munmap(start, size_bytes);
	if (memory->fd >= 0)
		close(memory->fd);
}
