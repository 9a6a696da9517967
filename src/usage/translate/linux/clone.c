/* New threads and processes. The parent makes all that the child needs before the child exists,
 * so that hwassay never sees a process without its counters. */
#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/syscalls.h"

/* For the child of the fork that is under way, which the runtime's lock makes the only one. */
static struct session_image *forked_image;
static int forked_image_index;

static void inherit(struct runtime_thread *child, const struct runtime_thread *parent,
		    uint64_t flags)
{
	memcpy(child->registers, parent->registers, sizeof(child->registers));
	memcpy(child->vector_state, parent->vector_state, sizeof(child->vector_state));
	child->flags = parent->flags;
	child->signal_mask = parent->signal_mask;
	child->syscall_pc = parent->syscall_pc;
	child->fs_base = parent->fs_base;
	child->tiles = parent->tiles;
	child->actions = parent->actions;
	if (!(flags & CLONE_SIGHAND)) {
		memcpy(child->own_actions, parent->actions, sizeof(child->own_actions));
		child->actions = child->own_actions;
	}
}

static long fork_process(struct runtime_thread *parent, uint64_t flags)
{
	struct session_thread_entry *entry;
	struct runtime_thread *child;
	void *stack_top;
	long pid;

	traffic_drain(parent);
	forked_image = runtime_take_image(&forked_image_index);
	child = forked_image ? thread_create_for(forked_image_index) : NULL;
	if (!child)
		return -ENOMEM;
	sites_inherit(forked_image, runtime.image);
	inherit(child, parent, flags);
	memcpy(child->private_caches, parent->private_caches, sizeof(child->private_caches));
	child->totals = parent->totals;
	child->forked = true;
	runtime_publish_image(forked_image_index);

	/* The child may end, and its slot be reused, before this thread runs again. */
	entry = child->entry;
	stack_top = child->stack_top;
	pid = gate_clone(parent->registers, child);
	thread_release_stack(stack_top);
	if (pid < 0)
		entry->running = false;
	else
		__sync_bool_compare_and_swap(&entry->pid, 0, pid);
	return pid;
}

static long share_memory(struct runtime_thread *parent, uint64_t flags)
{
	struct runtime_thread *child;
	long id;

	lock_take(&runtime.lock);
	child = thread_create();
	if (child) {
		inherit(child, parent, flags);
		child->released_by_parent = flags & CLONE_VFORK;
		if (flags & CLONE_THREAD)
			child->entry->pid = parent->entry->pid;
	}
	lock_release(&runtime.lock);
	if (!child)
		return -EAGAIN;
	id = gate_clone(parent->registers, child);
	if (id > 0 && flags & CLONE_THREAD)
		__atomic_add_fetch(&runtime.image->threads_started, 1, __ATOMIC_RELAXED);
	if (id < 0 || flags & CLONE_VFORK) {
		if (child->scratch.start)
			kernel(SYS_munmap, child->scratch.start, child->scratch.size_bytes);
		child->scratch.start = NULL;
		__atomic_store_n(&child->entry->running, false, __ATOMIC_RELEASE);
	}
	return id;
}

long clone_serve(struct runtime_thread *thread)
{
	const uint64_t *registers = thread->registers;
	uint64_t flags = registers[RAX] == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
	long result;

	if (registers[RAX] == SYS_clone)
		flags = registers[RDI];
	if (registers[RAX] == SYS_clone3) {
		if (!guest_can_read(registers[RDI], sizeof(flags)))
			return SYSCALL_PASS;
		memcpy(&flags, (const void *)registers[RDI], sizeof(flags));
	}
	if (flags & CLONE_VM)
		return share_memory(thread, flags);
	lock_take(&runtime.lock);
	result = fork_process(thread, flags);
	lock_release(&runtime.lock);
	return result;
}

void clone_child_begin(struct runtime_thread *thread)
{
	thread_use_runtime_fs(thread);
	if (thread->forked) {
		runtime.lock = (struct runtime_lock){ LOCK_FREE };
		traffic_after_fork();
		runtime_use_image(forked_image, forked_image_index);
		thread_list = thread;
	}
	thread_attach(thread);
	if (thread->actions == thread->own_actions)
		signals_begin_process(thread);
	syscalls_finish(thread, 0);
	thread_use_program_fs(thread);
}

long clone_serve_exit(struct runtime_thread *thread)
{
	traffic_drain(thread);
	if (thread->registers[RAX] == SYS_exit_group && !thread->released_by_parent)
		traffic_drain_others(thread);
	if (thread->registers[RAX] == SYS_exit_group || thread->released_by_parent)
		return syscalls_make(thread->registers);
	gate_exit_thread(thread->registers[RDI], &thread->entry->running);
}
