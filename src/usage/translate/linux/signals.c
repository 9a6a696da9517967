#include "usage/translate/linux/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/core/translator.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/x86/signal_frame.h"

#define HAS_RESTORER 0x04000000
#define HANDLER_DEFAULT ((uint64_t)SIG_DFL)
#define HANDLER_IGNORE ((uint64_t)SIG_IGN)
#define HANDLER_GATE ((uint64_t)gate_signal)

/* An entry holds the program's action for as long as the kernel's handler is the gate. */
static struct signal_action process_actions[SIGNAL_COUNT];

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP;
}

static long kernel_action(int number, const struct signal_action *action, struct signal_action *old)
{
	return kernel(SYS_rt_sigaction, number, action, old, sizeof(action->mask));
}

/* The action is read back, because the kernel drops the bits that it doesn't know. */
static long install(struct runtime_thread *thread, int number, const struct signal_action *wanted)
{
	struct signal_action action = *wanted;
	struct signal_action kept = { 0 };
	long rc;

	if (wanted->handler > HANDLER_IGNORE) {
		action.handler = HANDLER_GATE;
		action.flags |= SA_SIGINFO;
	} else if (wanted->handler == HANDLER_DEFAULT && is_fault(number)) {
		action = (struct signal_action){ HANDLER_GATE,
						 SA_SIGINFO | SA_ONSTACK | HAS_RESTORER };
	}
	rc = kernel_action(number, &action, NULL);
	if (rc < 0 || action.handler != HANDLER_GATE)
		return rc;
	thread->task.actions[number] = *wanted;
	if (wanted->handler != HANDLER_DEFAULT) {
		kernel_action(number, NULL, &kept);
		thread->task.actions[number].flags &= kept.flags;
		thread->task.actions[number].mask = kept.mask;
	}
	return 0;
}

void signals_begin_process(struct runtime_thread *thread)
{
	if (thread->task.forked) {
		memcpy(process_actions, thread->task.actions, sizeof(process_actions));
		thread->task.actions = process_actions;
	}
	for (int number = 1; number < SIGNAL_COUNT; number++) {
		struct signal_action action = { 0 };

		if (is_fault(number) && kernel_action(number, NULL, &action) == 0 &&
		    action.handler == HANDLER_DEFAULT)
			install(thread, number, &action);
	}
}

long signals_set_action(struct runtime_thread *thread, const struct system_call *call)
{
	struct signal_action *old = (struct signal_action *)call->arguments[2];
	struct signal_action wanted = { 0 };
	struct signal_action before = { 0 };
	int number = call->arguments[0];
	long rc;

	if (call->arguments[1] && !guest_can_read(call->arguments[1], sizeof(wanted)))
		return -EFAULT;
	if (call->arguments[1])
		wanted = *(const struct signal_action *)call->arguments[1];
	lock_take(&runtime.lock);
	rc = kernel(SYS_rt_sigaction, number, NULL, old, call->arguments[3]);
	if (rc == 0 && old)
		before = old->handler == HANDLER_GATE ? thread->task.actions[number] : *old;
	if (rc == 0 && call->arguments[1])
		rc = install(thread, number, &wanted);
	if (rc == 0 && old)
		*old = before;
	lock_release(&runtime.lock);
	return rc;
}

void signals_hand_back(const struct runtime_thread *thread)
{
	for (int number = 1; number < SIGNAL_COUNT; number++) {
		struct signal_action action = { 0 };

		if (kernel_action(number, NULL, &action) == 0 && action.handler == HANDLER_GATE)
			kernel_action(number, &thread->task.actions[number], NULL);
	}
}

/* Sends the signal again, now to its default action. */
static void pass_to_kernel(struct runtime_thread *thread, const struct signal_frame *frame)
{
	int number = frame->info.si_signo;

	traffic_drain(thread);
	kernel_action(number, &thread->task.actions[number], NULL);
	kernel(SYS_rt_tgsigqueueinfo, kernel(SYS_getpid), kernel(SYS_gettid), number, &frame->info);
}

/* The state in which the frame's handler starts; false if the program has none for it. */
static bool enter_handler(struct runtime_thread *thread, struct signal_frame *frame,
			  struct cpu_state *state)
{
	int number = frame->info.si_signo;
	struct signal_action action;

	lock_take(&runtime.lock);
	action = thread->task.actions[number];
	if (action.handler > HANDLER_IGNORE && action.flags & SA_RESETHAND && is_fault(number))
		install(thread, number, &(struct signal_action){ HANDLER_DEFAULT, action.flags });
	lock_release(&runtime.lock);
	if (action.handler == HANDLER_DEFAULT)
		return false;
	*state = signal_frame_handler_state(frame, action.handler);
	return true;
}

static void __attribute__((noreturn))
return_natively(struct runtime_thread *thread, struct signal_frame *frame)
{
	cpu_use_program_fs(&thread->cpu);
	gate_sigreturn(&frame->context);
}

static void show_program_address(siginfo_t *info, uint64_t host_pc, uint64_t pc)
{
	if (info->si_code > 0 && (is_fault(info->si_signo) || info->si_signo == SIGSYS) &&
	    (uint64_t)info->si_addr == host_pc)
		info->si_addr = (void *)pc;
}

/* Puts the program's state into the frame, and gives that at the start of its handler. */
static void accept(struct runtime_thread *thread, struct signal_frame *frame,
		   struct cpu_state *state)
{
	struct signal_frame *beneath = signal_frame_beneath(frame);
	uint64_t host_pc;

	*state = signal_frame_state(&frame->context);
	host_pc = state->pc;
	if (beneath) {
		accept(thread, beneath, state);
	} else {
		uint64_t block_pc = recover_state(thread, state);

		__atomic_store_n(&thread->cpu.outside, true, __ATOMIC_RELEASE);
		lock_take(&runtime.lock);
		translator_count_part(thread, block_pc, state->pc);
		lock_release(&runtime.lock);
	}
	signal_frame_store(&frame->context, state);
	show_program_address(&frame->info, host_pc, state->pc);
	if (signal_frame_single_steps(frame)) {
		dispatch_give_up(thread, state->pc, "single-steps itself");
		return_natively(thread, frame);
	}
	if (!enter_handler(thread, frame, state)) {
		pass_to_kernel(thread, frame);
		return_natively(thread, frame);
	}
}

void signals_arrived(struct runtime_thread *thread, void *frame, uint64_t handler_mask)
{
	struct cpu_state state;

	cpu_use_runtime_fs(&thread->cpu);
	accept(thread, frame, &state);
	signal_frame_enter_handler(&thread->cpu, &state);
	thread->cpu.signal_mask = handler_mask;
	dispatch_resume_at(thread, state.pc);
	cpu_use_program_fs(&thread->cpu);
}

void signals_return(struct runtime_thread *thread)
{
	struct signal_context *context = signal_frame_being_left(&thread->cpu);

	if (guest_can_read((uint64_t)context, sizeof(*context)))
		signal_frame_resume(thread, context);
}
