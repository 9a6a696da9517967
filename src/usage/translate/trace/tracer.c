#include "usage/translate/trace/tracer.h"

#include "usage/translate/kernel.h"
#include "usage/translate/trace/access.h"
#include "usage/translate/trace/watch.h"

#define MOST_STEP_WORDS 17 /* a gather of 16 lanes */
#define CHORE_STEPS 256
#define WATCH_STEP 4096 /* early, before the other threads come to wait for this one */
#define POPULATED_STEPS 32768
#define MXCSR_DENORMAL 0x02
#define MXCSR_UNDERFLOW 0x10
#define MXCSR_FLUSH_TO_ZERO 0x8000
#define RFLAGS_OVERFLOW_BIT 11
#define RFLAGS_DIRECTION 0x400

/* In the state's `flags`. */
enum { OVERFLOW = 1, CARRY = 1 << 8, PARITY = 1 << 10, ZERO = 1 << 14, SIGN = 1 << 15 };

static void save_vectors(void *area)
{
	__asm__ volatile("xsave64 (%0)"
			 :
			 : "r"(area), "a"(TRACE_VECTOR_COMPONENTS), "d"(0)
			 : "memory");
}

static void load_vectors(const void *area)
{
	__asm__ volatile("xrstor64 (%0)"
			 :
			 : "r"(area), "a"(TRACE_VECTOR_COMPONENTS), "d"(0)
			 : "memory");
}

/* Whether an operand or a result was denormal since the last call. */
static bool take_denormal_flags(void)
{
	uint32_t mxcsr, seen;

	__asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
	seen = mxcsr & (MXCSR_DENORMAL | (mxcsr & MXCSR_FLUSH_TO_ZERO ? 0 : MXCSR_UNDERFLOW));
	if (seen) {
		mxcsr ^= seen;
		__asm__ volatile("ldmxcsr %0" : : "m"(mxcsr));
	}
	return seen;
}

