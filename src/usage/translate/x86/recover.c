#include "usage/translate/x86/recover.h"

#include <cpuid.h>
#include <string.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/x86/step.h"

#define CPUID_XSAVE 0xd
#define XSAVE_XMM_OFFSET 160
#define XMM_BYTES 16

enum component { COMPONENT_XMM = 1, COMPONENT_YMM_HIGH = 2, COMPONENT_OPMASKS = 5 };

static bool is_between(uint64_t pc, const char *start, const char *end)
{
	return pc >= (uint64_t)start && pc < (uint64_t)end;
}

/* From what lahf and `seto al` leave in ax. */
static void restore_flags(uint64_t saved, struct cpu_state *state)
{
	uint64_t low = saved >> 8 & 0xff & FLAGS_ARITHMETIC;
	uint64_t overflow = saved & 1 ? ZYDIS_CPUFLAG_OF : 0;

	state->flags = (state->flags & ~(uint64_t)FLAGS_ARITHMETIC) | low | overflow;
}

/* Where xsave has put a component, or NULL if it is all zeroes (Intel SDM, volume 1, 13.4). */
static const uint8_t *saved_component(const uint8_t *vectors, enum component component)
{
	unsigned offset = XSAVE_XMM_OFFSET;
	unsigned unused;

	if (component != COMPONENT_XMM)
		__cpuid_count(CPUID_XSAVE, component, unused, offset, unused, unused);
	return vectors[XSAVE_HEADER_OFFSET] >> component & 1 ? vectors + offset : NULL;
}

static bool lane_is_pending(const struct x86_instruction *instruction,
			    const struct x86_class *class, unsigned lane,
			    const uint8_t *const saved[])
{
	unsigned sign = (lane + 1) * (class->load_bytes / class->lanes) - 1;
	const uint8_t *half = saved[sign < XMM_BYTES ? COMPONENT_XMM : COMPONENT_YMM_HIGH];
	const uint8_t *masks = saved[COMPONENT_OPMASKS];

	if (class->variable == X86_BY_OPMASK)
		return masks &&
		       masks[ZydisRegisterGetId(instruction->info.avx.mask.reg) * sizeof(uint64_t) +
			     lane / 8] >>
				       lane % 8 &
			       1;
	return half && half[ZydisRegisterGetId(instruction->operands[2].reg.value) * XMM_BYTES +
			    sign % XMM_BYTES] >>
			       7;
}

/* A gather or scatter can be interrupted with some lanes done, which it has taken from its mask. */
static uint64_t elements_undone(const struct runtime_thread *thread, const struct cpu_state *state)
{
	const uint8_t *saved[COMPONENT_OPMASKS + 1] = { 0 };
	struct x86_instruction instruction;
	struct x86_class class;
	uint64_t pending = 0;

	if (!x86_decode((const void *)state->pc, ZYDIS_MAX_INSTRUCTION_LENGTH, &instruction) ||
	    !step_is_indexed(&instruction))
		return thread->cpu.counted_elements;
	class = x86_classify(&instruction);
	for (int component = COMPONENT_XMM; component <= COMPONENT_OPMASKS; component++)
		saved[component] = saved_component(state->vectors, component);
	for (unsigned lane = 0; lane < class.lanes; lane++)
		pending += lane_is_pending(&instruction, &class, lane, saved);
	return pending;
}

static void correct_counters(struct runtime_thread *thread, const struct code_anchor *anchor,
			     const struct cpu_state *state)
{
	uint64_t *counters = thread_counters(thread);
	uint64_t rcx = state->registers[RCX];

	counters[anchor->site] -= anchor->ahead;
	if (anchor->flags & ANCHOR_AHEAD_BY_ELEMENTS)
		counters[anchor->extra_site] -= elements_undone(thread, state);
	if (anchor->flags & ANCHOR_BEHIND_BY_ONE)
		counters[anchor->extra_site]++;
	if (anchor->flags & ANCHOR_AHEAD_BY_RCX) {
		counters[anchor->extra_site] -= rcx;
		traffic_shorten_string(thread, rcx);
	}
}

static void apply_anchor(const struct runtime_thread *thread, const struct code_anchor *anchor,
			 struct cpu_state *state)
{
	uint64_t *registers = state->registers;

