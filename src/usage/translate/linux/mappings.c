/* Follows the system calls that change where code is. */
#include <sys/resource.h>
#include <sys/shm.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/regions.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/linux/disguise.h"
#include "usage/translate/linux/syscalls.h"

/* Linux keeps at least this much free below the stack. */
#define STACK_GAP_BYTES (128UL << 20)

void mappings_add(uint64_t start, uint64_t size_bytes, int protection, bool shared, int fd,
		  uint64_t offset)
{
	struct code_region region = {
		.start = start,
		.end = page_ceiling(start + size_bytes),
		.offset = offset,
		.executable = protection & PROT_EXEC,
		.writable = protection & PROT_WRITE,
		.shared = shared,
	};
	char path[PATH_MAX];

	if (region.executable && fd >= 0 && disguise_path_of(fd, path))
		region.object = sites_object(path, fd);
	if (region.object != REGION_GENERATED && !region.writable && !shared)
		region.stamp = snapshot_stamp(fd);
	regions_map(&region);
}

void mappings_make_stack_executable(uint64_t end)
{
	struct rlimit limit = { 0 };
	uint64_t depth;

	kernel(SYS_getrlimit, RLIMIT_STACK, &limit);
	depth = limit.rlim_cur < STACK_GAP_BYTES ? page_floor(limit.rlim_cur) : STACK_GAP_BYTES;
	regions_protect(end - depth, end, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void follow_shmat(const struct system_call *call, uint64_t start)
{
	struct shmid_ds status = { 0 };

	kernel(SYS_shmctl, call->arguments[0], IPC_STAT, &status);
	mappings_add(start, status.shm_segsz, call->arguments[2] & SHM_EXEC ? PROT_EXEC : 0, true,
		     -1, 0);
}

static void follow(const struct system_call *call, uint64_t result)
{
	uint64_t start = call->arguments[0];
	uint64_t size_bytes = page_ceiling(call->arguments[1]);
	int protection = call->arguments[2];
	int flags = call->arguments[3];

	switch (call->number) {
	case SYS_mmap:
		mappings_add(result, size_bytes, protection, (flags & MAP_TYPE) != MAP_PRIVATE,
			     flags & MAP_ANONYMOUS ? -1 : (int)call->arguments[4],
			     call->arguments[5]);
		break;
	case SYS_munmap:
		regions_unmap(start, start + size_bytes);
		break;
	case SYS_mremap:
		regions_move(start, size_bytes, result, page_ceiling(call->arguments[2]));
		break;
	case SYS_shmat:
		follow_shmat(call, result);
		break;
	case SYS_shmdt:
		regions_unmap(start, regions_end(start));
		break;
	default:
		if (protection & PROT_GROWSDOWN && protection & PROT_EXEC)
			mappings_make_stack_executable(start + size_bytes);
		else
			regions_protect(start, start + size_bytes, protection);
	}
}

static bool touches_the_translator(const struct system_call *call)
{
	uint64_t number = call->number;

	if (number == SYS_shmat || number == SYS_shmdt || call->arguments[0] % PAGE_BYTES ||
	    (number == SYS_mmap && !(call->arguments[3] & MAP_FIXED)))
		return false;
	return code_cache_overlaps(call->arguments[0], call->arguments[0] + call->arguments[1]);
}

/* glibc's loader asks for all of a library's addresses at once, and is alone in using that flag. */
static bool begins_library(const struct system_call *call)
{
	return zone.size_bytes && call->number == SYS_mmap && !call->arguments[0] &&
	       call->arguments[3] == (MAP_PRIVATE | MAP_DENYWRITE);
}

static void place_in_zone(struct system_call *call)
{
	call->arguments[0] = zone_take(call->arguments[1], PAGE_BYTES);
	if (call->arguments[0])
		call->arguments[3] |= MAP_FIXED;
}

long mappings_serve(struct runtime_thread *thread, const struct system_call *call)
{
	struct system_call changed = *call;
	uint64_t number = call->number;
	bool protects = number == SYS_mmap || number == SYS_mprotect || number == SYS_pkey_mprotect;
	long result;

	if (number == SYS_mmap && !(call->arguments[2] & PROT_EXEC) &&
	    !(call->arguments[3] & MAP_FIXED) && (call->arguments[3] & MAP_TYPE) == MAP_PRIVATE &&
	    !begins_library(call))
		return SYSCALL_PASS;
	if (touches_the_translator(call))
		return syscalls_give_up(thread, "maps over the translator's memory");
	if (protects && call->arguments[2] & PROT_EXEC)
		changed.arguments[2] |= PROT_READ;
	lock_take(&runtime.lock);
	if (begins_library(call))
		place_in_zone(&changed);
	result = syscalls_make(&changed);
	if (!kernel_failed(result))
		follow(&changed, result);
	lock_release(&runtime.lock);
	return result;
}
