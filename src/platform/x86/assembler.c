#include "platform/x86/assembler.h"

#include <string.h>

#include "base/memory.h"

static uint8_t *reserve(struct assembler *out, size_t size)
{
	if (out->size + size > out->capacity) {
		out->capacity = 2 * (out->size + size);
		out->bytes = memory_resize(out->bytes, out->capacity, 1);
	}
	return out->bytes + out->size;
}

void assembler_add_request(struct assembler *out, const ZydisEncoderRequest *request)
{
	ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;

	if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, reserve(out, size), &size)))
		out->size += size;
	else
		out->failed = true;
}

void assembler_add(struct assembler *out, ZydisMnemonic mnemonic,
		   const ZydisEncoderOperand *operands, size_t count)
{
	ZydisEncoderRequest request = {
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		.mnemonic = mnemonic,
		.operand_count = count,
	};

	for (size_t i = 0; i < count; i++)
		request.operands[i] = operands[i];
	assembler_add_request(out, &request);
}

void assembler_add_bytes(struct assembler *out, const void *bytes, size_t size)
{
	memcpy(reserve(out, size), bytes, size);
	out->size += size;
}

/* Written by hand, so that its size is known before its distance. */
void assembler_add_branch(struct assembler *out, enum x86_condition condition, int64_t target)
{
	int32_t distance;

	if (condition == X86_ALWAYS)
		assembler_add_bytes(out, (uint8_t[]){ 0xe9 }, 1);
	else
		assembler_add_bytes(out, (uint8_t[]){ 0x0f, 0x80 | condition }, 2);
	distance = (int32_t)(target - (int64_t)(out->size + sizeof(distance)));
	assembler_add_bytes(out, &distance, sizeof(distance));
}

void assembler_repeat(struct assembler *out, size_t offset, size_t size)
{
	reserve(out, size);
	assembler_add_bytes(out, out->bytes + offset, size);
}

void assembler_align(struct assembler *out, size_t alignment)
{
	while (out->size % alignment)
		assembler_add_bytes(out, "\x90", 1);
}

void assembler_set_gpr(struct assembler *out, unsigned number, uint64_t value)
{
	if (value <= UINT32_MAX)
		ASSEMBLE(out, MOV, assembler_register(ZYDIS_REGCLASS_GPR32, number),
			 assembler_immediate((int32_t)value));
	else
		ASSEMBLE(out, MOV, assembler_gpr(number), assembler_immediate(value));
}

ZydisEncoderOperand assembler_register(ZydisRegisterClass class, unsigned number)
{
	/* Zydis numbers ah, ch, dh and bh between bl and spl. */
	if (class == ZYDIS_REGCLASS_GPR8 && number >= RSP)
		number += 4;
	return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_REGISTER,
				      .reg.value = ZydisRegisterEncode(class, number) };
}

ZydisEncoderOperand assembler_gpr(enum x86_gpr number)
{
	return assembler_register(ZYDIS_REGCLASS_GPR64, number);
}

ZydisEncoderOperand assembler_immediate(int64_t value)
{
	return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value };
}

ZydisEncoderOperand assembler_at(enum x86_gpr base, int64_t displacement, unsigned size_bytes)
{
	return (ZydisEncoderOperand){
		.type = ZYDIS_OPERAND_TYPE_MEMORY,
		.mem = { .base = assembler_gpr(base).reg.value,
			 .displacement = displacement,
			 .size = size_bytes },
	};
}
