#include "platform/x86/call_number.h"

#include "platform/x86/classify.h"
#include "platform/x86/registers.h"

#define UNKNOWN (-1)

/* UNKNOWN for all but a general register of 32 or 64 bits. */
static int index_of(const ZydisDecodedOperand *operand)
{
	ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ?
					   ZydisRegisterGetClass(operand->reg.value) :
					   ZYDIS_REGCLASS_INVALID;

	return class == ZYDIS_REGCLASS_GPR32 || class == ZYDIS_REGCLASS_GPR64 ?
		       ZydisRegisterGetId(operand->reg.value) :
		       UNKNOWN;
}

static int64_t result_of(const struct x86_instruction *instruction, const int64_t values[GPR_COUNT])
{
	const ZydisDecodedOperand *source = &instruction->operands[1];

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_XOR)
		return index_of(source) == index_of(&instruction->operands[0]) ? 0 : UNKNOWN;
	if (instruction->info.mnemonic != ZYDIS_MNEMONIC_MOV)
		return UNKNOWN;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return source->imm.value.s;
	return index_of(source) == UNKNOWN ? UNKNOWN : values[index_of(source)];
}

int call_number_at_end(const uint8_t *code, size_t size_bytes)
{
	struct x86_instruction instruction;
	int64_t values[GPR_COUNT];

	for (int i = 0; i < GPR_COUNT; i++)
		values[i] = UNKNOWN;
	for (size_t at = 0;
	     at < size_bytes && x86_decode(code + at, size_bytes - at, &instruction);) {
		ZydisMnemonic mnemonic = instruction.info.mnemonic;
		const ZydisDecodedOperand *target = &instruction.operands[0];

		at += instruction.info.length;
		if (mnemonic == ZYDIS_MNEMONIC_SYSCALL && at == size_bytes)
			return values[RAX] >= 0 && values[RAX] <= INT16_MAX ? (int)values[RAX] :
									      UNKNOWN;
		if (mnemonic == ZYDIS_MNEMONIC_SYSCALL || mnemonic == ZYDIS_MNEMONIC_CALL)
			values[RAX] = UNKNOWN;
		else if (instruction.info.operand_count && index_of(target) != UNKNOWN &&
			 target->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			values[index_of(target)] = result_of(&instruction, values);
	}
	return UNKNOWN;
}
