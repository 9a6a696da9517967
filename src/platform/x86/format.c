#include "platform/x86/format.h"

void x86_format(const struct x86_instruction *instruction, uint64_t address, char *text,
		size_t size_bytes)
{
	ZydisFormatter formatter;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterFormatInstruction(&formatter, &instruction->info, instruction->operands,
					instruction->info.operand_count_visible, text, size_bytes,
					address, NULL);
}
