#include "usage/translate/linux/shield.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/signal_stack.h"
#include "usage/translate/linux/syscalls.h"
#include "usage/translate/linux/tracing.h"

/* Of io_uring_enter, from linux/io_uring.h. */
#define RING_FLAGS_ARGUMENT 3
#define RING_HAS_EXTENDED_ARGUMENT (1U << 3)
#define RING_HAS_REGISTERED_ARGUMENT (1U << 6)
#define RING_EXTENDED_ARGUMENT_BYTES 24

#define EPOLL_PWAIT2 441 /* from Linux 5.11 */
#define POINTER_AND_SIZE_BYTES 16

/* A call that blocks a set of signals while it waits, or that waits for the signals in a set. */
static const struct set_taker {
	uint32_t number;
	uint8_t argument;
	uint8_t holder_bytes; /* of a structure that begins with the set's address; 0 if none */
	bool blocks;
} set_takers[] = {
	{ SYS_epoll_pwait, 4, 0, true },
	{ EPOLL_PWAIT2, 4, 0, true },
	{ SYS_io_pgetevents, 5, POINTER_AND_SIZE_BYTES, true },
	{ SYS_io_uring_enter, 4, 0, true },
	{ SYS_ppoll, 3, 0, true },
	{ SYS_pselect6, 5, POINTER_AND_SIZE_BYTES, true },
	{ SYS_rt_sigsuspend, 0, 0, true },
	{ SYS_rt_sigtimedwait, 0, 0, false },
	{ SYS_signalfd, 1, 0, false },
	{ SYS_signalfd4, 1, 0, false },
};

uint64_t shield_show_mask(const struct runtime_thread *thread, uint64_t mask)
{
	if (!thread->task.sampler.is_on)
		return mask;
	return (mask & ~SAMPLER_SIGNAL_BIT) | thread->task.shield.blocked;
}

uint64_t shield_take_mask(struct runtime_thread *thread, uint64_t mask)
{
	if (!thread->task.sampler.is_on)
		return mask;
	thread->task.shield.blocked = mask & SAMPLER_SIGNAL_BIT;
	return mask & ~SAMPLER_SIGNAL_BIT;
}

void shield_begin(struct runtime_thread *thread)
{
	thread->cpu.signal_mask = shield_take_mask(thread, thread->cpu.signal_mask);
	thread->cpu.shielded_signals = SAMPLER_SIGNAL_BIT;
	thread->cpu.call_address = gate_shield;
}

void shield_end(struct runtime_thread *thread)
{
	thread->cpu.signal_mask = shield_show_mask(thread, thread->cpu.signal_mask);
	thread->cpu.call_address = gate_syscall_direct;
}

static const struct set_taker *find_set_taker(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_LENGTH(set_takers); i++)
		if (set_takers[i].number == number)
			return &set_takers[i];
	return NULL;
}

static bool copy_in(void *copy, uint64_t address, size_t size_bytes)
{
	if (!guest_can_read(address, size_bytes))
		return false;
	memcpy(copy, (const void *)address, size_bytes);
	return true;
}

/* The kernel gets a changed copy of the set. A set that is absent or unreadable is its business. */
static long serve_with_other_set(struct runtime_thread *thread, const struct system_call *call,
				 struct set_taker taker)
{
	struct task_shield *shield = &thread->task.shield;
	struct system_call changed = *call;
	uint64_t *address = &changed.arguments[taker.argument];

	if (taker.holder_bytes) {
		if (!copy_in(shield->holder, *address, taker.holder_bytes))
			return SYSCALL_PASS;
		*address = (uint64_t)shield->holder;
		address = shield->holder;
	}
	if (!copy_in(&shield->set, *address, sizeof(shield->set)))
		return SYSCALL_PASS;
	shield->set = (shield->set & ~SAMPLER_SIGNAL_BIT) | (taker.blocks ? SAMPLER_SIGNAL_BIT : 0);
	*address = (uint64_t)&shield->set;
	cpu_resume_in_call(&thread->cpu, &changed);
	return SYSCALL_RESUMED;
}

static long serve_ring(struct runtime_thread *thread, const struct system_call *call)
{
	struct set_taker taker = *find_set_taker(call->number);
	uint64_t flags = call->arguments[RING_FLAGS_ARGUMENT];

	if (flags & RING_HAS_REGISTERED_ARGUMENT) {
		sampler_give_up_thread(thread);
		return SYSCALL_PASS;
	}
	if (flags & RING_HAS_EXTENDED_ARGUMENT)
		taker.holder_bytes = RING_EXTENDED_ARGUMENT_BYTES;
	return serve_with_other_set(thread, call, taker);
}

/* The runtime runs with all signals blocked, and sets the thread's mask as it leaves. */
static long serve_mask(struct runtime_thread *thread, const struct system_call *call)
{
	uint64_t before = shield_show_mask(thread, thread->cpu.signal_mask);
	uint64_t *shown = (uint64_t *)call->arguments[2];
	int how = (int)call->arguments[0];
	uint64_t set;
	long rc;

	if (call->arguments[3] != sizeof(set))
		return -EINVAL;
	if (call->arguments[1]) {
		if (!copy_in(&set, call->arguments[1], sizeof(set)))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		if (how != SIG_SETMASK)
			set = how == SIG_BLOCK ? before | set : before & ~set;
		thread->cpu.signal_mask = shield_take_mask(thread, set);
	}
	rc = shown ? kernel(SYS_rt_sigprocmask, SIG_BLOCK, NULL, shown, sizeof(set)) : 0;
	if (shown && rc == 0)
		*shown = before;
	return rc;
}

static long serve_pending(struct runtime_thread *thread, const struct system_call *call)
{
	uint8_t *shown = (uint8_t *)call->arguments[0];
	long rc = syscalls_make(call);

	for (size_t i = 0; rc == 0 && i < call->arguments[1]; i++)
		shown[i] &= thread->cpu.signal_mask >> i * CHAR_BIT;
	return rc;
}

static bool names_a_timer(uint32_t number)
{
	return number == SYS_timer_delete || number == SYS_timer_settime ||
	       number == SYS_timer_gettime || number == SYS_timer_getoverrun;
}

bool shield_serves(uint32_t number)
{
	return number == SYS_rt_sigprocmask || number == SYS_rt_sigpending ||
	       number == SYS_sigaltstack || tracing_serves(number) || names_a_timer(number) ||
	       find_set_taker(number);
}

long shield_serve(struct runtime_thread *thread, const struct system_call *call)
{
	if (tracing_serves(call->number))
		return tracing_serve(call);
	if (names_a_timer(call->number))
		return sampler_has_timer((int)call->arguments[0]) ? -EINVAL : SYSCALL_PASS;
	if (!thread->task.sampler.is_on)
		return SYSCALL_PASS;
	switch (call->number) {
	case SYS_rt_sigprocmask:
		return serve_mask(thread, call);
	case SYS_rt_sigpending:
		return serve_pending(thread, call);
	case SYS_sigaltstack:
		return signal_stack_serve(thread, call);
	case SYS_io_uring_enter:
		return serve_ring(thread, call);
	default:
		return serve_with_other_set(thread, call, *find_set_taker(call->number));
	}
}
