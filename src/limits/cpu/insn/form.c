#include "limits/cpu/insn/form.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "limits/cpu/insn/recipes.h"

#define DISPLACEMENT 8

static const struct {
	const char *name;
	ZydisRegisterClass class;
	enum form_file file;
} register_shapes[] = {
	[SHAPE_R8] = { "r8", ZYDIS_REGCLASS_GPR8, FILE_GPR },
	[SHAPE_R16] = { "r16", ZYDIS_REGCLASS_GPR16, FILE_GPR },
	[SHAPE_R32] = { "r32", ZYDIS_REGCLASS_GPR32, FILE_GPR },
	[SHAPE_R64] = { "r64", ZYDIS_REGCLASS_GPR64, FILE_GPR },
	[SHAPE_XMM] = { "xmm", ZYDIS_REGCLASS_XMM, FILE_VECTOR },
	[SHAPE_YMM] = { "ymm", ZYDIS_REGCLASS_YMM, FILE_VECTOR },
	[SHAPE_ZMM] = { "zmm", ZYDIS_REGCLASS_ZMM, FILE_VECTOR },
	[SHAPE_K] = { "k", ZYDIS_REGCLASS_MASK, FILE_MASK },
	[SHAPE_MM] = { "mm", ZYDIS_REGCLASS_MMX, FILE_MMX },
};

static const struct {
	const char *name;
	ZydisEncodableEncoding encodable;
} encodings[ZYDIS_INSTRUCTION_ENCODING_MAX_VALUE + 1] = {
	[ZYDIS_INSTRUCTION_ENCODING_LEGACY] = { "legacy", ZYDIS_ENCODABLE_ENCODING_LEGACY },
	[ZYDIS_INSTRUCTION_ENCODING_XOP] = { "xop", ZYDIS_ENCODABLE_ENCODING_XOP },
	[ZYDIS_INSTRUCTION_ENCODING_VEX] = { "vex", ZYDIS_ENCODABLE_ENCODING_VEX },
	[ZYDIS_INSTRUCTION_ENCODING_EVEX] = { "evex", ZYDIS_ENCODABLE_ENCODING_EVEX },
};

enum form_file form_file_of(enum form_shape shape)
{
	if (shape == SHAPE_ADDRESS)
		return FILE_GPR;
	return shape < ARRAY_LENGTH(register_shapes) ? register_shapes[shape].file : FILE_NONE;
}

ZydisEncoderOperand form_register(enum form_shape shape, unsigned number)
{
	return assembler_register(register_shapes[shape].class, number);
}

bool form_has_shape(const struct insn_form *form, enum form_shape shape)
{
	for (size_t i = 0; i < form->operand_count; i++)
		if (form->operands[i].shape == shape || (form->operands[i].shape == SHAPE_GATHER &&
							 form->operands[i].index_shape == shape))
			return true;
	return false;
}

bool form_uses_memory(const struct insn_form *form)
{
	return form_has_shape(form, SHAPE_MEMORY) || form_has_shape(form, SHAPE_GATHER);
}

enum form_shape form_widest(const struct insn_form *form)
{
	enum form_shape shape = SHAPE_ZMM;

	while (shape > SHAPE_R64 && !form_has_shape(form, shape))
		shape--;
	return shape;
}

const char *form_encoding_name(const struct insn_form *form)
{
	return encodings[form->encoding].name;
}

static bool shape_of_register(ZydisRegister reg, enum form_shape *shape)
{
	for (size_t i = 0; i < ARRAY_LENGTH(register_shapes); i++) {
		*shape = i;
		if (register_shapes[i].class == ZydisRegisterGetClass(reg))
			return true;
	}
	return false;
}

static bool read_memory_operand(const ZydisDecodedOperand *decoded, ZydisMnemonic mnemonic,
				struct form_operand *operand)
{
	if (decoded->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		const char *name = ZydisMnemonicGetString(mnemonic);

		/* vgatherdps, vpscatterqd: the letter after the verb is the size of an index. */
		operand->shape = SHAPE_GATHER;
		operand->bits = strstr(name, "erq") ? 64 : 32;
		return shape_of_register(decoded->mem.index, &operand->index_shape);
	}
	operand->shape = decoded->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? SHAPE_ADDRESS : SHAPE_MEMORY;
	operand->reads |= operand->shape == SHAPE_ADDRESS;
	operand->bits = decoded->size;
	return decoded->mem.base != ZYDIS_REGISTER_NONE;
}

