#include "usage/translate/linux/auxv.h"

#include <string.h>
#include <sys/prctl.h>

#include "usage/translate/linux/syscalls.h"

#define MOST_ENTRIES 64

/* A copy, since the program may write over its stack. */
static Elf64_auxv_t vector[MOST_ENTRIES];
static size_t vector_bytes;
static bool is_known;

static uint64_t value_for(const struct auxv_start *start, Elf64_auxv_t entry)
{
	switch (entry.a_type) {
	case AT_PHDR:
		return start->program.segment_table;
	case AT_PHNUM:
		return start->segment_count;
	case AT_ENTRY:
		return start->program.entry;
	case AT_BASE:
		return start->interpreter.bias;
	case AT_EXECFN:
		return (uint64_t)start->path;
	default:
		return entry.a_un.a_val;
	}
}

static void rewrite_vector(const struct auxv_start *start)
{
	const Elf64_auxv_t *from = (const Elf64_auxv_t *)(start->additions + LAUNCH_ADDITIONS + 1);
	size_t count = 0;

	for (; from->a_type != AT_NULL && count < MOST_ENTRIES - 1; from++) {
		char *address = (char *)from->a_un.a_val;

		vector[count++] = (Elf64_auxv_t){ from->a_type, { value_for(start, *from) } };
		if (from->a_type == AT_EXECFN)
			memset(address, 0, strlen(address));
		if (from->a_type == AT_SYSINFO_EHDR)
			loader_add_vdso((const Elf64_Ehdr *)address);
	}
	vector_bytes = (count + 1) * sizeof(*vector);
	*start->additions = NULL;
	memcpy(start->additions + 1, vector, vector_bytes);
}

static bool set_map(const struct prctl_mm_map *map)
{
	return kernel(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, map, sizeof(*map)) == 0;
}

static bool heap_can_grow(uint64_t end)
{
	return (uint64_t)kernel(SYS_brk, end + 1) == end + 1 && kernel(SYS_brk, end);
}

/* It needs no privilege as long as the executable stays. */
static void tell_kernel(const struct auxv_start *start, const char *environment_end)
{
	char **environment = start->argv;
	uint64_t heap = kernel(SYS_brk, 0);
	struct prctl_mm_map map = {
		.start_code = start->program.code_start,
		.end_code = start->program.code_end,
		.start_data = start->program.data_start,
		.end_data = start->program.data_end,
		.start_brk = heap,
		.brk = heap,
		.start_stack = (uint64_t)(start->argv - 1),
		.arg_start = (uint64_t)start->argv[0],
		.env_end = (uint64_t)environment_end,
		.auxv = (__u64 *)vector,
		.auxv_size = vector_bytes,
		.exe_fd = UINT32_MAX,
	};

	while (*environment++)
		;
	map.arg_end = map.env_start = (uint64_t)(*environment ?: environment_end);
	is_known = set_map(&map);

	/* A kernel with CONFIG_COMPAT_BRK wants the heap above the data. */
	if (is_known && map.end_data > heap && !heap_can_grow(heap)) {
		map.start_data = map.end_data = heap;
		set_map(&map);
	}
}

void auxv_describe(const struct auxv_start *start)
{
	const char *environment_end = *start->additions;

	rewrite_vector(start);
	tell_kernel(start, environment_end);
}

bool auxv_is_unknown_to_kernel(void)
{
	return !is_known;
}

/* A pipe, since no limit on the size of files applies to it. */
long auxv_open(int flags)
{
	int ends[2] = { -1, -1 };
	long rc = kernel(SYS_pipe2, ends, flags);

	if (rc < 0)
		return rc;
	kernel(SYS_write, ends[1], vector, vector_bytes);
	kernel(SYS_close, ends[1]);
	return ends[0];
}

long auxv_serve_get(const struct system_call *call)
{
	uint64_t size_bytes = call->arguments[2];
	long rc = syscalls_make(call);

	if (rc > 0 && !is_known)
		memcpy((void *)call->arguments[1], vector,
		       size_bytes < vector_bytes ? size_bytes : vector_bytes);
	return rc;
}