	state->pc = anchor->flags & ANCHOR_PC_IN_R11 ? registers[R11] : anchor->pc;
	if (anchor->flags & ANCHOR_FLAGS_IN_AX)
		restore_flags(registers[RAX], state);
	if (anchor->spilled == SPILLED_RAX_IN_R11)
		registers[RAX] = registers[R11];
	else if (anchor->spilled == SPILLED_RCX_IN_R11)
		registers[RCX] = registers[R11];
	else if (anchor->spilled != SPILLED_NOTHING)
		registers[anchor->spilled] = thread->cpu.spills[anchor->spilled];
	if (anchor->flags & ANCHOR_R11_SPILLED)
		registers[R11] = thread->cpu.spills[R11];
	if (anchor->flags & ANCHOR_FLAGS_SPILLED)
		restore_flags(thread->cpu.spilled_flags, state);
}

/* To the same point of the plain gate. */
static void leave_shield(const struct runtime_thread *thread, struct cpu_state *state)
{
	bool has_returned = state->pc >= (uint64_t)gate_shield_returned;
	uint64_t result = state->pc < (uint64_t)gate_shield_stored ? state->registers[RAX] :
								     thread->cpu.call_result;

	if (state->pc >= (uint64_t)gate_shield_saved)
		memcpy(state->registers, thread->cpu.registers, sizeof(state->registers));
	if (has_returned)
		state->registers[RAX] = result;
	state->pc = (uint64_t)(has_returned ? gate_syscall_done : gate_syscall);
}

/* A thread inside a gate is put back to where it came from, or on to where it is going. */
static void leave_gates(const struct runtime_thread *thread, struct cpu_state *state)
{
	if (is_between(state->pc, gate_leave_unblocked, gate_leave_end)) {
		memcpy(state->registers, thread->cpu.registers, sizeof(state->registers));
		state->pc = (uint64_t)thread->cpu.resume;
	}
	if (is_between(state->pc, gate_shield, gate_shield_end))
		leave_shield(thread, state);
	if (is_between(state->pc, gate_quick_saved, gate_enter) ||
	    is_between(state->pc, gate_enter_saved, gate_enter_end))
		memcpy(state->registers, thread->cpu.registers, sizeof(state->registers));
	if (is_between(state->pc, gate_record_spilled, gate_record_end))
		state->registers[RCX] = thread->cpu.record_rcx;
	if (!is_between(state->pc, gate_quick, gate_enter_end) &&
	    !is_between(state->pc, gate_record, gate_record_end))
		return;
	if (thread->cpu.origin == ORIGIN_SYSCALL)
		state->pc = (uint64_t)gate_syscall;
	else if (thread->cpu.origin == ORIGIN_LOOKUP)
		state->pc = (uint64_t)gate_lookup_miss;
	else
		state->pc = (uint64_t)gate_code_base + thread->cpu.origin - 1;
}

/* Returns what the counters are ahead by. */
static struct code_anchor restore_registers(const struct runtime_thread *thread,
					    struct cpu_state *state)
{
	static const struct code_anchor in_lookup = { .flags =
							      ANCHOR_PC_IN_R11 | ANCHOR_R11_SPILLED,
						      .spilled = RCX };
	struct code_anchor anchor = { 0 };

	leave_gates(thread, state);
	if (is_between(state->pc, gate_syscall, gate_syscall_done)) {
		/* Not made yet, or wound back by the kernel to be made again. */
		state->pc = thread->cpu.syscall_pc - SYSTEM_CALL_BYTES;
		anchor = (struct code_anchor){ .site = thread->cpu.syscall_site, .ahead = 1 };
	} else if (is_between(state->pc, gate_syscall_done, gate_lookup_miss)) {
		state->pc = state->registers[RCX] = thread->cpu.syscall_pc;
		state->registers[R11] = state->flags;
	} else if (is_between(state->pc, gate_lookup_miss, gate_lookup_miss_end)) {
		apply_anchor(thread, &in_lookup, state);
	} else if (code_cache_anchor(state->pc, &anchor)) {
		apply_anchor(thread, &anchor, state);
	}
	return anchor;
}

void recover_registers(const struct runtime_thread *thread, struct cpu_state *state)
{
	restore_registers(thread, state);
}

uint64_t recover_state(struct runtime_thread *thread, struct cpu_state *state)
{
	struct code_anchor anchor = restore_registers(thread, state);

	correct_counters(thread, &anchor, state);
	return state->pc - anchor.done_bytes;
}
