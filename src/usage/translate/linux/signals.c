#include "usage/translate/linux/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/core/translator.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/x86/recover.h"

#define HAS_RESTORER 0x04000000
#define HANDLER_DEFAULT ((uint64_t)SIG_DFL)
#define HANDLER_IGNORE ((uint64_t)SIG_IGN)
#define HANDLER_GATE ((uint64_t)gate_signal)
#define FLAG_TRAP (1U << 8)
#define FLAG_DIRECTION (1U << 10)
#define FLAG_RESUME (1U << 16)

/* Linux's struct rt_sigframe. libc's ucontext_t has a longer mask than the kernel's. */
struct context {
	uint64_t flags;
	uint64_t link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
};

struct frame {
	uint64_t restorer;
	struct context context;
	siginfo_t info;
};

static const uint8_t places[GPR_COUNT] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };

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
	thread->actions[number] = *wanted;
	if (wanted->handler != HANDLER_DEFAULT) {
		kernel_action(number, NULL, &kept);
		thread->actions[number].flags &= kept.flags;
		thread->actions[number].mask = kept.mask;
	}
	return 0;
}

void signals_begin_process(struct runtime_thread *thread)
{
	if (thread->forked) {
		memcpy(process_actions, thread->actions, sizeof(process_actions));
		thread->actions = process_actions;
	}
	for (int number = 1; number < SIGNAL_COUNT; number++) {
		struct signal_action action = { 0 };

		if (is_fault(number) && kernel_action(number, NULL, &action) == 0 &&
		    action.handler == HANDLER_DEFAULT)
			install(thread, number, &action);
	}
}

long signals_set_action(struct runtime_thread *thread)
{
	const uint64_t *registers = thread->registers;
	struct signal_action *old = (struct signal_action *)registers[RDX];
	struct signal_action wanted = { 0 };
	struct signal_action before = { 0 };
	int number = registers[RDI];
	long rc;

	if (registers[RSI] && !guest_can_read(registers[RSI], sizeof(wanted)))
		return -EFAULT;
	if (registers[RSI])
		wanted = *(const struct signal_action *)registers[RSI];
	lock_take(&runtime.lock);
	rc = kernel(SYS_rt_sigaction, number, NULL, old, registers[R10]);
	if (rc == 0 && old)
		before = old->handler == HANDLER_GATE ? thread->actions[number] : *old;
	if (rc == 0 && registers[RSI])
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
			kernel_action(number, &thread->actions[number], NULL);
	}
}

static struct cpu_state state_in(const struct context *context)
{
	const greg_t *saved = context->machine.gregs;
	struct cpu_state state = { .flags = saved[REG_EFL],
				   .pc = saved[REG_RIP],
				   .vectors = (const uint8_t *)context->machine.fpregs };

	for (size_t i = 0; i < GPR_COUNT; i++)
		state.registers[i] = saved[places[i]];
	return state;
}

static void store_state(struct context *context, const struct cpu_state *state)
{
	for (size_t i = 0; i < GPR_COUNT; i++)
		context->machine.gregs[places[i]] = state->registers[i];
	context->machine.gregs[REG_EFL] = state->flags;
	context->machine.gregs[REG_RIP] = state->pc;
}

/* Sends the signal again, now to its default action. */
static void pass_to_kernel(struct runtime_thread *thread, const struct frame *frame)
{
	int number = frame->info.si_signo;

	traffic_drain(thread);
	kernel_action(number, &thread->actions[number], NULL);
	kernel(SYS_rt_tgsigqueueinfo, kernel(SYS_getpid), kernel(SYS_gettid), number, &frame->info);
}

/* The state in which the frame's handler starts; false if the program has none for it. */
static bool enter_handler(struct runtime_thread *thread, struct frame *frame,
			  struct cpu_state *state)
{
	int number = frame->info.si_signo;
	struct signal_action action;

	lock_take(&runtime.lock);
	action = thread->actions[number];
	if (action.handler > HANDLER_IGNORE && action.flags & SA_RESETHAND && is_fault(number))
		install(thread, number, &(struct signal_action){ HANDLER_DEFAULT, action.flags });
	lock_release(&runtime.lock);
	*state = state_in(&frame->context);
	if (action.handler == HANDLER_DEFAULT)
		return false;
	state->pc = action.handler;
	state->flags &= ~(FLAG_TRAP | FLAG_DIRECTION | FLAG_RESUME);
	state->registers[RAX] = 0;
	state->registers[RDI] = number;
	state->registers[RSI] = (uint64_t)&frame->info;
	state->registers[RDX] = (uint64_t)&frame->context;
	state->registers[RSP] = (uint64_t)frame;
	return true;
}

static void __attribute__((noreturn))
return_natively(struct runtime_thread *thread, struct frame *frame)
{
	thread_use_program_fs(thread);
	gate_sigreturn(&frame->context);
}

static void show_program_address(siginfo_t *info, uint64_t host_pc, uint64_t pc)
{
	if (info->si_code > 0 && (is_fault(info->si_signo) || info->si_signo == SIGSYS) &&
	    (uint64_t)info->si_addr == host_pc)
		info->si_addr = (void *)pc;
}

/* Puts the program's state into the frame, and gives that at the start of its handler. */
static void accept(struct runtime_thread *thread, struct frame *frame, struct cpu_state *state)
{
	uint64_t host_pc;

	*state = state_in(&frame->context);
	host_pc = state->pc;
	if (host_pc >= HANDLER_GATE && host_pc < (uint64_t)gate_signal_end) {
		/* It came on top of another, whose handler has not started. */
		accept(thread, (struct frame *)state->registers[RSP], state);
	} else {
		uint64_t block_pc = recover_state(thread, state);

		__atomic_store_n(&thread->outside, true, __ATOMIC_RELEASE);
		lock_take(&runtime.lock);
		translator_count_part(thread, block_pc, state->pc);
		lock_release(&runtime.lock);
	}
	store_state(&frame->context, state);
	show_program_address(&frame->info, host_pc, state->pc);
	if (state->flags & FLAG_TRAP && frame->info.si_signo == SIGTRAP) {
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

	thread_use_runtime_fs(thread);
	accept(thread, frame, &state);
	memcpy(thread->registers, state.registers, sizeof(state.registers));
	thread->flags = state.flags;
	thread->signal_mask = handler_mask;
	thread_reset_vector_state(thread);
	dispatch_resume_at(thread, state.pc);
	thread_use_program_fs(thread);
}

void signals_return(struct runtime_thread *thread)
{
	struct context *context = (struct context *)thread->registers[RSP];

	if (!guest_can_read((uint64_t)context, sizeof(*context)))
		return;
	thread->registers[R11] = context->machine.gregs[REG_R11];
	dispatch_resume_at(thread, context->machine.gregs[REG_RIP]);
	context->machine.gregs[REG_RIP] = (greg_t)thread->resume;
	thread_use_program_fs(thread);
	gate_sigreturn(context);
}
