/* Work that only the running program knows: active lanes, repeats, and the shapes of tiles. */
#include "usage/translate/core/sites.h"
#include "usage/translate/x86/block.h"

#define ROW_BYTES_SLOT(tile) (SLOT(tiles.row_bytes) + (tile) * sizeof(uint16_t))

static int number_of(const ZydisDecodedOperand *operand)
{
	return ZydisRegisterGetId(operand->reg.value);
}

/*     kmovw %k, %r11d        or kmovd or kmovq, which come with the instructions that need them
 */
static void write_opmask_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	unsigned lanes = step->shape->class.lanes;
	int mask = step_instruction(step)->info.avx.mask.reg - ZYDIS_REGISTER_K0;

	WRITE(writer, 0xc4, 0x61,
	      lanes <= 16 ? 0x78 :
	      lanes <= 32 ? 0x7b :
			    0xfb,
	      0x93, 0xd8 | mask);
}

/*     vmovmskps %mask, %r11d        or vmovmskpd; for a mask of bytes, pmovmskb
 */
static void write_signs_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	const struct x86_class *class = &step->shape->class;
	const ZydisDecodedOperand *operands = step_instruction(step)->operands;
	bool gathers = operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
	const ZydisDecodedOperand *mask = &operands[gathers ? 2 : 1];
	unsigned size_bytes = class->load_bytes + class->store_bytes;
	ZydisRegisterClass kind = ZydisRegisterGetClass(mask->reg.value);
	int number = number_of(mask);

	if (size_bytes > class->lanes) { /* vmovmskps or vmovmskpd */
		WRITE(writer, 0xc4, 0x61 ^ number >> 3 << 5,
		      0x78 | (kind == ZYDIS_REGCLASS_YMM) << 2 | (size_bytes == 8U * class->lanes),
		      0x50, 0xd8 | (number & 7));
	} else if (kind == ZYDIS_REGCLASS_MMX) { /* pmovmskb */
		WRITE(writer, 0x44, 0x0f, 0xd7, 0xd8 | number);
	} else {
		WRITE(writer, 0x66, 0x44 | number >> 3, 0x0f, 0xd7, 0xd8 | (number & 7));
	}
}

/*     ...                     either of the above
 *     and  $lanes, %r11d      if they are fewer than the mask's bits
 */
static void write_mask_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	if (step->shape->class.variable == X86_BY_OPMASK)
		write_opmask_to_r11(writer, step);
	else
		write_signs_to_r11(writer, step);
	if (step->shape->class.lanes < 16) {
		WRITE(writer, 0x41, 0x81, 0xe3); /* and r11d */
		write_32(writer, (1U << step->shape->class.lanes) - 1);
	}
}

/* Bytes for a load or a store; for a product, rows by the four-byte columns of each factor:
 *
 *     movzbl %gs:rows, %r11d
 *     imul   %gs:row_bytes, %r11w
 *     shr    $2, %r11d                      from here on only for a product
 *     imul   %gs:factor_row_bytes, %r11w
 *     shr    $2, %r11d
 */
static void write_tile_elements_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	const ZydisDecodedOperand *operands = step_instruction(step)->operands;
	int tile = number_of(&operands[operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY]);

	write_with_slot(writer, OP_LOAD_BYTE, R11, SLOT(tiles.rows) + tile);
	write_with_slot(writer, OP_MULTIPLY_16, R11, ROW_BYTES_SLOT(tile));
	if (step->shape->class.bytes_vary)
		return;
	WRITE(writer, 0x41, 0xc1, 0xeb, 2); /* shr r11d, 2 */
	write_with_slot(writer, OP_MULTIPLY_16, R11, ROW_BYTES_SLOT(number_of(&operands[1])));
	WRITE(writer, 0x41, 0xc1, 0xeb, 2);
}

/*     ...                                 a mask to r11, or a tile's elements
 *     popcnt %r11, %r11                   for a mask
 *     mov    %r11, %gs:counted_elements   for a signal to take back
 *     add    %r11, %gs:counter
 */
static void write_counted_elements(struct code_writer *writer, const struct chain_step *step,
				   uint32_t site)
{
	if (step->shape->class.variable == X86_BY_TILE_SHAPE) {
		write_tile_elements_to_r11(writer, step);
	} else {
		write_mask_to_r11(writer, step);
		WRITE(writer, 0xf3, 0x4d, 0x0f, 0xb8, 0xdb); /* popcnt r11, r11 */
	}
	write_with_slot(writer, OP_STORE, R11, SLOT(counted_elements));
	write_with_slot(writer, OP_ADD_TO_MEMORY, R11, COUNTER_SLOT(site));
	writer->state.flags |= ANCHOR_AHEAD_BY_ELEMENTS;
}

/* With no flags. To subtract, it uses a - c = ~(~a + c):
 *
 *     mov  %gs:counter, %r11
 *     not  %r11                   only to subtract
 *     lea  (%r11, %rcx), %r11
 *     not  %r11                   only to subtract
 *     mov  %r11, %gs:counter
 */
static void write_count_by_rcx(struct code_writer *writer, uint32_t site, bool subtract)
{
	writer_borrow_r11(writer);
	write_with_slot(writer, OP_LOAD, R11, COUNTER_SLOT(site));
	if (subtract)
		WRITE(writer, 0x49, 0xf7, 0xd3); /* not r11 */
	write_with_address(writer, OP_LEA, R11,
			   &(struct writer_address){ .base = R11, .index = RCX });
	if (subtract)
		WRITE(writer, 0x49, 0xf7, 0xd3);
	write_with_slot(writer, OP_STORE, R11, COUNTER_SLOT(site));
}

/*     spill the flags             if they are live, and something below harms them
 *     probe the elements          in the modelling variant
 *     count the lanes or cells
 *     restore the flags
 *     count rcx                   for a repeated string
 *     the instruction
 *     count -rcx                  for one that may stop early
 */
void elements_write_step(const struct code_block *block, const struct chain_step *step)
{
	struct code_writer *writer = block->writer;
	uint32_t site = sites_for_elements(block->chain->region, step);
	bool repeats = step->shape->class.variable == X86_BY_REPEAT;
	bool probed = probes_need_elements(block, step);
	bool keeps_flags = step->live_flags && (probed || !repeats);

	writer->state.extra_site = site;
	writer_borrow_r11(writer);
	if (keeps_flags)
		writer_spill_flags(writer);
	if (probed && step->shape->class.lanes) {
		write_mask_to_r11(writer, step);
		write_with_slot(writer, OP_STORE, R11, SLOT(record_detail));
	}
	if (probed)
		probes_write_elements(block, step);
	if (!repeats)
		write_counted_elements(writer, step, site);
	if (keeps_flags)
		writer_restore_flags(writer);
	if (repeats) {
		write_count_by_rcx(writer, site, false);
		writer->state.flags |= ANCHOR_AHEAD_BY_RCX;
	}
	copy_step(writer, step);
	/* A comparison may have stopped early. */
	if (repeats && step_instruction(step)->info.cpu_flags->modified)
		write_count_by_rcx(writer, site, true);
	writer->state.flags &= ~ANCHOR_AHEAD_BY_RCX;
	writer->state.extra_site = 0;
}
