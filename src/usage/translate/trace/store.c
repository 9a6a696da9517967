#include "usage/translate/trace/store.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "platform/host/cgroup.h"
#include "platform/host/sysfs.h"

/* Of a limited address space or memory, which the program is taken to do without. */
#define SPARE_ONE_IN 16

static uint64_t bytes_to_withhold(void)
{
	struct cgroup_limits limits = cgroup_read_limits(sysfs_root());
	uint64_t spare = limits.memory_free_bytes / SPARE_ONE_IN;

	return limits.memory_bytes && spare < TRACE_STORE_BYTES ? TRACE_STORE_BYTES - spare : 0;
}

int trace_segment_open(struct trace_segment *segment, struct error *err)
{
	struct rlimit limit;
	void *memory;
	int rc = 0;

	if (getrlimit(RLIMIT_AS, &limit) == 0 &&
	    sizeof(*segment->store) > limit.rlim_cur / SPARE_ONE_IN)
		return error_set(err, ENOMEM,
				 "the limit on address space leaves no room for traces");
	segment->id = shmget(IPC_PRIVATE, sizeof(*segment->store), 0600 | SHM_NORESERVE);
	if (segment->id < 0)
		return error_from_errno(err, "no shared memory for traces");
	memory = shmat(segment->id, NULL, 0);
	if (memory == (void *)-1)
		rc = error_from_errno(err, "no shared memory for traces");
	else
		segment->store = memory;
	if (rc == 0)
		segment->store->withheld_bytes = bytes_to_withhold();
	/* Linux keeps it, and lets others attach it, for as long as anyone has it. */
	shmctl(segment->id, IPC_RMID, NULL);
	return rc;
}

void trace_segment_seal(const struct trace_segment *segment)
{
	mprotect(segment->store, sizeof(*segment->store), PROT_READ);
}

void trace_segment_close(struct trace_segment *segment)
{
	if (segment->store)
		shmdt(segment->store);
	*segment = (struct trace_segment){ 0 };
}
