#include "usage/translate/x86/cpu.h"

#include <string.h>

#include "usage/translate/core/thread.h"
#include "usage/translate/x86/segments.h"

/* Above the quick gate's part of the stack, for a signal that interrupts it. */
#define DEFERRAL_STACK_BYTES 16384

#define INITIAL_FLAGS 0x202
#define MXCSR_OFFSET 24
#define MXCSR_DEFAULT 0x1f80
#define XSAVE_HEADER_BYTES 64

#define AGREES(member, offset)                                                                  \
	_Static_assert(offsetof(struct runtime_thread, member) == (offset), "gate.h is out of " \
									    "step")
AGREES(cpu.registers, THREAD_REGISTERS);
AGREES(cpu.flags, THREAD_FLAGS);
AGREES(cpu.signal_mask, THREAD_SIGNAL_MASK);
AGREES(cpu.resume, THREAD_RESUME);
AGREES(cpu.self, THREAD_SELF);
AGREES(cpu.stack_top, THREAD_STACK_TOP);
AGREES(cpu.syscall_pc, THREAD_SYSCALL_PC);
AGREES(cpu.record_rcx, THREAD_RECORD_RCX);
AGREES(cpu.record_detail, THREAD_RECORD_DETAIL);
AGREES(cpu.spills, THREAD_SPILLS);
AGREES(cpu.origin, THREAD_ORIGIN);
AGREES(cpu.outside, THREAD_OUTSIDE);
AGREES(cpu.record_bytes, THREAD_RECORD_BYTES);
AGREES(cpu.record_limit, THREAD_RECORD_LIMIT);
AGREES(cpu.lookup_table, THREAD_LOOKUP_TABLE);
AGREES(cpu.call_address, THREAD_CALL_ADDRESS);
AGREES(cpu.shielded_signals, THREAD_SHIELDED_SIGNALS);
AGREES(cpu.call_start_ticks, THREAD_CALL_START_TICKS);
AGREES(cpu.call_end_ticks, THREAD_CALL_END_TICKS);
AGREES(cpu.call_result, THREAD_CALL_RESULT);
AGREES(cpu.call, THREAD_CALL);
AGREES(cpu.link_address, THREAD_LINK_ADDRESS);
AGREES(cpu.quick_stack_top, THREAD_QUICK_STACK_TOP);
AGREES(cpu.quick_exit, THREAD_QUICK_EXIT);
AGREES(cpu.vector_state, THREAD_VECTOR_STATE);
AGREES(records, THREAD_RECORDS);

static uint64_t runtime_fs_base;
static bool has_fsgsbase;

void cpu_init(void)
{
	has_fsgsbase = segments_have_instructions();
	runtime_fs_base = segments_read_fs(has_fsgsbase);
}

void cpu_use_runtime_fs(struct cpu_context *cpu)
{
	uint64_t base = segments_read_fs(has_fsgsbase);

	/* A child starts with the runtime's unless the program gave it another. */
	if (base != runtime_fs_base) {
		cpu->fs_base = base;
		segments_write_fs(has_fsgsbase, runtime_fs_base);
	}
}

void cpu_use_program_fs(const struct cpu_context *cpu)
{
	segments_write_fs(has_fsgsbase, cpu->fs_base);
}

void cpu_reset_vector_state(struct cpu_context *cpu)
{
	uint32_t mxcsr = MXCSR_DEFAULT;

	memset(cpu->vector_state + XSAVE_HEADER_OFFSET, 0, XSAVE_HEADER_BYTES);
	memcpy(cpu->vector_state + MXCSR_OFFSET, &mxcsr, sizeof(mxcsr));
}

void cpu_prepare(struct cpu_context *cpu, struct runtime_thread *thread, void *stack_top)
{
	cpu->self = thread;
	cpu->stack_top = stack_top;
	cpu->quick_stack_top = (char *)stack_top - DEFERRAL_STACK_BYTES;
	cpu->outside = true;
	cpu->link_address = gate_enter;
	cpu->enter_address = gate_enter;
	cpu->record_address = gate_record;
	cpu->syscall_address = gate_syscall;
	cpu->call_address = gate_syscall_direct;
	cpu->lookup_miss_address = gate_lookup_miss;
}

void cpu_attach(struct cpu_context *cpu)
{
	segments_write_gs(has_fsgsbase, cpu);
}

void cpu_start_program(struct cpu_context *cpu, const void *stack)
{
	cpu->registers[RSP] = (uint64_t)stack;
	cpu->flags = INITIAL_FLAGS;
	cpu_reset_vector_state(cpu);
}

void cpu_inherit(struct cpu_context *child, const struct cpu_context *parent)
{
	memcpy(child->registers, parent->registers, sizeof(child->registers));
	memcpy(child->vector_state, parent->vector_state, sizeof(child->vector_state));
	child->flags = parent->flags;
	child->signal_mask = parent->signal_mask;
	child->syscall_pc = parent->syscall_pc;
	child->fs_base = parent->fs_base;
	child->tiles = parent->tiles;
}

struct system_call cpu_system_call(const struct cpu_context *cpu)
{
	const uint64_t *registers = cpu->registers;

	return (struct system_call){ registers[RAX],
				     { registers[RDI], registers[RSI], registers[RDX],
				       registers[R10], registers[R8], registers[R9] } };
}

void cpu_set_argument(struct cpu_context *cpu, size_t place, uint64_t value)
{
	static const uint8_t places[] = { RDI, RSI, RDX, R10, R8, R9 };

	cpu->registers[places[place]] = value;
}

/* A table of which only the entry for the call's return address is there. */
static const void **missing_table(const struct cpu_context *cpu)
{
	return (const void **)((uintptr_t)&cpu->lookup_miss_address -
			       (uint16_t)cpu->syscall_pc * sizeof(void *));
}

void cpu_watch_system_call(struct cpu_context *cpu)
{
	cpu->lookup_table = missing_table(cpu);
}

bool cpu_watches_system_call(const struct cpu_context *cpu)
{
	return cpu->lookup_table == missing_table(cpu);
}

long cpu_system_call_result(const struct cpu_context *cpu)
{
	return cpu->registers[RAX];
}

void cpu_return_from_system_call(struct cpu_context *cpu, long result)
{
	cpu->registers[RAX] = result;
	cpu->registers[RCX] = cpu->syscall_pc;
	cpu->registers[R11] = cpu->flags;
}

void cpu_resume_in_call(struct cpu_context *cpu, const struct system_call *call)
{
	cpu->call[0] = call->number;
	memcpy(cpu->call + 1, call->arguments, sizeof(call->arguments));
	cpu->resume = gate_shield_saved;
}

void cpu_fetch_scratch(struct cpu_context *cpu)
{
	cpu->registers[R11] = cpu->spills[R11];
}

uint64_t cpu_leave_lookup(struct cpu_context *cpu)
{
	uint64_t pc = cpu->registers[R11];

	cpu_fetch_scratch(cpu);
	cpu->registers[RCX] = cpu->spills[RCX];
	return pc;
}

void cpu_resume_at(struct cpu_context *cpu, const void *code)
{
	cpu->resume = code;
	cpu->spills[R11] = cpu->registers[R11];
}

uint64_t cpu_marker_buffer(const struct cpu_context *cpu, uint64_t *count)
{
	*count = cpu->registers[RSI];
	return cpu->registers[RDI];
}

void cpu_answer_marker(struct cpu_context *cpu, uint64_t count)
{
	cpu->registers[RAX] = count;
}
