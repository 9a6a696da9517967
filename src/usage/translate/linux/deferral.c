#include "usage/translate/linux/deferral.h"

#include "usage/translate/linux/sampler.h"

/* Below it are the two that libc uses between its threads, in whatever order. */
#define FIRST_QUEUED_SIGNAL 34

static bool has_unrepeatable_signal;

/* Sent again, a real-time signal would lose its place in the queue, and one of job control would
 * discard its opposite. */
void deferral_note_handler(int number)
{
	if (number >= FIRST_QUEUED_SIGNAL || number == SIGCONT || number == SIGTSTP ||
	    number == SIGTTIN || number == SIGTTOU)
		has_unrepeatable_signal = true;
}

/* The kernel takes an alternate stack for unused while the stack pointer is elsewhere, and would
 * put a new frame over that of a handler which is still running there. */
void deferral_choose_gate(struct runtime_thread *thread)
{
	thread->cpu.link_address =
		has_unrepeatable_signal || thread->task.open_handlers ? gate_enter : gate_quick;
}

/* Only the first to block them knows the program's mask. */
static void note_blocked(struct runtime_thread *thread, uint64_t mask)
{
	if (thread->cpu.quick_exit == gate_leave_blocked)
		return;
	thread->cpu.signal_mask = mask;
	thread->cpu.quick_exit = gate_leave_blocked;
}

static bool is_on_quick_stack(const struct runtime_thread *thread, uint64_t pointer)
{
	return pointer <= (uint64_t)thread->cpu.quick_stack_top &&
	       pointer > (uint64_t)thread->cpu.stack_top - THREAD_STACK_BYTES;
}

void deferral_block_signals(struct runtime_thread *thread)
{
	const uint64_t all = UINT64_MAX;
	uint64_t mask = 0;

	if (!thread->task.is_quick)
		return;
	kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	note_blocked(thread, mask);
}

bool deferral_is_needed(const struct runtime_thread *thread, const struct signal_frame *frame)
{
	while (signal_frame_beneath(frame))
		frame = signal_frame_beneath(frame);
	return is_on_quick_stack(thread, signal_frame_stack_pointer(frame));
}

void deferral_defer(struct runtime_thread *thread, struct signal_frame *frame)
{
	long pid = kernel(SYS_getpid);
	long tid = kernel(SYS_gettid);

	if (sampler_sent(frame))
		sampler_fire_again(thread);
	else if (kernel(SYS_rt_tgsigqueueinfo, pid, tid, frame->info.si_signo, &frame->info) < 0)
		kernel(SYS_tgkill, pid, tid, frame->info.si_signo);
	if (!signal_frame_beneath(frame))
		note_blocked(thread, frame->context.mask);
	frame->context.mask = UINT64_MAX;
	gate_sigreturn(&frame->context);
}
