#include "platform/x86/effects.h"

#define OTHER_FLAGS                                                                  \
	(ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | \
	 ZYDIS_CPUFLAG_OF)

static const bool computes[ZYDIS_CATEGORY_MAX_VALUE + 1] = {
	[ZYDIS_CATEGORY_ADOX_ADCX] = true,
	[ZYDIS_CATEGORY_AES] = true,
	[ZYDIS_CATEGORY_AVX] = true,
	[ZYDIS_CATEGORY_AVX2] = true,
	[ZYDIS_CATEGORY_AVX2GATHER] = true,
	[ZYDIS_CATEGORY_AVX512] = true,
	[ZYDIS_CATEGORY_AVX512_BITALG] = true,
	[ZYDIS_CATEGORY_AVX512_VBMI] = true,
	[ZYDIS_CATEGORY_AVX512_VP2INTERSECT] = true,
	[ZYDIS_CATEGORY_BINARY] = true,
	[ZYDIS_CATEGORY_BITBYTE] = true,
	[ZYDIS_CATEGORY_BLEND] = true,
	[ZYDIS_CATEGORY_BMI1] = true,
	[ZYDIS_CATEGORY_BMI2] = true,
	[ZYDIS_CATEGORY_BROADCAST] = true,
	[ZYDIS_CATEGORY_CMOV] = true,
	[ZYDIS_CATEGORY_COMPRESS] = true,
	[ZYDIS_CATEGORY_CONFLICT] = true,
	[ZYDIS_CATEGORY_CONVERT] = true,
	[ZYDIS_CATEGORY_DATAXFER] = true,
	[ZYDIS_CATEGORY_EXPAND] = true,
	[ZYDIS_CATEGORY_FMA4] = true,
	[ZYDIS_CATEGORY_FP16] = true,
	[ZYDIS_CATEGORY_GATHER] = true,
	[ZYDIS_CATEGORY_GFNI] = true,
	[ZYDIS_CATEGORY_IFMA] = true,
	[ZYDIS_CATEGORY_KMASK] = true,
	[ZYDIS_CATEGORY_LOGICAL] = true,
	[ZYDIS_CATEGORY_LOGICAL_FP] = true,
	[ZYDIS_CATEGORY_LZCNT] = true,
	[ZYDIS_CATEGORY_MMX] = true,
	[ZYDIS_CATEGORY_PCLMULQDQ] = true,
	[ZYDIS_CATEGORY_ROTATE] = true,
	[ZYDIS_CATEGORY_SCATTER] = true,
	[ZYDIS_CATEGORY_SEMAPHORE] = true,
	[ZYDIS_CATEGORY_SETCC] = true,
	[ZYDIS_CATEGORY_SHA] = true,
	[ZYDIS_CATEGORY_SHIFT] = true,
	[ZYDIS_CATEGORY_SSE] = true,
	[ZYDIS_CATEGORY_STTNI] = true,
	[ZYDIS_CATEGORY_TBM] = true,
	[ZYDIS_CATEGORY_VAES] = true,
	[ZYDIS_CATEGORY_VBMI2] = true,
	[ZYDIS_CATEGORY_VEX] = true,
	[ZYDIS_CATEGORY_VFMA] = true,
	[ZYDIS_CATEGORY_VPCLMULQDQ] = true,
	[ZYDIS_CATEGORY_XOP] = true,
};

bool x86_computes(const struct x86_instruction *instruction)
{
	return computes[instruction->info.meta.category];
}

enum x86_place x86_place_of(ZydisRegister reg)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
		       ZYDIS_REGISTER_RAX;
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return X86_PLACE_VECTORS + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_MASK:
		return X86_PLACE_MASKS + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_X87:
	case ZYDIS_REGCLASS_MMX:
		return X86_PLACE_X87;
	default:
		return X86_PLACE_NONE;
	}
}

static uint64_t places_of(ZydisRegister reg)
{
	enum x86_place place = x86_place_of(reg);

	return place == X86_PLACE_NONE ? 0 : X86_PLACE(place);
}

static uint64_t flag_places(ZydisAccessedFlagsMask flags)
{
	return (flags & ZYDIS_CPUFLAG_CF ? X86_PLACE(X86_PLACE_CARRY) : 0) |
	       (flags & OTHER_FLAGS ? X86_PLACE(X86_PLACE_FLAGS) : 0);
}

/* A scalar load into an SSE register clears the rest; all other scalar SSE results keep it. */
static bool keeps_the_rest(const struct x86_instruction *instruction,
			   const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	if (x86_place_of(operand->reg.value) < X86_PLACE_VECTORS)
		return operand->size < 32;
	return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && operand->size < 128 &&
	       info->meta.category != ZYDIS_CATEGORY_DATAXFER;
}

static void add_register(const struct x86_instruction *instruction,
			 const ZydisDecodedOperand *operand, struct x86_effects *effects)
{
	uint64_t places = places_of(operand->reg.value);
	bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
	    operand->reg.value == ZYDIS_REGISTER_K0)
		return;
	if (writes)
		effects->writes |= places;
	if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE) ||
	    (writes && keeps_the_rest(instruction, operand)))
		effects->reads |= places;
}

static void add_memory(const ZydisDecodedOperand *operand, struct x86_effects *effects)
{
	uint64_t places = places_of(operand->mem.base) | places_of(operand->mem.index);

	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
		effects->reads |= places;
	} else if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
		effects->memory = operand;
		effects->addresses = places;
		effects->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
		effects->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	}
}

struct x86_effects x86_effects_of(const struct x86_instruction *instruction)
{
	const ZydisAccessedFlags *flags = instruction->info.cpu_flags;
	struct x86_effects effects = { 0 };

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_NOP)
		return effects;
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			add_register(instruction, operand, &effects);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			add_memory(operand, &effects);
	}
	if (flags) {
		effects.reads |= flag_places(flags->tested);
		effects.writes |= flag_places(flags->modified | flags->set_0 | flags->set_1 |
					      flags->undefined);
	}
	return effects;
}
