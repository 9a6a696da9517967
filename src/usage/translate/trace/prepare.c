/* Which instructions a trace may run, and how. Whatever is not listed ends it. */
#include <string.h>

#include "platform/x86/effects.h"
#include "usage/translate/trace/tracer.h"

static uint8_t register_number(ZydisRegister reg)
{
	enum x86_place place = x86_place_of(reg);

	return place < GPR_COUNT ? place : TRACER_NO_REGISTER;
}

/* Hidden memory and special registers are out of the shadow's reach. */
static bool has_plain_operands(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		ZydisRegister reg = operand->reg.value;

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM ||
		     operand->size > 8 * TRACE_LINE_BYTES))
			return false;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    x86_place_of(reg) == X86_PLACE_NONE &&
		    ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_FLAGS &&
		    reg != ZYDIS_REGISTER_MXCSR && reg != ZYDIS_REGISTER_X87STATUS &&
		    reg != ZYDIS_REGISTER_X87CONTROL && reg != ZYDIS_REGISTER_X87TAG)
			return false;
	}
	return true;
}

/* `bts [mem], reg` reaches as far from its operand as the register says. */
static bool reaches_past_its_operand(const struct x86_instruction *instruction)
{
	return instruction->info.meta.category == ZYDIS_CATEGORY_BITBYTE &&
	       instruction->info.operand_count_visible == 2 &&
	       instruction->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       instruction->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static bool can_run_in_stub(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	if (!has_plain_operands(instruction) || reaches_past_its_operand(instruction))
		return false;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_CLC:
	case ZYDIS_MNEMONIC_STC:
	case ZYDIS_MNEMONIC_CMC:
		return true;
	default:
		return x86_computes(instruction) || info->meta.category == ZYDIS_CATEGORY_X87_ALU ||
		       info->meta.category == ZYDIS_CATEGORY_FCMOV;
	}
}

static enum tracer_kind kind_by_mnemonic(const ZydisDecodedInstruction *info)
{
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_SFENCE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_CLD:
		return TRACER_NOTHING;
	case ZYDIS_MNEMONIC_JRCXZ:
		return TRACER_BRANCH_IF_NO_RCX;
	case ZYDIS_MNEMONIC_JMP:
		return TRACER_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return TRACER_CALL;
	case ZYDIS_MNEMONIC_RET:
		return info->operand_count_visible ? TRACER_END : TRACER_RETURN;
	case ZYDIS_MNEMONIC_PUSH:
		return TRACER_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return TRACER_POP;
	case ZYDIS_MNEMONIC_LEAVE:
		return TRACER_LEAVE;
	case ZYDIS_MNEMONIC_SYSCALL:
		return TRACER_SYSTEM_CALL;
	default:
		return TRACER_END;
	}
}

static bool is_jcc(const ZydisDecodedInstruction *info)
{
	return info->meta.category == ZYDIS_CATEGORY_COND_BR &&
	       (info->opcode >> 4 == 0x7 || info->opcode >> 4 == 0x8);
}

/* movs and stos, by their opcodes, since the name movsd is also SSE's. */
static bool is_plain_string(const ZydisDecodedInstruction *info)
{
	return info->meta.category == ZYDIS_CATEGORY_STRINGOP && info->address_width == 64 &&
	       !(info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT) &&
	       ((info->opcode | 1) == 0xa5 || (info->opcode | 1) == 0xab);
}

static void describe_memory(const struct x86_instruction *instruction,
			    const ZydisDecodedOperand *operand, struct tracer_operation *operation)
{
	operation->base = register_number(operand->mem.base);
	operation->index = register_number(operand->mem.index);
	operation->scale = operand->mem.scale;
	operation->displacement = operand->mem.disp.value;
	operation->size_bytes = operand->size / 8;
	operation->is_narrow = instruction->info.address_width != 64;
	operation->uses_fs = operand->mem.segment == ZYDIS_REGISTER_FS;
	if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
		operation->displacement += operation->code.address + operation->code.length;
}

