/* Follows the system calls that change where code is. */
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/regions.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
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
		region.object = sites_object(path);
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

static void follow_shmat(const uint64_t *registers, uint64_t start)
{
	struct shmid_ds status = { 0 };

	kernel(SYS_shmctl, registers[RDI], IPC_STAT, &status);
	mappings_add(start, status.shm_segsz, registers[RDX] & SHM_EXEC ? PROT_EXEC : 0, true, -1,
		     0);
}

static void follow(const uint64_t *registers, uint64_t result)
{
	uint64_t start = registers[RDI];
	uint64_t size_bytes = page_ceiling(registers[RSI]);
	int protection = registers[RDX];
	int flags = registers[R10];

	switch (registers[RAX]) {
	case SYS_mmap:
		mappings_add(result, size_bytes, protection, (flags & MAP_TYPE) != MAP_PRIVATE,
			     flags & MAP_ANONYMOUS ? -1 : (int)registers[R8], registers[R9]);
		break;
	case SYS_munmap:
		regions_unmap(start, start + size_bytes);
		break;
	case SYS_mremap:
		regions_move(start, size_bytes, result, page_ceiling(registers[RDX]));
		break;
	case SYS_shmat:
		follow_shmat(registers, result);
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

static bool touches_the_translator(const uint64_t *registers)
{
	uint64_t number = registers[RAX];

	if (number == SYS_shmat || number == SYS_shmdt || registers[RDI] % PAGE_BYTES ||
	    (number == SYS_mmap && !(registers[R10] & MAP_FIXED)))
		return false;
	return code_cache_overlaps(registers[RDI], registers[RDI] + registers[RSI]);
}

long mappings_serve(struct runtime_thread *thread)
{
	uint64_t registers[GPR_COUNT];
	uint64_t number = thread->registers[RAX];
	bool protects = number == SYS_mmap || number == SYS_mprotect || number == SYS_pkey_mprotect;
	long result;

	memcpy(registers, thread->registers, sizeof(registers));
	if (number == SYS_mmap && !(registers[RDX] & PROT_EXEC) && !(registers[R10] & MAP_FIXED) &&
	    (registers[R10] & MAP_TYPE) == MAP_PRIVATE)
		return SYSCALL_PASS;
	if (touches_the_translator(registers))
		return syscalls_give_up(thread, "maps over the translator's memory");
	if (protects && registers[RDX] & PROT_EXEC)
		registers[RDX] |= PROT_READ;
	lock_take(&runtime.lock);
	result = syscalls_make(registers);
	if (!kernel_failed(result))
		follow(registers, result);
	lock_release(&runtime.lock);
	return result;
}
