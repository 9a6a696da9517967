/* An instruction is copied as it is, unless it addresses memory relative to itself. */
#include <string.h>

#include "usage/translate/x86/block.h"

#define MODRM_REG_FIELD 0x38
#define MODRM_BASE_DISP32 0x80
#define MODRM_SIB 0x04
#define SIB_ABSOLUTE 0x25
#define EXTENDS_BASE_AND_INDEX 3 /* REX.B and REX.X */
#define VEX_EXTENSIONS_SHIFT 5

/* RIP-relative addressing ignores these bits, so they may be set. */
static void clear_address_extensions(const struct shape *shape, uint8_t *bytes)
{
	if (shape->extensions_are_inverted)
		bytes[shape->extensions] |= EXTENDS_BASE_AND_INDEX << VEX_EXTENSIONS_SHIFT;
	else
		bytes[shape->extensions] &= ~EXTENDS_BASE_AND_INDEX;
}

static int unused_low_register(const struct shape *shape)
{
	return __builtin_ctz(~(shape->used_registers | 1U << RSP));
}

/* One of these, the first that reaches:
 *
 *     op   distance(%rip)        op   address        mov  %reg, %gs:spill
 *                                                    mov  $address, %reg
 *                                                    op   0(%reg)
 *                                                    mov  %gs:spill, %reg    by copy_step()
 */
static void write_relocated(struct code_writer *writer, const struct chain_step *step)
{
	size_t modrm = step->shape->relative_modrm;
	size_t length = step->length;
	uint8_t bytes[STEP_BYTES];
	int32_t displacement;
	uint64_t target;

	memcpy(bytes, step->bytes, sizeof(bytes));
	memcpy(&displacement, step->bytes + modrm + 1, sizeof(displacement));
	target = step_end(step) + displacement;
	if (writer_reaches(writer, target)) {
		displacement = target - (uint64_t)writer_here(writer) - length;
	} else if (target <= INT32_MAX && length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
		clear_address_extensions(step->shape, bytes);
		memcpy(bytes + modrm + 1, step->bytes + modrm, length++ - modrm);
		bytes[modrm] = (bytes[modrm] & MODRM_REG_FIELD) | MODRM_SIB;
		bytes[++modrm] = SIB_ABSOLUTE;
		displacement = target;
	} else {
		int base = unused_low_register(step->shape);

		writer_spill(writer, base);
		write_constant(writer, base, target);
		clear_address_extensions(step->shape, bytes);
		bytes[modrm] = (bytes[modrm] & MODRM_REG_FIELD) | MODRM_BASE_DISP32 | base;
		displacement = 0;
	}
	memcpy(bytes + modrm + 1, &displacement, sizeof(displacement));
	write_copy(writer, bytes, length);
}

/* After ldtilecfg, for the counts of tile instructions:
 *
 *     sttilecfg %gs:tiles
 */
static void write_tile_config_to_slot(struct code_writer *writer)
{
	WRITE(writer, 0x65, 0xc4, 0xe2, 0x79, 0x49, 0x04, 0x25);
	write_32(writer, SLOT(tiles));
}

void copy_step(struct code_writer *writer, const struct chain_step *step)
{
	const struct shape *shape = step->shape;

	if (shape->needs_r11)
		writer_return_r11(writer);
	if (shape->relative_modrm)
		write_relocated(writer, step);
	else
		write_copy(writer, step->bytes, step->length);
	if (shape->written_registers & 1U << R11) {
		writer->r11_in_register = true;
		writer->r11_in_slot = false;
	}
	writer->state.pc += step->length;
	writer->state.done_bytes += step->length;
	writer->state.flags &= ~ANCHOR_AHEAD_BY_ELEMENTS;
	if (writer->state.spilled != SPILLED_NOTHING)
		writer_unspill(writer);
	if (shape->mnemonic == ZYDIS_MNEMONIC_LDTILECFG)
		write_tile_config_to_slot(writer);
}