static struct tracer_operation *find_operation(struct tracer *tracer, uint64_t address)
{
	size_t slot = (address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % TRACER_SLOTS;
	struct trace *trace = tracer->trace;
	struct tracer_operation *operation;

	for (; tracer->slots[slot]; slot = (slot + 1) % TRACER_SLOTS) {
		operation = &tracer->operations[tracer->slots[slot] - 1];
		if (operation->code.address == address)
			return operation;
	}
	if (trace->instruction_count == TRACE_MOST_INSTRUCTIONS)
		return NULL;
	operation = &tracer->operations[trace->instruction_count];
	save_vectors(tracer->vectors);
	tracer_prepare(tracer, address, operation);
	load_vectors(tracer->vectors);
	if (operation->kind == TRACER_END)
		return NULL;
	tracer->slots[slot] = ++trace->instruction_count;
	return operation;
}

static uint64_t operand_address(const struct tracer *tracer,
				const struct tracer_operation *operation)
{
	return access_address_of(tracer, operation, tracer->state.registers[operation->index]);
}

static bool run_access(struct tracer *tracer, struct tracer_operation *operation)
{
	uint64_t address = operand_address(tracer, operation), offset = address % TRACE_LINE_BYTES;
	struct shadow_line *first = access_reach(tracer, operation, address, operation->stores),
			   *second;
	uint64_t both[2][SHADOW_LINE_WORDS];

	if (!first)
		return false;
	access_record(tracer, operation, address);
	if (offset + operation->size_bytes <= TRACE_LINE_BYTES) {
		tracer->state.memory = (uint8_t *)first->words + offset;
		operation->stub();
		return true;
	}
	second = access_reach(tracer, operation, address + TRACE_LINE_BYTES, operation->stores);
	if (!second)
		return false;
	shadow_copy_line(both[0], first->words);
	shadow_copy_line(both[1], second->words);
	tracer->state.memory = (uint8_t *)both + offset;
	operation->stub();
	tracer->state.memory = NULL;
	if (operation->stores) {
		shadow_copy_line(first->words, both[0]);
		shadow_copy_line(second->words, both[1]);
	}
	return true;
}

static bool move_word(struct tracer *tracer, struct tracer_operation *operation, uint64_t address,
		      uint64_t *value, bool stores)
{
	access_record(tracer, operation, address);
	return access_move_bytes(tracer, operation, address, value, sizeof(*value), stores);
}

static bool read_operand(struct tracer *tracer, struct tracer_operation *operation, uint64_t *value)
{
	if (operation->loads)
		return move_word(tracer, operation, operand_address(tracer, operation), value,
				 false);
	*value = operation->constant + tracer->state.registers[operation->reg];
	return true;
}

static bool push(struct tracer *tracer, struct tracer_operation *operation, uint64_t value)
{
	return move_word(tracer, operation, tracer->state.registers[RSP] -= sizeof(value), &value,
			 true);
}

static bool pop(struct tracer *tracer, struct tracer_operation *operation, uint64_t *value)
{
	uint64_t address = tracer->state.registers[RSP];

	tracer->state.registers[RSP] += sizeof(*value);
	return move_word(tracer, operation, address, value, false);
}

static bool holds(unsigned condition, unsigned flags)
{
	bool less = !(flags & SIGN) != !(flags & OVERFLOW);
	const bool results[] = {
		flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
		flags & SIGN,	  flags & PARITY, less,		less || flags & ZERO
	};

	return results[condition / 2] != condition % 2;
}

/* `*pc` comes in as the address after the instruction. False ends the trace before it. */
static bool run_operation(struct tracer *tracer, struct tracer_operation *operation, uint64_t *pc)
{
	uint64_t *registers = tracer->state.registers;
	uint64_t value = *pc;

	switch (operation->kind) {
	case TRACER_COMPUTE:
		operation->stub();
		return true;
	case TRACER_ACCESS:
		return run_access(tracer, operation);
	case TRACER_BRANCH:
		*pc = holds(operation->condition, tracer->state.flags) ? operation->constant : *pc;
		return true;
	case TRACER_BRANCH_IF_NO_RCX:
		*pc = registers[RCX] ? *pc : operation->constant;
		return true;
	case TRACER_JUMP:
		return read_operand(tracer, operation, pc);
	case TRACER_CALL:
		return read_operand(tracer, operation, pc) && push(tracer, operation, value);
	case TRACER_RETURN:
		return pop(tracer, operation, pc);
	case TRACER_PUSH:
		return read_operand(tracer, operation, &value) && push(tracer, operation, value);
	case TRACER_POP:
		return pop(tracer, operation, &registers[operation->reg]);
	case TRACER_LEAVE:
		registers[RSP] = registers[RBP];
		return pop(tracer, operation, &registers[RBP]);
	case TRACER_ADDRESS:
		registers[operation->reg] = operand_address(tracer, operation);
		return true;
	case TRACER_PREFETCH:
		access_record(tracer, operation, operand_address(tracer, operation));
		return true;
	case TRACER_STRING:
		return tracer_run_string(tracer, operation);
	case TRACER_LANES:
		return tracer_run_lanes(tracer, operation);
	case TRACER_SYSTEM_CALL:
		value = registers[RAX];
		registers[RAX] = (uint32_t)registers[RDX];
		return value == SYS_write || value == SYS_pwrite64;
	default:
		return true;
	}
}

static struct tracer_operation *successor(struct tracer *tracer, struct tracer_operation *operation,
					  uint64_t pc)
{
	struct tracer_operation **known =
		&operation->successors[pc != operation->code.address + operation->code.length];

	if (!*known || (*known)->code.address != pc)
		*known = find_operation(tracer, pc);
	return *known;
}

/* Denormals are looked for now and then, and after every step once there have been some. */
static void check_denormals(struct tracer *tracer)
{
	struct trace *trace = tracer->trace;
	bool is_denormal = take_denormal_flags();

	if (is_denormal && tracer->has_denormals)
		trace->steps[trace->step_count] |= TRACE_DENORMAL;
	tracer->has_denormals |= is_denormal;
}

static void do_chores(struct tracer *tracer, size_t round)
{
	struct trace *trace = tracer->trace;

	if (round % (POPULATED_STEPS / CHORE_STEPS) == 1)
		kernel_populate((void *)page_floor((uint64_t)&trace->steps[trace->step_count]),
				POPULATED_STEPS * sizeof(uint64_t));
	if (round == WATCH_STEP / CHORE_STEPS) {
		save_vectors(tracer->vectors);
		watch_lines(&tracer->shadow, trace);
		load_vectors(tracer->vectors);
	}
}

static void run_steps(struct tracer *tracer, struct tracer_operation *operation)
{
	struct trace *trace = tracer->trace;
	size_t round = 0;

	while (operation && trace->step_count < TRACE_MOST_STEPS - MOST_STEP_WORDS) {
		uint64_t pc = operation->code.address + operation->code.length;
		bool has_chores = trace->step_count >= round * CHORE_STEPS;

		if (!run_operation(tracer, operation, &pc))
			break;
		if (tracer->next_step == trace->step_count)
			access_record(tracer, operation, 0);
		if (has_chores || tracer->has_denormals)
			check_denormals(tracer);
		if (has_chores)
			do_chores(tracer, round++);
		trace->step_count = tracer->next_step;
		operation = successor(tracer, operation, pc);
	}
	trace->is_cut_short =
		trace->step_count < TRACE_MOST_STEPS - MOST_STEP_WORDS && !tracer->shadow.is_full;
}

void tracer_run(struct tracer *tracer, const struct trace_thread *thread)
{
	struct trace_registers *start = &tracer->trace->start;

	if (thread->flags & RFLAGS_DIRECTION ||
	    kernel(SYS_mprotect, tracer->stubs, TRACER_STUB_BYTES,
		   PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
		return;
	for (size_t i = 0; i < GPR_COUNT; i++)
		tracer->state.registers[i] = start->general[i] = thread->registers[i];
	start->flags = thread->flags;
	start->pc = thread->pc;
	tracer->fs_base = start->fs_base = thread->fs_base;
	tracer->state.flags =
		(uint8_t)thread->flags << 8 | (thread->flags >> RFLAGS_OVERFLOW_BIT & 1);
	load_vectors(thread->vectors);
	save_vectors(start->vectors);
	take_denormal_flags();
	run_steps(tracer, find_operation(tracer, thread->pc));
}
