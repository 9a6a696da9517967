#include "usage/sample/stack_copy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "platform/host/task.h"

#define READ_BYTES 65536

struct unwind_start *stack_copy_new(const void *stack, size_t stack_bytes)
{
	struct unwind_start *copy = memory_resize(NULL, 1, sizeof(*copy) + stack_bytes);

	*copy = (struct unwind_start){ .stack = copy + 1, .stack_bytes = stack_bytes };
	if (stack)
		memcpy(copy + 1, stack, stack_bytes);
	return copy;
}

struct unwind_start *stack_copy_read(pid_t tid, const struct unwind_start *registers)
{
	struct unwind_start *copy = stack_copy_new(NULL, READ_BYTES);
	uint64_t address = registers->registers[UNWIND_RSP];
	int fd = task_open_memory(tid);
	ssize_t count = fd < 0 ? 0 : pread(fd, copy + 1, READ_BYTES, (off_t)address);

	if (fd >= 0)
		close(fd);
	*copy = *registers;
	copy->stack = copy + 1;
	copy->stack_address = address;
	copy->stack_bytes = count < 0 ? 0 : count;
	return copy;
}

/* "202 0x55d0 0x80 0x0 0x0 0x0 0x0 0x7ffd1234 0x7f01abcd": the call, its six arguments, the stack
 * pointer and the pc. Outside a call it is "-1" and the last two; or else "running". */
static bool parse_sleeper(char *text, struct unwind_start *start, int *system_call)
{
	static const enum unwind_register fields[] = { UNWIND_RDI, UNWIND_RSI, UNWIND_RDX,
						       UNWIND_R10, UNWIND_R8,  UNWIND_R9,
						       UNWIND_RSP, UNWIND_PC };

	*system_call = (int)strtol(text, &text, 10);
	*start = (struct unwind_start){ .unknown = UINT32_MAX, .follows_call = *system_call >= 0 };
	for (size_t i = *system_call < 0 ? ARRAY_LENGTH(fields) - 2 : 0; i < ARRAY_LENGTH(fields);
	     i++) {
		start->registers[fields[i]] = strtoull(text, &text, 16);
		start->unknown &= ~(1U << fields[i]);
	}
	return start->registers[UNWIND_PC];
}

static char *read_sleeper(pid_t pid, pid_t tid)
{
	char *text = NULL;

	sysfs_read(sysfs_root(), &text, "proc/%d/task/%d/syscall", pid, tid);
	return text;
}

struct unwind_start *stack_copy_of_sleeper(pid_t pid, pid_t tid, int *system_call)
{
	char *before = read_sleeper(pid, tid);
	struct unwind_start *copy = NULL;
	struct unwind_start registers;
	char *after = NULL;

	if (before && parse_sleeper(before, &registers, system_call)) {
		copy = stack_copy_read(tid, &registers);
		after = read_sleeper(pid, tid);
	}
	if (!text_equal(before, after)) {
		free(copy);
		copy = NULL;
	}
	free(before);
	free(after);
	return copy;
}
