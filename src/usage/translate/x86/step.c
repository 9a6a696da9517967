#include "usage/translate/x86/step.h"

#include <stdio.h>
#include <string.h>

#include "usage/translate/core/runtime.h"

#define VSYSCALL_PAGE 0xffffffffff600000
#define LINUX_32_BIT_CALL 0x80

/* lib/counters.c asks for the thread's totals with this no-op. */
static const uint8_t marker[] = { 0x0f, 0x1f, 0x80, 0x53, 0x41, 0x57, 0x48 };

int register_number(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
	       ZYDIS_REGISTER_RAX;
}

bool step_is_indexed(const struct x86_instruction *instruction)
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
bool step_decode(struct chain_step *step, uint64_t pc, size_t size_bytes)
{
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

const char *step_examine(struct chain_step *step)
{
	const char *obstacle;

	step->class = x86_classify(&step->instruction);
	find_registers(step);
	obstacle = obstacle_of(step);
	return obstacle ? describe_obstacle(step, obstacle) : NULL;
}

const char *step_describe_missing(uint64_t pc)
{
	return page_floor(pc) == VSYSCALL_PAGE ? "calls the obsolete vsyscall page" : NULL;
}

const char *step_describe_undecodable(const struct chain_step *step)
{
	const uint8_t *bytes = step->bytes;
	static char text[80];

	snprintf(text, sizeof(text),
		 "runs an instruction that can't be decoded (%02x %02x %02x %02x %02x %02x)",
		 bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]);
	return text;
}

bool step_may_store_into_code(const struct chain_step *step)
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
