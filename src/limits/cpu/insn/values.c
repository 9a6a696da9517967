#include "limits/cpu/insn/values.h"

#include <string.h>

#include "base/memory.h"
#include "limits/cpu/insn/recipes.h"

/* Small enough that `bt m64, r64` stays in its operand, and that a shift keeps some bits. */
#define USUAL_CONSTANT 13
#define USUAL_WORKING 0x35a7
#define SHIFT_COUNT 5

/* Full significands, so that no divider can stop early. The constant is so near 1 that thousands of
 * products or quotients stay normal. */
static const struct {
	ZydisElementType type;
	unsigned bits;
	uint64_t one;
	uint64_t three_quarters; /* roughly */
	uint64_t nearly_one;
} floats[] = {
	{ ZYDIS_ELEMENT_TYPE_FLOAT16, 16, 0x3c00, 0x3a1f, 0x3bff },
	{ ZYDIS_ELEMENT_TYPE_FLOAT32, 32, 0x3f800000, 0x3f43f35b, 0x3f7ffd37 },
	{ ZYDIS_ELEMENT_TYPE_FLOAT64, 64, 0x3ff0000000000000, 0x3fe87e6b74d1a0c7,
	  0x3fefffa6e3c59b1d },
};

static uint64_t repeat(uint64_t element, unsigned bits)
{
	for (; bits < 64; bits *= 2)
		element |= element << bits;
	return element;
}

/* The dividend is chosen so that quotient and remainder are its own two halves, and a chain of
 * divisions needs no other instruction: d*q + r = r*2^n + q holds for q = (2^n-1)/3, r = (d-1)/3.
 */
static void choose_division(unsigned bits, bool fast, struct insn_values *values)
{
	uint64_t ones = UINT64_MAX >> (64 - bits);
	uint64_t divisor = fast ? 1 : ones >> 1;
	uint64_t quotient = fast ? 1 : ones / 3;
	uint64_t remainder = (divisor - 1) / 3;

	values->constant = divisor;
	values->hidden[RAX] = bits == 8 ? remainder << 8 | quotient : quotient;
	values->hidden[RDX] = remainder;
}

static unsigned last_operand_bits(const struct insn_form *form)
{
	const struct form_operand *last = &form->operands[form->operand_count - 1];

	return last->shape <= SHAPE_R64 ? 8U << last->shape : last->bits;
}

struct insn_values values_choose(const struct insn_form *form, bool fast)
{
	struct insn_values values = {
		.working = USUAL_WORKING,
		.constant = USUAL_CONSTANT,
		.hidden = { USUAL_WORKING, SHIFT_COUNT, USUAL_WORKING, USUAL_WORKING },
		.vector_working = 0x3f1d5b79c2e4a687,
		.vector_constant = 0x3e0b6d2f41c3a509,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(floats); i++)
		if (floats[i].type == form->element_type) {
			unsigned bits = floats[i].bits;

			values.vector_working =
				repeat(fast ? floats[i].one : floats[i].three_quarters, bits);
			values.vector_constant =
				repeat(fast ? floats[i].one : floats[i].nearly_one, bits);
		}
	if (form->recipe->values == VALUES_QUOTIENT)
		choose_division(last_operand_bits(form), fast, &values);
	else if (form->recipe->values == VALUES_BIT_MASK)
		values.constant = fast ? 1 : UINT64_MAX >> (64 - last_operand_bits(form));
	else if (form->recipe->values == VALUES_ALL_LANES)
		values.vector_working = values.vector_constant = UINT64_MAX;
	return values;
}

static void fill(uint8_t *bytes, size_t size_bytes, uint64_t pattern)
{
	for (size_t at = 0; at < size_bytes; at += sizeof(pattern))
		memcpy(bytes + at, &pattern, sizeof(pattern));
}

void values_fill(const struct insn_form *form, bool fast, struct values_block *block)
{
	struct insn_values values = values_choose(form, fast);
	bool is_integer =
		form->recipe->values == VALUES_QUOTIENT || form->recipe->values == VALUES_BIT_MASK;

	fill(block->memory, sizeof(block->memory),
	     is_integer ? repeat(values.constant, last_operand_bits(form)) :
			  values.vector_constant);
	fill(block->working, sizeof(block->working), values.vector_working);
	fill(block->constant, sizeof(block->constant), values.vector_constant);
	for (size_t i = 0; i < ARRAY_LENGTH(block->indexes_32); i++)
		block->indexes_32[i] = i;
	for (size_t i = 0; i < ARRAY_LENGTH(block->indexes_64); i++)
		block->indexes_64[i] = i;
}
