#include "usage/translate/core/python_frames.h"

#include <string.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/guest.h"

/* lld moves each segment up by a page, so the ELF header may lie that far below its usual place. */
#define HEADER_SEARCH_PAGES 8

/* A sample can come while the library is only partly mapped. */
#define LIBRARY_TRIES 64

#define PAGE_SLOTS 64

static struct {
	uint64_t candidate; /* where the start of an object's file would be */
	int tries_left;
	bool is_searching;
	bool is_found;
	struct python_runtime runtime;
} python;

/* The pages that one walk has found readable. */
struct pages {
	uint64_t slots[PAGE_SLOTS];
};

/* The program is the first file to be mapped. */
void python_frames_notice_region(const struct code_region *region)
{
	const char *path = runtime.image->paths + runtime.image->objects[region->object].path;
	bool is_library = strstr(path, "/libpython") && !strstr(path, "/libpython3.so");

	if (python.is_found || region->object == REGION_GENERATED ||
	    (python.candidate && !is_library))
		return;
	python.candidate = region->start - region->offset;
	__atomic_store_n(&python.tries_left, is_library ? LIBRARY_TRIES : 1, __ATOMIC_RELEASE);
}

static bool read_safely(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	(void)context;
	return guest_copy(bytes, address, size_bytes) == size_bytes;
}

/* Ten times as quick, for what no other thread can unmap meanwhile. */
static bool read_held(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	struct pages *pages = context;

	if (address < PAGE_BYTES || address + size_bytes < address)
		return false;
	for (uint64_t page = page_floor(address); page < address + size_bytes; page += PAGE_BYTES) {
		uint64_t *slot = &pages->slots[page / PAGE_BYTES % PAGE_SLOTS];

		if (*slot != page && !guest_can_read(page, 1))
			return false;
		*slot = page;
	}
	memcpy(bytes, (const void *)address, size_bytes);
	return true;
}

static const struct python_memory safe_memory = { read_safely, NULL };

static void search(void)
{
	enum python_finding finding = PYTHON_ABSENT;

	if (__atomic_load_n(&python.tries_left, __ATOMIC_ACQUIRE) <= 0 ||
	    __atomic_exchange_n(&python.is_searching, true, __ATOMIC_ACQUIRE))
		return;
	python.tries_left--;
	for (uint64_t i = 0;
	     !python.is_found && i < HEADER_SEARCH_PAGES && finding == PYTHON_ABSENT; i++)
		finding = python_locate(&safe_memory, python.candidate - i * PAGE_BYTES,
					&python.runtime);
	if (finding != PYTHON_ABSENT) {
		python.tries_left = 0;
		runtime.image->samples.has_unsupported_python = finding == PYTHON_UNSUPPORTED;
		__atomic_store_n(&python.is_found, finding == PYTHON_FOUND, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&python.is_searching, false, __ATOMIC_RELEASE);
}

size_t python_frames_walk(struct runtime_thread *thread, void *record, size_t capacity_bytes)
{
	struct python_thread *known = &thread->python;
	struct pages pages = { 0 };

	search();
	if (!__atomic_load_n(&python.is_found, __ATOMIC_ACQUIRE) || !thread->cpu.fs_base)
		return 0;
	/* The slot has passed to another thread, or the process has forked. */
	if (known->tid != (uint64_t)thread->task.sampler.tid)
		python_frames_forget(thread);
	known->pthread = thread->cpu.fs_base;
	return python_walk_still(&safe_memory, &(struct python_memory){ read_held, &pages },
				 &python.runtime, known, record, capacity_bytes);
}

void python_frames_forget(struct runtime_thread *thread)
{
	memset(&thread->python, 0, sizeof(thread->python));
	thread->python.tid = thread->task.sampler.tid;
}
