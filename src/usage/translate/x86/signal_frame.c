#include "usage/translate/x86/signal_frame.h"

#include <string.h>

#include "usage/translate/core/dispatch.h"

/* From Linux's struct _fpx_sw_bytes, and get_sigframe(). */
#define VECTOR_SIZE_OFFSET 468
#define VECTOR_ALIGNMENT 64UL
#define CALL_ALIGNMENT 16UL

static const uint8_t places[GPR_COUNT] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };

struct cpu_state signal_frame_state(const struct signal_context *context)
{
	const greg_t *saved = context->machine.gregs;
	struct cpu_state state = { .flags = saved[REG_EFL],
				   .pc = saved[REG_RIP],
				   .vectors = (const uint8_t *)context->machine.fpregs };

	for (size_t i = 0; i < GPR_COUNT; i++)
		state.registers[i] = saved[places[i]];
	return state;
}

void signal_frame_store(struct signal_context *context, const struct cpu_state *state)
{
	for (size_t i = 0; i < GPR_COUNT; i++)
		context->machine.gregs[places[i]] = state->registers[i];
	context->machine.gregs[REG_EFL] = state->flags;
	context->machine.gregs[REG_RIP] = state->pc;
}

struct signal_frame *signal_frame_beneath(const struct signal_frame *frame)
{
	const greg_t *saved = frame->context.machine.gregs;
	const char *pc = (const char *)saved[REG_RIP];

	return pc >= gate_signal && pc < gate_signal_end ? (struct signal_frame *)saved[REG_RSP] :
							   NULL;
}

struct signal_frame *signal_frame_move(const struct signal_frame *frame, uint64_t end)
{
	const char *vectors = (const char *)frame->context.machine.fpregs;
	struct signal_frame *moved;
	uint32_t vector_bytes;

	memcpy(&vector_bytes, vectors + VECTOR_SIZE_OFFSET, sizeof(vector_bytes));
	end = (end - vector_bytes) & -VECTOR_ALIGNMENT;
	moved = (struct signal_frame *)(((end - sizeof(*frame)) & -CALL_ALIGNMENT) -
					sizeof(frame->restorer));
	memcpy((void *)end, vectors, vector_bytes);
	*moved = *frame;
	moved->context.machine.fpregs = (fpregset_t)end;
	return moved;
}

uint64_t signal_frame_stack_pointer(const struct signal_frame *frame)
{
	return frame->context.machine.gregs[REG_RSP];
}

bool signal_frame_single_steps(const struct signal_frame *frame)
{
	return frame->context.machine.gregs[REG_EFL] & FLAG_TRAP && frame->info.si_signo == SIGTRAP;
}

struct cpu_state signal_frame_handler_state(const struct signal_frame *frame, uint64_t handler)
{
	struct cpu_state state = signal_frame_state(&frame->context);

	state.pc = handler;
	state.flags &= ~(FLAG_TRAP | FLAG_DIRECTION | FLAG_RESUME);
	state.registers[RAX] = 0;
	state.registers[RDI] = frame->info.si_signo;
	state.registers[RSI] = (uint64_t)&frame->info;
	state.registers[RDX] = (uint64_t)&frame->context;
	state.registers[RSP] = (uint64_t)frame;
	return state;
}

void signal_frame_enter_handler(struct cpu_context *cpu, const struct cpu_state *state)
{
	memcpy(cpu->registers, state->registers, sizeof(state->registers));
	cpu->flags = state->flags;
	cpu_reset_vector_state(cpu);
}

struct signal_context *signal_frame_being_left(const struct cpu_context *cpu)
{
	return (struct signal_context *)cpu->registers[RSP];
}

void signal_frame_resume(struct runtime_thread *thread, struct signal_context *context)
{
	thread->cpu.registers[R11] = context->machine.gregs[REG_R11];
	dispatch_resume_at(thread, context->machine.gregs[REG_RIP]);
	context->machine.gregs[REG_RIP] = (greg_t)thread->cpu.resume;
	signal_frame_return(thread, context);
}

void signal_frame_return(struct runtime_thread *thread, const struct signal_context *context)
{
	cpu_use_program_fs(&thread->cpu);
	gate_sigreturn(context);
}
