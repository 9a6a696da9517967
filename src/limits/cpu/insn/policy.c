#include "limits/cpu/insn/policy.h"

#include "platform/x86/effects.h"

static bool register_is_allowed(ZydisRegister reg, bool hidden)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		/* The loops choose the registers that are named, and keep the rest for themselves.
		 */
		return !hidden || ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								   reg) <= ZYDIS_REGISTER_RBX;
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
	case ZYDIS_REGCLASS_MASK:
	case ZYDIS_REGCLASS_MMX:
	case ZYDIS_REGCLASS_FLAGS:
		return true;
	default:
		return false;
	}
}

static bool operands_are_allowed(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		bool hidden = i >= instruction->info.operand_count_visible;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER ?
			    !register_is_allowed(operand->reg.value, hidden) :
			    hidden)
			return false;
	}
	return true;
}

bool policy_allows(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	if (info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || !operands_are_allowed(instruction))
		return false;
	if (info->mnemonic == ZYDIS_MNEMONIC_LEA)
		return true;
	if (info->mnemonic == ZYDIS_MNEMONIC_NOP)
		return info->operand_count == 0;
	/* Of those that name no operand, only cdq and its kin compute. Zydis files xtest as logic.
	 */
	if (!info->operand_count_visible)
		return info->meta.category == ZYDIS_CATEGORY_CONVERT;
	/* A non-temporal store's rate is the memory's, which `bench` measures. */
	return x86_computes(instruction) && !x86_classify(instruction).non_temporal;
}

bool policy_wants_mask(const struct x86_instruction *instruction)
{
	ZydisInstructionCategory category = instruction->info.meta.category;

	return category == ZYDIS_CATEGORY_GATHER || category == ZYDIS_CATEGORY_SCATTER ||
	       category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND ||
	       category == ZYDIS_CATEGORY_BLEND;
}
