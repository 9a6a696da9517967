#include "usage/translate/linux/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/core/translator.h"
#include "usage/translate/linux/deferral.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/shield.h"
#include "usage/translate/linux/signal_stack.h"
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

	if (sampler_owns(number)) {
		thread->task.actions[number] = *wanted;
		return 0;
	}
	if (wanted->handler > HANDLER_IGNORE) {
		deferral_note_handler(number);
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

static void lend_to_sampler(struct runtime_thread *thread)
{
	const struct signal_action action = { HANDLER_GATE,
					      SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
					      .mask = UINT64_MAX };
	struct signal_action inherited = { 0 };

	kernel_action(SAMPLER_SIGNAL, &action, &inherited);
	if (inherited.handler != HANDLER_GATE)
		thread->task.actions[SAMPLER_SIGNAL] = inherited;
}

/* Ignoring a signal discards it in every thread where it is pending. Needs the runtime's lock. */
static void take_back_from_sampler(struct runtime_thread *thread)
{
	struct signal_action wanted = thread->task.actions[SAMPLER_SIGNAL];

	if (!sampler_owns(SAMPLER_SIGNAL))
		return;
	sampler_stop_process();
	kernel_action(SAMPLER_SIGNAL, &(struct signal_action){ HANDLER_IGNORE }, NULL);
	install(thread, SAMPLER_SIGNAL, &wanted);
}

void signals_before_exec(const struct runtime_thread *thread)
{
	if (sampler_owns(SAMPLER_SIGNAL) &&
	    thread->task.actions[SAMPLER_SIGNAL].handler == HANDLER_IGNORE)
		kernel_action(SAMPLER_SIGNAL, &thread->task.actions[SAMPLER_SIGNAL], NULL);
}

void signals_after_failed_exec(struct runtime_thread *thread)
{
	if (sampler_owns(SAMPLER_SIGNAL))
		lend_to_sampler(thread);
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
	if (sampler_owns(SAMPLER_SIGNAL))
		lend_to_sampler(thread);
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

void signals_hand_back(struct runtime_thread *thread)
{
	take_back_from_sampler(thread);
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
	frame = signal_stack_place(thread, frame, action.flags & SA_ONSTACK);
	shield_take_mask(thread, frame->context.mask | action.mask);
	thread->task.open_handlers++;
	*state = signal_frame_handler_state(frame, action.handler);
	return true;
}

/* Someone really uses the sampler's signal. Sampling ends, and the signal is sent again, to meet
 * the program's own mask and action. */
static void __attribute__((noreturn))
yield_sampler_signal(struct runtime_thread *thread, struct signal_frame *frame)
{
	long pid = kernel(SYS_getpid);

	lock_take(&runtime.lock);
	take_back_from_sampler(thread);
	lock_release(&runtime.lock);
	sampler_give_up_thread(thread);
	kernel(SYS_sigaltstack, NULL, &frame->context.stack);
	if (frame->info.si_code == SI_TKILL)
		kernel(SYS_rt_tgsigqueueinfo, pid, kernel(SYS_gettid), SAMPLER_SIGNAL,
		       &frame->info);
	else if (kernel(SYS_rt_sigqueueinfo, pid, SAMPLER_SIGNAL, &frame->info) < 0)
		kernel(SYS_kill, pid, SAMPLER_SIGNAL);
	signal_frame_resume(thread, &frame->context);
}

void signals_interrupt_program(struct runtime_thread *thread, struct cpu_state *state)
{
	uint64_t block_pc = recover_state(thread, state);

	__atomic_store_n(&thread->cpu.outside, true, __ATOMIC_RELEASE);
	lock_take(&runtime.lock);
	translator_count_part(thread, block_pc, state->pc);
	lock_release(&runtime.lock);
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
		sampler_note_interruption(thread, frame);
		signals_interrupt_program(thread, state);
	}
	signal_frame_store(&frame->context, state);
	frame->context.mask = shield_show_mask(thread, frame->context.mask);
	show_program_address(&frame->info, host_pc, state->pc);
	if (sampler_owns(frame->info.si_signo) ||
	    (frame->info.si_signo == SAMPLER_SIGNAL && thread->task.sampler.is_on))
		yield_sampler_signal(thread, frame);
	if (signal_frame_single_steps(frame)) {
		dispatch_give_up(thread, state->pc, "single-steps itself");
		signal_frame_return(thread, &frame->context);
	}
	if (!enter_handler(thread, frame, state)) {
		pass_to_kernel(thread, frame);
		signal_frame_return(thread, &frame->context);
	}
}

/* The kernel has reset a handler that was for one signal only. The interrupted runtime may hold the
 * lock. */
static void __attribute__((noreturn))
defer(struct runtime_thread *thread, struct signal_frame *frame)
{
	int number = frame->info.si_signo;
	struct signal_action action = thread->task.actions[number];

	if (action.handler > HANDLER_IGNORE && action.flags & SA_RESETHAND)
		install(thread, number, &action);
	deferral_defer(thread, frame);
}

/* Apart, since a deferred signal has little stack. */
static void __attribute__((noinline))
deliver(struct runtime_thread *thread, struct signal_frame *frame, uint64_t handler_mask)
{
	struct cpu_state state;

	cpu_use_runtime_fs(&thread->cpu);
	if (sampler_sent(frame))
		sampler_answer(thread, frame);
	accept(thread, frame, &state);
	signal_frame_enter_handler(&thread->cpu, &state);
	thread->cpu.signal_mask = shield_take_mask(thread, shield_show_mask(thread, handler_mask));
	dispatch_resume_at(thread, state.pc);
	cpu_use_program_fs(&thread->cpu);
}

void signals_arrived(struct runtime_thread *thread, void *frame, uint64_t handler_mask)
{
	if (deferral_is_needed(thread, frame))
		defer(thread, frame);
	deliver(thread, frame, handler_mask);
}

void signals_return(struct runtime_thread *thread)
{
	struct signal_context *context = signal_frame_being_left(&thread->cpu);

	if (!guest_can_read((uint64_t)context, sizeof(*context)))
		return;
	thread->task.open_handlers -= thread->task.open_handlers > 0;
	context->mask = shield_take_mask(thread, context->mask);
	signal_stack_leave(thread, context);
	signal_frame_resume(thread, context);
}
