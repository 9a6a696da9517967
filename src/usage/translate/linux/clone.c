/* New threads and processes. The parent makes all that the child needs before the child exists,
 * so that hwassay never sees a process without its counters. */
#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#include "usage/translate/core/bursts.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sample_writer.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/shield.h"
#include "usage/translate/linux/signal_stack.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/syscalls.h"

/* For the child of the fork that is under way, which the runtime's lock makes the only one. */
static struct session_image *forked_image;
static int forked_image_index;

static void inherit(struct runtime_thread *child, const struct runtime_thread *parent,
		    uint64_t flags)
{
	cpu_inherit(&child->cpu, &parent->cpu);
	child->cpu.signal_mask = shield_show_mask(parent, parent->cpu.signal_mask);
	child->variant = parent->variant;
	child->task.open_handlers = flags & CLONE_THREAD ? 0 : parent->task.open_handlers;
	if (!(flags & CLONE_VM) || flags & CLONE_VFORK)
		signal_stack_inherit(child, parent);
	child->task.actions = parent->task.actions;
	if (!(flags & CLONE_SIGHAND)) {
		memcpy(child->task.own_actions, parent->task.actions,
		       sizeof(child->task.own_actions));
		child->task.actions = child->task.own_actions;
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
	child->task.forked = true;
	snapshot_share(forked_image_index);
	runtime_publish_image(forked_image_index);

	/* The child may end, and its slot be reused, before this thread runs again. */
	entry = child->entry;
	stack_top = child->cpu.stack_top;
	pid = gate_clone(parent->cpu.registers, child);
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
		child->task.released_by_parent = flags & CLONE_VFORK;
		if (flags & CLONE_THREAD)
			child->entry->pid = parent->entry->pid;
	}
	lock_release(&runtime.lock);
	if (!child)
		return -EAGAIN;
	id = gate_clone(parent->cpu.registers, child);
	if (id > 0 && flags & CLONE_THREAD)
		__atomic_add_fetch(&runtime.image->threads_started, 1, __ATOMIC_RELAXED);
	if (id < 0 || flags & CLONE_VFORK) {
		if (child->task.scratch.start)
			kernel(SYS_munmap, child->task.scratch.start,
			       child->task.scratch.size_bytes);
		child->task.scratch.start = NULL;
		__atomic_store_n(&child->entry->running, false, __ATOMIC_RELEASE);
	}
	return id;
}

long clone_serve(struct runtime_thread *thread, const struct system_call *call)
{
	uint64_t flags = call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
	long result;

	if (call->number == SYS_clone)
		flags = call->arguments[0];
	if (call->number == SYS_clone3) {
		if (!guest_can_read(call->arguments[0], sizeof(flags)))
			return SYSCALL_PASS;
		memcpy(&flags, (const void *)call->arguments[0], sizeof(flags));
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
	cpu_use_runtime_fs(&thread->cpu);
	if (thread->task.forked) {
		runtime.lock = (struct runtime_lock){ LOCK_FREE };
		traffic_after_fork();
		runtime_use_image(forked_image, forked_image_index);
		thread_list = thread;
		bursts_after_fork();
		sample_writer_after_fork();
	}
	thread_attach(thread);
	if (thread->task.actions == thread->task.own_actions)
		signals_begin_process(thread);
	sampler_begin_thread(thread);
	syscalls_finish(thread, 0);
	cpu_use_program_fs(&thread->cpu);
}

long clone_serve_exit(struct runtime_thread *thread, const struct system_call *call)
{
	traffic_drain(thread);
	if (call->number == SYS_exit_group && !thread->task.released_by_parent) {
		traffic_drain_others(thread);
		bursts_end_process();
		snapshot_offer();
	}
	if (call->number == SYS_exit_group || thread->task.released_by_parent)
		return syscalls_make(call);
	bursts_leave(thread);
	sampler_end_thread(thread);
	gate_exit_thread(call->arguments[0], &thread->entry->running);
}
