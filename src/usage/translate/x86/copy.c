/* An instruction is copied as it is, unless it addresses memory relative to itself. */
#include <string.h>

#include "usage/translate/x86/block.h"

#define MODRM_REG_FIELD 0x38
#define MODRM_BASE_DISP32 0x80
#define MODRM_SIB 0x04
#define SIB_ABSOLUTE 0x25
#define EXTENDS_BASE 1 /* REX.B */
#define EXTENDS_INDEX 2
#define VEX_EXTENSIONS_SHIFT 5

static bool is_rip_relative(const ZydisDecodedInstruction *info)
{
	return info->attributes & ZYDIS_ATTRIB_HAS_MODRM && info->raw.modrm.mod == 0 &&
	       info->raw.modrm.rm == RBP;
}

/* RIP-relative addressing ignores these bits, so they may be set. VEX and its kin invert them. */
static void clear_address_extensions(const ZydisDecodedInstruction *info, uint8_t *bytes)
{
	uint8_t both = EXTENDS_BASE | EXTENDS_INDEX;

	if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		bytes[info->raw.evex.offset + 1] |= both << VEX_EXTENSIONS_SHIFT;
	else if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
		bytes[info->raw.xop.offset + 1] |= both << VEX_EXTENSIONS_SHIFT;
	else if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && info->raw.vex.size == 3)
		bytes[info->raw.vex.offset + 1] |= both << VEX_EXTENSIONS_SHIFT;
	else if (info->attributes & ZYDIS_ATTRIB_HAS_REX)
		bytes[info->raw.rex.offset] &= ~both;
}

static int unused_low_register(const struct chain_step *step)
{
	return __builtin_ctz(~(step->used_registers | 1U << RSP));
}

static void write_relocated(struct code_writer *writer, const struct chain_step *step)
{
	const ZydisDecodedInstruction *info = &step->instruction.info;
	uint64_t target = step_end(step) + info->raw.disp.value;
	size_t modrm = info->raw.modrm.offset;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH + 1];
	size_t length = info->length;
	int32_t displacement = 0;

	memcpy(bytes, step->bytes, length);
	if (writer_reaches(writer, target)) {
		displacement = target - (uint64_t)writer_here(writer) - length;
	} else if (target <= INT32_MAX && length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
		clear_address_extensions(info, bytes);
		memmove(bytes + modrm + 1, bytes + modrm, length++ - modrm);
		bytes[modrm] = (bytes[modrm] & MODRM_REG_FIELD) | MODRM_SIB;
		bytes[++modrm] = SIB_ABSOLUTE;
		displacement = target;
	} else {
		int base = unused_low_register(step);

		writer_spill(writer, base);
		write_constant(writer, base, target);
		clear_address_extensions(info, bytes);
		bytes[modrm] = (bytes[modrm] & MODRM_REG_FIELD) | MODRM_BASE_DISP32 | base;
	}
	memcpy(bytes + modrm + 1, &displacement, sizeof(displacement));
	write_own(writer, bytes, length);
}

void copy_step(struct code_writer *writer, const struct chain_step *step)
{
	const ZydisDecodedInstruction *info = &step->instruction.info;

	if (step->used_registers & 1U << R11)
		writer_return_r11(writer);
	if (is_rip_relative(info))
		write_relocated(writer, step);
	else
		write_own(writer, step->bytes, info->length);
	if (step->written_registers & 1U << R11)
		writer->r11_in_slot = false;
	writer->state.pc += info->length;
	writer->state.done_bytes += info->length;
	writer->state.flags &= ~ANCHOR_AHEAD_BY_ELEMENTS;
	if (writer->state.spilled != SPILLED_NOTHING)
		writer_unspill(writer);
	if (info->mnemonic == ZYDIS_MNEMONIC_LDTILECFG) {
		WRITE(writer, 0x65, 0xc4, 0xe2, 0x79, 0x49, 0x04, 0x25); /* sttilecfg */
		write_32(writer, SLOT(tiles));
	}
}
