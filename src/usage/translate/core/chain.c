#include "usage/translate/core/chain.h"

#include <stdio.h>
#include <string.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/thread.h"

#define VSYSCALL_PAGE 0xffffffffff600000
#define LINUX_32_BIT_CALL 0x80
#define LOOK_AHEAD_STEPS 6

/* Much of a long chain would never run, and only add to the start-up time. */
#define MAX_CONDITIONALS 6

/* lib/counters.c asks for the thread's totals with this no-op. */
static const uint8_t marker[] = { 0x0f, 0x1f, 0x80, 0x53, 0x41, 0x57, 0x48 };

int register_number(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
	       ZYDIS_REGISTER_RAX;
}

bool chain_is_indexed(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    instruction->operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
			return true;
	return false;
}

static uint16_t register_bit(ZydisRegister reg)
{
	int number = register_number(reg);

	return number < 0 ? 0 : 1U << number;
}

static size_t readable_bytes(const struct code_region *region, uint64_t pc)
{
	uint64_t left = region->end - pc;

	if (left >= ZYDIS_MAX_INSTRUCTION_LENGTH || regions_find_code(region->end))
		return ZYDIS_MAX_INSTRUCTION_LENGTH;
	return left;
}

static enum chain_flow flow_of(const struct chain_step *step)
{
	const ZydisDecodedInstruction *info = &step->instruction.info;
	bool direct = step->instruction.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_JRCXZ:
	case ZYDIS_MNEMONIC_LOOP:
	case ZYDIS_MNEMONIC_LOOPE:
	case ZYDIS_MNEMONIC_LOOPNE:
		return FLOW_ON_RCX;
	case ZYDIS_MNEMONIC_XBEGIN:
		return FLOW_TRANSACTION;
	case ZYDIS_MNEMONIC_SYSCALL:
		return FLOW_SYSCALL;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	case ZYDIS_MNEMONIC_NOP:
		return runtime.settings.markers &&
				       memcmp(step->bytes, marker, sizeof(marker)) == 0 ?
			       FLOW_MARKER :
			       FLOW_ON;
	default:
		return info->meta.category == ZYDIS_CATEGORY_COND_BR && direct ? FLOW_CONDITIONAL :
										 FLOW_ON;
	}
}

static void find_flags(struct chain_step *step)
{
	const ZydisDecodedInstruction *info = &step->instruction.info;
	const ZydisAccessedFlags *flags = info->cpu_flags;
	bool may_do_nothing = info->meta.category == ZYDIS_CATEGORY_SHIFT ||
			      info->meta.category == ZYDIS_CATEGORY_ROTATE ||
			      info->meta.category == ZYDIS_CATEGORY_STRINGOP;

	step->read_flags = flags->tested & FLAGS_ARITHMETIC;
	step->overwritten_flags =
		(flags->modified | flags->set_0 | flags->set_1) & FLAGS_ARITHMETIC;
	/* Some processors keep an "undefined" flag, but all clear this one. */
	if (info->meta.category == ZYDIS_CATEGORY_LOGICAL)
		step->overwritten_flags |= flags->undefined & ZYDIS_CPUFLAG_AF;
	if (may_do_nothing)
		step->overwritten_flags = 0;
	if (step->flow > FLOW_RETURN || step->flow == FLOW_TRAP ||
	    info->meta.category == ZYDIS_CATEGORY_INTERRUPT)
		step->read_flags = FLAGS_ARITHMETIC;
}

static void find_registers(struct chain_step *step)
{
	step->used_registers = step->written_registers = 0;
	for (size_t i = 0; i < step->instruction.info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &step->instruction.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			step->used_registers |=
				register_bit(operand->mem.base) | register_bit(operand->mem.index);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			uint16_t bit = register_bit(operand->reg.value);

			step->used_registers |= bit;
			if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				step->written_registers |= bit;
		}
	}
}

/* Decodes a copy, because another thread may be rewriting the original. */
static bool decode(struct chain_step *step, const struct code_region *region, uint64_t pc)
{
	size_t size_bytes = readable_bytes(region, pc);

	memcpy(step->bytes, (const void *)pc, size_bytes);
	if (!x86_decode(step->bytes, size_bytes, &step->instruction))
		return false;
	step->pc = pc;
	step->leads = false;
	step->flow = flow_of(step);
	step->target = step->instruction.info.raw.imm[0].is_relative ?
			       step_end(step) + step->instruction.info.raw.imm[0].value.s :
			       0;
	find_flags(step);
	return true;
}

static bool uses_gs(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.segment == ZYDIS_REGISTER_GS)
			return true;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->reg.value == ZYDIS_REGISTER_GS &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return true;
	}
	return instruction->info.mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
	       instruction->info.mnemonic == ZYDIS_MNEMONIC_WRGSBASE;
}

static const char *obstacle_of(const struct chain_step *step)
{
	const ZydisDecodedInstruction *info = &step->instruction.info;

	if (uses_gs(&step->instruction))
		return "uses the GS segment, which the translator needs for itself";
	if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    (info->meta.category == ZYDIS_CATEGORY_RET && step->flow != FLOW_RETURN))
		return "makes a far branch";
	if (info->mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
	    (info->mnemonic == ZYDIS_MNEMONIC_INT && info->raw.imm[0].value.u == LINUX_32_BIT_CALL))
		return "makes a 32-bit system call";
	if (step->class.variable == X86_BY_REPEAT && info->address_width != 64)
		return "repeats a string instruction with 32-bit addresses";
	return NULL;
}