/* Branches and the stack, which take their one operand from anywhere. */
static enum tracer_kind prepare_control(const struct x86_instruction *instruction,
					enum tracer_kind kind, struct tracer_operation *operation)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const ZydisDecodedOperand *operand = &instruction->operands[0];

	if (kind == TRACER_NOTHING || kind == TRACER_SYSTEM_CALL)
		return kind;
	if (info->operand_width != 64 || info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return TRACER_END;
	operation->condition = info->opcode & 0xf;
	if (!info->operand_count_visible)
		return kind;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return kind == TRACER_POP ? TRACER_END : kind;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		operation->reg = register_number(operand->reg.value);
		return operation->reg == TRACER_NO_REGISTER ? TRACER_END : kind;
	}
	operation->constant = operand->imm.value.u;
	if (operand->imm.is_relative)
		operation->constant += operation->code.address + info->length;
	return kind;
}

static enum tracer_kind prepare_string(const ZydisDecodedInstruction *info,
				       struct tracer_operation *operation)
{
	operation->size_bytes = info->opcode & 1 ? info->operand_width / 8 : 1;
	operation->loads = (info->opcode | 1) == 0xa5;
	operation->repeats = info->attributes & ZYDIS_ATTRIB_HAS_REP;
	return TRACER_STRING;
}

static enum tracer_kind prepare_kind(struct tracer *tracer,
				     const struct x86_instruction *instruction,
				     struct tracer_operation *operation)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const ZydisDecodedOperand *operands = instruction->operands;
	struct x86_effects effects = x86_effects_of(instruction);
	enum tracer_kind kind = is_jcc(info) ? TRACER_BRANCH : kind_by_mnemonic(info);

	if (effects.memory && effects.memory->mem.segment == ZYDIS_REGISTER_GS)
		return TRACER_END;
	if (effects.memory)
		describe_memory(instruction, effects.memory, operation);
	operation->loads = effects.loads;
	operation->stores = effects.stores;
	if (kind != TRACER_END)
		return prepare_control(instruction, kind, operation);
	if (info->meta.category == ZYDIS_CATEGORY_PREFETCH)
		return TRACER_PREFETCH;
	if (is_plain_string(info))
		return prepare_string(info, operation);
	if (effects.memory && effects.memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		return tracer_write_lane_stubs(tracer, instruction, operation) ? TRACER_LANES :
										 TRACER_END;
	if (info->mnemonic == ZYDIS_MNEMONIC_LEA && info->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		describe_memory(instruction, &operands[1], operation);
		operation->reg = register_number(operands[0].reg.value);
		operation->is_narrow |= info->operand_width == 32;
		return info->operand_width == 16 ? TRACER_END : TRACER_ADDRESS;
	}
	if (!can_run_in_stub(instruction) || !tracer_write_stub(tracer, instruction, operation))
		return TRACER_END;
	return effects.memory ? TRACER_ACCESS : TRACER_COMPUTE;
}

/* A replay has to take the same way as the trace, so both read a time that is long past:
 * xor %edx, %edx, with a REX prefix where rdtscp leaves room for one. */
static bool stop_the_clock(const ZydisDecodedInstruction *info, uint8_t *bytes)
{
	static const uint8_t clear_edx[] = { 0x40, 0x31, 0xd2 };

	if ((info->mnemonic != ZYDIS_MNEMONIC_RDTSC && info->mnemonic != ZYDIS_MNEMONIC_RDTSCP) ||
	    info->length > sizeof(clear_edx))
		return false;
	memcpy(bytes, clear_edx + sizeof(clear_edx) - info->length, info->length);
	return true;
}

void tracer_prepare(struct tracer *tracer, uint64_t address, struct tracer_operation *operation)
{
	struct x86_instruction instruction;

	*operation =
		(struct tracer_operation){ .code.address = address, .reg = TRACER_NO_REGISTER };
	if (!x86_decode((const void *)address, ZYDIS_MAX_INSTRUCTION_LENGTH, &instruction))
		return;
	operation->code.length = instruction.info.length;
	memcpy(operation->code.bytes, (const void *)address, instruction.info.length);
	if (stop_the_clock(&instruction.info, operation->code.bytes))
		x86_decode(operation->code.bytes, operation->code.length, &instruction);
	operation->kind = prepare_kind(tracer, &instruction, operation);
	/* The only call that a trace passes is a write that is taken to succeed: mov %edx, %eax. */
	if (operation->kind == TRACER_SYSTEM_CALL)
		memcpy(operation->code.bytes, (const uint8_t[]){ 0x89, 0xd0 }, 2);
}
