#include "usage/translate/x86/work.h"

#include "usage/translate/session.h"

/* A tile's element is four bytes of each factor: two bf16 products, or four of int8, each added. */
#define TILE_BF16_FLOPS 4
#define TILE_INT8_OPERATIONS 8

static enum quantity flops_quantity(const struct x86_class *class)
{
	switch (class->precision) {
	case X86_FP64:
		return QUANTITY_DP_SCALAR + (class->width - X86_WIDTH_SCALAR);
	case X86_FP32:
		return QUANTITY_SP_SCALAR + (class->width - X86_WIDTH_SCALAR);
	case X86_FP16:
		return QUANTITY_FP16;
	case X86_BF16:
		return class->width == X86_WIDTH_AMX ? QUANTITY_AMX_BF16 : QUANTITY_BF16;
	default:
		return QUANTITY_X87;
	}
}

static void add_flops(uint32_t *amounts, const struct x86_class *class, uint32_t flops)
{
	if (class->kind != X86_KIND_FLOAT)
		return;
	amounts[flops_quantity(class)] += flops;
	if (class->fused)
		amounts[QUANTITY_FUSED_FLOPS] += flops;
}

static void add_bytes(uint32_t *amounts, const struct x86_class *class, unsigned parts)
{
	amounts[QUANTITY_LOAD_BYTES] += class->load_bytes / parts;
	amounts[QUANTITY_STORE_BYTES] += class->store_bytes / parts;
	if (class->non_temporal)
		amounts[QUANTITY_STREAMED_BYTES] += class->store_bytes / parts;
}

static void add_tile_element(uint32_t *amounts, const struct chain_step *step)
{
	const struct x86_class *class = &step->shape->class;

	if (class->kind == X86_KIND_FLOAT)
		add_flops(amounts, class, TILE_BF16_FLOPS);
	else if (class->kind == X86_KIND_SIMD_INTEGER)
		amounts[QUANTITY_AMX_INT8] = TILE_INT8_OPERATIONS;
	else if (step->shape->mnemonic == ZYDIS_MNEMONIC_TILESTORED)
		amounts[QUANTITY_STORE_BYTES] = 1;
	else
		amounts[QUANTITY_LOAD_BYTES] = 1;
}

void work_add_fixed(uint32_t *amounts, const struct chain_step *step)
{
	amounts[QUANTITY_INSTRUCTIONS]++;
	if (step->shape->class.variable == X86_FIXED)
		add_flops(amounts, &step->shape->class, step->shape->class.flops);
	if (!step->shape->class.bytes_vary)
		add_bytes(amounts, &step->shape->class, 1);
}

void work_add_element(uint32_t *amounts, const struct chain_step *step)
{
	const struct x86_class *class = &step->shape->class;
	unsigned lanes = class->lanes ?: 1;

	if (class->variable == X86_BY_TILE_SHAPE) {
		add_tile_element(amounts, step);
		return;
	}
	add_flops(amounts, class, class->flops / lanes);
	if (class->bytes_vary)
		add_bytes(amounts, class, lanes);
}

uint32_t work_form(const struct chain_step *step)
{
	return term_form(step->shape->mnemonic, step->shape->class.extension,
			 step->shape->class.width);
}