/* Of the operands that an opcode fixes, only cl and 1 make a form of their own: `add eax, imm32` is
 * a short spelling of `add r32, imm32`. */
static bool read_operand(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *decoded,
			 struct form_operand *operand)
{
	bool fixed = decoded->visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT;

	operand->reads = decoded->actions &
			 (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
	operand->writes = decoded->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (decoded->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return read_memory_operand(decoded, info->mnemonic, operand);
	if (decoded->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		operand->shape = fixed ? SHAPE_ONE : SHAPE_IMMEDIATE;
		operand->bits = info->raw.imm[0].size;
		operand->is_signed = decoded->imm.is_signed;
		return true;
	}
	if (decoded->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	if (fixed) {
		operand->shape = SHAPE_CL;
		return decoded->reg.value == ZYDIS_REGISTER_CL;
	}
	operand->in_immediate = decoded->encoding == ZYDIS_OPERAND_ENCODING_IS4;
	return shape_of_register(decoded->reg.value, &operand->shape);
}

static void read_hidden_operand(const ZydisDecodedOperand *decoded, struct insn_form *form)
{
	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, decoded->reg.value);
	bool writes = decoded->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	uint16_t bit;

	form->hidden_xmm0 |= decoded->reg.value == ZYDIS_REGISTER_XMM0;
	if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
		return;
	bit = 1U << (whole - ZYDIS_REGISTER_RAX);
	if (writes)
		form->hidden_writes |= bit;
	/* A write to the low 8 or 16 bits keeps the rest. */
	if (decoded->actions != ZYDIS_OPERAND_ACTION_WRITE || decoded->size < 32)
		form->hidden_reads |= bit;
}

bool form_from_instruction(const struct x86_instruction *instruction, struct insn_form *form)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	*form = (struct insn_form){
		.mnemonic = info->mnemonic,
		.encoding = info->encoding,
		.locked = info->attributes & ZYDIS_ATTRIB_HAS_LOCK,
		.carries_flags =
			info->cpu_flags && (info->cpu_flags->tested & info->cpu_flags->modified),
	};
	for (size_t i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *decoded = &instruction->operands[i];
		struct form_operand *operand = &form->operands[form->operand_count];

		if (i >= info->operand_count_visible) {
			if (decoded->type == ZYDIS_OPERAND_TYPE_REGISTER)
				read_hidden_operand(decoded, form);
		} else if (decoded->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
			form->has_mask_field = true;
			form->masked = decoded->reg.value != ZYDIS_REGISTER_K0;
		} else if (form->operand_count++ < FORM_OPERANDS_MAX &&
			   read_operand(info, decoded, operand)) {
			if (operand->reads && (operand->shape == SHAPE_MEMORY ||
					       form_file_of(operand->shape) == FILE_VECTOR))
				form->element_type = decoded->element_type;
		} else {
			return false;
		}
	}
	if (form_has_shape(form, SHAPE_CL))
		form->hidden_reads |= 1U << RCX;
	return encodings[form->encoding].name != NULL;
}

static void print_operand(FILE *out, const struct form_operand *operand)
{
	if (operand->shape < ARRAY_LENGTH(register_shapes))
		fputs(register_shapes[operand->shape].name, out);
	else if (operand->shape == SHAPE_CL || operand->shape == SHAPE_ONE)
		fputs(operand->shape == SHAPE_CL ? "cl" : "1", out);
	else if (operand->shape == SHAPE_IMMEDIATE || operand->shape == SHAPE_MEMORY)
		fprintf(out, operand->shape == SHAPE_MEMORY ? "m%u" : "imm%u", operand->bits);
	else if (operand->shape == SHAPE_GATHER)
		fprintf(out, "vm%u%c", operand->bits, *register_shapes[operand->index_shape].name);
	else
		fprintf(out, "[r64%s%s%s]", operand->scale ? "+r64" : "",
			operand->scale == 8 ? "*8" : "", operand->displaced ? "+disp8" : "");
}

void form_set_name(struct insn_form *form)
{
	FILE *out = memory_require(fmemopen(form->name, sizeof(form->name), "w"));

	fprintf(out, "%s%s", form->locked ? "lock " : "", ZydisMnemonicGetString(form->mnemonic));
	for (size_t i = 0; i < form->operand_count; i++) {
		fputs(i ? ", " : " ", out);
		print_operand(out, &form->operands[i]);
		if (i == 0 && form->masked)
			fputs("{k}", out);
	}
	if (form->same_register)
		fputs(" (same register)", out);
	fclose(out);
}

/* Each needs its full width, or the encoder would pick a shorter form. */
static int64_t immediate_value(const struct insn_form *form, const struct form_operand *operand)
{
	if (operand->shape == SHAPE_ONE)
		return 1;
	if (operand->bits > 8)
		return INT64_C(0x123456789abcdef5) >> (64 - operand->bits);
	if (form->recipe && form->recipe->immediate)
		return operand->is_signed ? (int8_t)form->recipe->immediate :
					    (int)form->recipe->immediate;
	return 5;
}

static ZydisEncoderOperand memory_operand(const struct insn_form *form, size_t position,
					  const struct form_choice *choice)
{
	const struct form_operand *operand = &form->operands[position];
	ZydisEncoderOperand out = { .type = ZYDIS_OPERAND_TYPE_MEMORY };

	out.mem.base = ZYDIS_REGISTER_RSI;
	out.mem.displacement = choice->displacement;
	out.mem.size = operand->bits / 8;
	if (operand->shape == SHAPE_GATHER) {
		const char *name = ZydisMnemonicGetString(form->mnemonic);
		const char *element = strstr(name, "er") + 3;

		out.mem.index = form_register(operand->index_shape, choice->index).reg.value;
		out.mem.scale = FORM_GATHER_SCALE;
		out.mem.size = strcmp(element, "q") == 0 || strcmp(element, "pd") == 0 ? 8 : 4;
	} else if (operand->shape == SHAPE_ADDRESS) {
		out.mem.base = form_register(SHAPE_R64, choice->numbers[position]).reg.value;
		if (operand->scale)
			out.mem.index = form_register(SHAPE_R64, choice->index).reg.value;
		out.mem.scale = operand->scale;
		out.mem.displacement = operand->displaced ? DISPLACEMENT : 0;
		out.mem.size = 8;
	}
	return out;
}

static ZydisEncoderOperand encoder_operand(const struct insn_form *form, size_t position,
					   const struct form_choice *choice)
{
	const struct form_operand *operand = &form->operands[position];
	ZydisEncoderOperand out = { .type = ZYDIS_OPERAND_TYPE_REGISTER };

	if (operand->shape >= SHAPE_MEMORY)
		return memory_operand(form, position, choice);
	if (operand->shape >= SHAPE_ONE) {
		out.type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
		out.imm.s = immediate_value(form, operand);
	} else if (operand->shape == SHAPE_CL) {
		out.reg.value = ZYDIS_REGISTER_CL;
	} else {
		out.reg.value = form_register(operand->shape, choice->numbers[position]).reg.value;
		out.reg.is4 = operand->in_immediate;
	}
	return out;
}

void form_request(const struct insn_form *form, const struct form_choice *choice,
		  ZydisEncoderRequest *request)
{
	*request = (ZydisEncoderRequest){
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		.allowed_encodings = encodings[form->encoding].encodable,
		.mnemonic = form->mnemonic,
		.prefixes = form->locked ? ZYDIS_ATTRIB_HAS_LOCK : 0,
	};
	for (size_t i = 0; i < form->operand_count; i++) {
		request->operands[request->operand_count++] = encoder_operand(form, i, choice);
		if (i == 0 && form->has_mask_field)
			request->operands[request->operand_count++] = (ZydisEncoderOperand){
				.type = ZYDIS_OPERAND_TYPE_REGISTER,
				.reg.value = form_register(SHAPE_K,
							   form->masked ? FORM_MASK_REGISTER : 0)
						     .reg.value,
			};
	}
}
