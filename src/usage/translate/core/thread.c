#include "usage/translate/core/thread.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"

_Static_assert(sizeof(struct runtime_thread) <= THREAD_STATE_BYTES, "the counters follow");

struct runtime_thread *thread_list;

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
	char *stack = kernel_pages(THREAD_STACK_BYTES);
	struct runtime_thread *thread = stack ? take_slot(image_index) : NULL;

	if (!thread)
		return NULL;
	cpu_prepare(&thread->cpu, thread, stack + THREAD_STACK_BYTES);
	thread->entry->running = true;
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
		thread->cpu.outside = true;
		thread->task.forked = false;
		thread->task.pending_notice = NULL;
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
	cpu_attach(&thread->cpu);
	thread->entry->pid = kernel(SYS_getpid);
}

void thread_release_stack(void *stack_top)
{
	kernel(SYS_munmap, (char *)stack_top - THREAD_STACK_BYTES, THREAD_STACK_BYTES);
}