static const char *describe_obstacle(const struct chain_step *step, const char *obstacle)
{
	static char text[160];

	snprintf(text, sizeof(text), "%s (%s)", obstacle,
		 ZydisMnemonicGetString(step->instruction.info.mnemonic));
	return text;
}

static const char *describe_undecodable(const uint8_t *bytes)
{
	static char text[80];

	snprintf(text, sizeof(text),
		 "runs an instruction that can't be decoded (%02x %02x %02x %02x %02x %02x)",
		 bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]);
	return text;
}

static bool add_step(struct code_chain *chain, uint64_t pc, const char **obstacle)
{
	struct chain_step *step = &chain->steps[chain->count];
	bool whole = readable_bytes(chain->region, pc) == ZYDIS_MAX_INSTRUCTION_LENGTH;

	if (!decode(step, chain->region, pc)) {
		*obstacle = whole ? describe_undecodable(step->bytes) : NULL;
		return false;
	}
	step->class = x86_classify(&step->instruction);
	*obstacle = obstacle_of(step);
	if (*obstacle) {
		*obstacle = describe_obstacle(step, *obstacle);
		return false;
	}
	if (step_end(step) > chain->region->end) {
		struct code_region *next = regions_find_code(chain->region->end);

		next->translated = true;
		chain->is_volatile |= regions_is_volatile(next);
	}
	find_registers(step);
	chain->count++;
	return true;
}

static bool may_store_into_code(const struct chain_step *step)
{
	for (size_t i = 0; step->class.store_bytes && i < step->instruction.info.operand_count;
	     i++) {
		const ZydisDecodedOperand *operand = &step->instruction.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    operand->mem.base != ZYDIS_REGISTER_RSP)
			return true;
	}
	return false;
}

static void find_leaders(struct code_chain *chain)
{
	struct chain_step *end = chain->steps + chain->count;
	uint64_t block_pc = chain->steps->pc;

	for (const struct chain_step *branch = chain->steps; branch < end; branch++)
		for (struct chain_step *step = chain->steps; branch->target && step < end; step++)
			step->leads |= step->pc == branch->target;
	chain->steps->leads = true;
	for (struct chain_step *step = chain->steps + 1; step < end; step++) {
		step->leads |= step[-1].flow != FLOW_ON || step->flow >= FLOW_SYSCALL ||
			       step_end(step) - block_pc > BLOCK_MAX_BYTES ||
			       (chain->is_volatile && may_store_into_code(step - 1));
		if (step->leads)
			block_pc = step->pc;
	}
}

static bool begin(struct code_chain *chain, uint64_t pc)
{
	chain->count = 0;
	chain->region = regions_find_code(pc);
	chain->is_volatile = chain->region && regions_is_volatile(chain->region);
	return chain->region;
}

const char *chain_read(struct code_chain *chain, uint64_t pc)
{
	const char *obstacle = NULL;
	unsigned conditionals = 0;

	if (!begin(chain, pc))
		return page_floor(pc) == VSYSCALL_PAGE ? "calls the obsolete vsyscall page" : NULL;
	while (add_step(chain, pc, &obstacle)) {
		const struct chain_step *step = &chain->steps[chain->count - 1];

		pc = step_end(step);
		conditionals += step->flow != FLOW_ON;
		if (step->flow >= FLOW_TRAP || conditionals == MAX_CONDITIONALS ||
		    chain->count == CHAIN_MAX_STEPS || pc >= chain->region->end ||
		    code_cache_find(pc).code)
			break;
	}
	if (!chain->count)
		return obstacle;
	chain->region->translated = true;
	find_leaders(chain);
	return NULL;
}

void chain_read_range(struct code_chain *chain, uint64_t pc, uint64_t end)
{
	const char *obstacle;

	if (!begin(chain, pc))
		return;
	while (pc < end && pc < chain->region->end && chain->count < CHAIN_MAX_STEPS &&
	       add_step(chain, pc, &obstacle))
		pc = step_end(&chain->steps[chain->count - 1]);
}

static uint16_t live_flags_at(const struct code_region *region, uint64_t pc)
{
	static struct chain_step step;
	uint16_t undecided = FLAGS_ARITHMETIC;
	uint16_t live = 0;

	for (int i = 0; i < LOOK_AHEAD_STEPS && undecided; i++) {
		if (pc < region->start || pc >= region->end || !decode(&step, region, pc))
			break;
		live |= step.read_flags & undecided;
		undecided &= ~(step.read_flags | step.overwritten_flags);
		if (step.flow != FLOW_ON && step.flow != FLOW_JUMP && step.flow != FLOW_CALL)
			break;
		pc = step.target ?: step_end(&step);
	}
	return live | undecided;
}

/* Returns whether the flags are all dead somewhere. */
static bool pass_backwards(struct chain_step *steps, size_t count, uint16_t live)
{
	bool dead_somewhere = false;

	for (struct chain_step *step = steps + count; step-- > steps;) {
		live = step->live_flags = (live & ~step->overwritten_flags) | step->read_flags;
		dead_somewhere |= !live;
	}
	return dead_somewhere;
}

void chain_find_live_flags(const struct code_chain *chain, struct chain_step *steps, size_t count)
{
	const struct chain_step *last = &steps[count - 1];

	/* Looking ahead takes time, so it is left for the blocks that gain by it. */
	if ((pass_backwards(steps, count, FLAGS_ARITHMETIC) && !runtime.settings.models) ||
	    chain->is_volatile)
		return;
	if (last->flow == FLOW_ON || last->flow == FLOW_JUMP || last->flow == FLOW_CALL)
		pass_backwards(steps, count,
			       live_flags_at(chain->region, last->target ?: step_end(last)));
}
