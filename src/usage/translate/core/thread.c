#include "usage/translate/core/thread.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <string.h>
#include <sys/auxv.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"

#define STACK_BYTES (256 * 1024UL)
#define MXCSR_OFFSET 24
#define MXCSR_DEFAULT 0x1f80
#define XSAVE_HEADER_BYTES 64

#define AGREES(member, offset)                                                                  \
	_Static_assert(offsetof(struct runtime_thread, member) == (offset), "gate.h is out of " \
									    "step")
AGREES(registers, THREAD_REGISTERS);
AGREES(flags, THREAD_FLAGS);
AGREES(signal_mask, THREAD_SIGNAL_MASK);
AGREES(resume, THREAD_RESUME);
AGREES(self, THREAD_SELF);
AGREES(stack_top, THREAD_STACK_TOP);
AGREES(syscall_pc, THREAD_SYSCALL_PC);
AGREES(record_rcx, THREAD_RECORD_RCX);
AGREES(record_detail, THREAD_RECORD_DETAIL);
AGREES(spills, THREAD_SPILLS);
AGREES(origin, THREAD_ORIGIN);
AGREES(outside, THREAD_OUTSIDE);
AGREES(record_bytes, THREAD_RECORD_BYTES);
AGREES(record_limit, THREAD_RECORD_LIMIT);
AGREES(vector_state, THREAD_VECTOR_STATE);
AGREES(records, THREAD_RECORDS);
_Static_assert(sizeof(struct runtime_thread) <= THREAD_STATE_BYTES, "the counters follow");

struct runtime_thread *thread_list;

static uint64_t runtime_fs_base;
static bool has_fsgsbase; /* Linux 5.9 and later allow the instructions */

static uint64_t read_fs(void)
{
	uint64_t base = 0;

	if (has_fsgsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		kernel(SYS_arch_prctl, ARCH_GET_FS, &base);
	return base;
}

static void write_fs(uint64_t base)
{
	if (has_fsgsbase)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		kernel(SYS_arch_prctl, ARCH_SET_FS, base);
}

void thread_init(void)
{
	has_fsgsbase = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	runtime_fs_base = read_fs();
}

void thread_use_runtime_fs(struct runtime_thread *thread)
{
	uint64_t base = read_fs();

	/* A child starts with the runtime's unless the program gave it another. */
	if (base != runtime_fs_base) {
		thread->fs_base = base;
		write_fs(runtime_fs_base);
	}
}

void thread_use_program_fs(const struct runtime_thread *thread)
{
	write_fs(thread->fs_base);
}

static struct runtime_thread *take_slot(int image_index)
{
	struct session_thread_entry *entry = runtime_take_thread_entry(image_index);
	struct runtime_thread *thread;

	if (entry)
		thread = session_thread(runtime.session, runtime.image_capacity,
					entry - runtime.session->threads);
	else
		thread = kernel_pages(THREAD_SLOT_BYTES);
	if (thread)
		thread->entry = entry ? entry : &thread->own_entry;
	return thread;
}

struct runtime_thread *thread_create_for(int image_index)
{
	char *stack = kernel_pages(STACK_BYTES);
	struct runtime_thread *thread = stack ? take_slot(image_index) : NULL;

	if (!thread)
		return NULL;
	thread->self = thread;
	thread->stack_top = stack + STACK_BYTES;
	thread->outside = true;
	thread->entry->running = true;
	thread->enter_address = gate_enter;
	thread->record_address = gate_record;
	thread->syscall_address = gate_syscall;
	thread->lookup_miss_address = gate_lookup_miss;
	traffic_prepare(thread);
	return thread;
}

struct runtime_thread *thread_create(void)
{
	struct runtime_thread *thread = thread_list;

	while (thread && __atomic_load_n(&thread->entry->running, __ATOMIC_ACQUIRE))
		thread = thread->next;
	if (thread) {
		thread->entry->pid = 0;
		thread->entry->running = true;
		thread->outside = true;
		thread->forked = false;
		thread->pending_notice = NULL;
		return thread;
	}
	thread = thread_create_for(runtime.image_index);
	if (thread) {
		thread->next = thread_list;
		__atomic_store_n(&thread_list, thread, __ATOMIC_RELEASE);
	}
	return thread;
}

void thread_attach(struct runtime_thread *thread)
{
	kernel(SYS_arch_prctl, ARCH_SET_GS, thread);
	thread->entry->pid = kernel(SYS_getpid);
}

void thread_release_stack(void *stack_top)
{
	kernel(SYS_munmap, (char *)stack_top - STACK_BYTES, STACK_BYTES);
}

void thread_reset_vector_state(struct runtime_thread *thread)
{
	uint32_t mxcsr = MXCSR_DEFAULT;

	memset(thread->vector_state + XSAVE_HEADER_OFFSET, 0, XSAVE_HEADER_BYTES);
	memcpy(thread->vector_state + MXCSR_OFFSET, &mxcsr, sizeof(mxcsr));
}
