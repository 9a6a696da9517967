#include "platform/x86/classify.h"

#include <string.h>

#include "base/memory.h"

struct operation {
	const char *stem;
	uint8_t flops_per_lane;
	bool fused;
};

/* Mnemonics without their "v", before a suffix such as "pd". Intel's FP_ARITH_INST_RETIRED events
 * count the same ones. */
static const struct operation vector_operations[] = {
	{ "fmadd", 2, true },  { "fmsub", 2, true }, { "fnmadd", 2, true }, { "fnmsub", 2, true },
	{ "add", 1, false },   { "sub", 1, false },  { "mul", 1, false },   { "div", 1, false },
	{ "sqrt", 1, false },  { "min", 1, false },  { "max", 1, false },   { "rcp", 1, false },
	{ "rsqrt", 1, false }, { "hadd", 1, false }, { "hsub", 1, false },  { "dpp", 2, true },
};

/* A complex number takes two fp16 lanes, and its product four multiplications and two additions. */
static const struct operation complex_operations[] = {
	{ "fmaddc", 4, true },
	{ "fcmaddc", 4, true },
	{ "fmulc", 3, true },
	{ "fcmulc", 3, true },
};

static const char *const x87_stems[] = {
	"fadd", "fiadd", "fsub", "fisub", "fmul", "fimul", "fdiv", "fidiv", "fsqrt",
};

static const char *const integer_stems[] = {
	"padd",	 "psub",   "pmul",   "pmadd",  "pdp",	"pavg",	  "psad", "pabs",  "pmin",  "pmax",
	"phadd", "phsub",  "phmin",  "psign",  "psll",	"psrl",	  "psra", "pshld", "pshrd", "prol",
	"pror",	 "popcnt", "plzcnt", "pclmul", "mpsad", "dbpsad", "aes",  "sha",   "gf2p8",
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool has_stem(const char *name, const char *const *stems, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (name[0] == stems[i][0] && starts_with(name, stems[i]))
			return true;
	return false;
}

static const struct operation *find_operation(const char *name, const struct operation *operations,
					      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (name[0] == operations[i].stem[0] && starts_with(name, operations[i].stem))
			return &operations[i];
	return NULL;
}

bool x86_decode(const void *code, size_t size_bytes, struct x86_instruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size_bytes, &instruction->info,
						   instruction->operands));
}

static enum x86_width register_width(ZydisRegister reg)
{
	if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_XMM31)
		return X86_WIDTH_128;
	if (reg >= ZYDIS_REGISTER_YMM0 && reg <= ZYDIS_REGISTER_YMM31)
		return X86_WIDTH_256;
	if (reg >= ZYDIS_REGISTER_ZMM0 && reg <= ZYDIS_REGISTER_ZMM31)
		return X86_WIDTH_512;
	if (reg >= ZYDIS_REGISTER_TMM0 && reg <= ZYDIS_REGISTER_TMM7)
		return X86_WIDTH_AMX;
	return X86_WIDTH_NONE;
}

static unsigned width_bits(enum x86_width width)
{
	return 128U << (width - X86_WIDTH_128);
}

/* These name an address, but move no data between it and a register. */
static bool only_hints(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_MPX:
		return true;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static void add_access(struct x86_class *class, const ZydisDecodedOperand *operand, unsigned bytes)
{
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
		class->load_bytes += bytes;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		class->store_bytes += bytes;
}

static bool has_opmask(const ZydisDecodedInstruction *info)
{
	return info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
	       info->avx.mask.reg > ZYDIS_REGISTER_K0;
}

/* A gather or scatter has as many lanes as both its indices and its data register can hold. */
static void classify_indexed(struct x86_class *class, const struct x86_instruction *instruction,
			     const ZydisDecodedOperand *memory)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	unsigned index_bits = info->opcode & 1 ? 64 : 32;
	unsigned element_bits = memory->size;
	unsigned widest_bits = index_bits > element_bits ? index_bits : element_bits;

	class->lanes = info->avx.vector_length / widest_bits;
	class->variable = has_opmask(info) ? X86_BY_OPMASK : X86_BY_VECTOR_MASK;
	class->bytes_vary = true;
	add_access(class, memory, class->lanes * element_bits / 8);
}

static void classify_access(struct x86_class *class, const struct x86_instruction *instruction,
			    const ZydisDecodedOperand *memory, const char *name)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		classify_indexed(class, instruction, memory);
		return;
	}
	if (memory->mem.type != ZYDIS_MEMOP_TYPE_MEM)
		return;
	add_access(class, memory, memory->size / 8);
	if (starts_with(name, "maskmovp") || starts_with(name, "pmaskmov")) {
		class->variable = X86_BY_VECTOR_MASK;
		class->bytes_vary = true;
		class->lanes = memory->element_count;
	} else if (starts_with(name, "maskmov")) {
		class->variable = X86_BY_VECTOR_MASK;
		class->bytes_vary = true;
		class->lanes = memory->size / 8;
	} else if (has_opmask(info) && info->avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID) {
		/* The mask selects elements of the result. It selects those in memory as well only
		 * if the instruction suppresses faults on the others, which the "NF" classes do
		 * not. */
		switch (info->meta.exception_class) {
		case ZYDIS_EXCEPTION_CLASS_E1NF:
		case ZYDIS_EXCEPTION_CLASS_E2NF:
		case ZYDIS_EXCEPTION_CLASS_E3NF:
		case ZYDIS_EXCEPTION_CLASS_E4NF:
		case ZYDIS_EXCEPTION_CLASS_E5NF:
		case ZYDIS_EXCEPTION_CLASS_E6NF:
		case ZYDIS_EXCEPTION_CLASS_E9NF:
		case ZYDIS_EXCEPTION_CLASS_E10NF:
		case ZYDIS_EXCEPTION_CLASS_E11NF:
			break;
		default:
			class->variable = X86_BY_OPMASK;
			class->bytes_vary = true;
			class->lanes = memory->element_count;
		}
	}
}

static enum x86_extension extension_of(const ZydisDecodedInstruction *info, enum x86_width width)
{
	switch (info->meta.isa_ext) {
	case ZYDIS_ISA_EXT_X87:
		return X86_EXTENSION_X87;
	case ZYDIS_ISA_EXT_MMX:
		return X86_EXTENSION_MMX;
	case ZYDIS_ISA_EXT_AVX:
		return X86_EXTENSION_AVX;
	case ZYDIS_ISA_EXT_AVX2:
	case ZYDIS_ISA_EXT_AVX2GATHER:
	case ZYDIS_ISA_EXT_AVX_VNNI:
		return X86_EXTENSION_AVX2;
	case ZYDIS_ISA_EXT_FMA:
	case ZYDIS_ISA_EXT_FMA4:
		return X86_EXTENSION_FMA;
	case ZYDIS_ISA_EXT_AVX512EVEX:
	case ZYDIS_ISA_EXT_AVX512VEX:
		return X86_EXTENSION_AVX512;
	case ZYDIS_ISA_EXT_AMX_BF16:
	case ZYDIS_ISA_EXT_AMX_INT8:
	case ZYDIS_ISA_EXT_AMX_TILE:
		return X86_EXTENSION_AMX;
	default:
		break;
	}
	if (width == X86_WIDTH_NONE)
		return X86_EXTENSION_BASE;
	if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return X86_EXTENSION_AVX512;
	return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? X86_EXTENSION_SSE :
								     X86_EXTENSION_AVX;
}

static void classify_tile(struct x86_class *class, const ZydisDecodedInstruction *info)
{
	class->kind = X86_KIND_SIMD_MOVE;
	if (info->mnemonic == ZYDIS_MNEMONIC_TILEZERO)
		return;
	class->variable = X86_BY_TILE_SHAPE;
	class->load_bytes = 0;
	class->store_bytes = 0;
	if (info->meta.isa_ext == ZYDIS_ISA_EXT_AMX_BF16) {
		class->kind = X86_KIND_FLOAT;
		class->precision = X86_BF16;
		class->fused = true;
	} else if (info->meta.isa_ext == ZYDIS_ISA_EXT_AMX_INT8) {
		class->kind = X86_KIND_SIMD_INTEGER;
	} else {
		class->bytes_vary = true;
	}
}

static void set_arithmetic(struct x86_class *class, const ZydisDecodedInstruction *info,
			   const struct operation *operation, unsigned lanes)
{
	class->kind = X86_KIND_FLOAT;
	class->fused = operation->fused;
	class->flops = lanes * operation->flops_per_lane;
	if (has_opmask(info)) {
		class->variable = X86_BY_OPMASK;
		class->lanes = lanes;
	}
}

/* movd, movq, and conversions to an integer register. */
static bool moves_one_integer(const char *name, size_t length)
{
	return (length == 4 && starts_with(name, "mov")) ||
	       (starts_with(name, "cvt") && strcmp(name + length - 2, "si") == 0);
}

static void classify_vector(struct x86_class *class, const ZydisDecodedInstruction *info,
			    const char *name)
{
	static const unsigned element_bits[] = {
		[X86_FP64] = 64, [X86_FP32] = 32, [X86_FP16] = 16
	};
	size_t length = strlen(name);
	char packing = name[length - 2];
	char format = name[length - 1];
	const struct operation *operation;
	unsigned bits = width_bits(class->width);

	class->kind = has_stem(name, integer_stems, ARRAY_LENGTH(integer_stems)) ?
			      X86_KIND_SIMD_INTEGER :
			      X86_KIND_SIMD_MOVE;
	if (info->mnemonic == ZYDIS_MNEMONIC_VDPBF16PS) {
		class->precision = X86_BF16;
		set_arithmetic(class, info, &(struct operation){ NULL, 4, true }, bits / 32);
		return;
	}
	if (moves_one_integer(name, length))
		class->width = X86_WIDTH_SCALAR;
	if (name[0] == 'p' || (packing != 's' && packing != 'p') || !strchr("dsh", format))
		return;
	class->precision = format == 'd' ? X86_FP64 : format == 's' ? X86_FP32 : X86_FP16;
	if (packing == 's' && !starts_with(name, "broadcast")) {
		class->width = X86_WIDTH_SCALAR;
		bits = element_bits[class->precision];
	}
	operation = find_operation(name, complex_operations, ARRAY_LENGTH(complex_operations));
	if (operation) {
		struct operation pair = { NULL, 2 * operation->flops_per_lane, true };

		set_arithmetic(class, info, &pair, packing == 's' ? 1 : bits / 32);
		return;
	}
	operation = find_operation(name, vector_operations, ARRAY_LENGTH(vector_operations));
	if (operation)
		set_arithmetic(class, info, operation, bits / element_bits[class->precision]);
}

struct x86_class x86_classify(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *mnemonic = ZydisMnemonicGetString(info->mnemonic);
	const char *name = mnemonic + (mnemonic[0] == 'v');
	struct x86_class class = { 0 };

	for (size_t i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		enum x86_width width = X86_WIDTH_NONE;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			width = register_width(operand->reg.value);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !only_hints(info))
			classify_access(&class, instruction, operand, name);
		if (width > class.width)
			class.width = width;
	}
	class.extension = extension_of(info, class.width);
	class.non_temporal = class.store_bytes &&
			     (starts_with(name, "movnt") || starts_with(name, "movdir") ||
			      starts_with(name, "maskmovdqu") || starts_with(name, "maskmovq"));
	class.spins =
		info->mnemonic == ZYDIS_MNEMONIC_PAUSE || info->mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
		info->mnemonic == ZYDIS_MNEMONIC_UMWAIT || info->mnemonic == ZYDIS_MNEMONIC_MWAITX;

	if (info->meta.category == ZYDIS_CATEGORY_STRINGOP &&
	    info->attributes &
		    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
		class.variable = X86_BY_REPEAT;
		class.bytes_vary = true;
	} else if (class.width == X86_WIDTH_AMX) {
		classify_tile(&class, info);
	} else if (class.width != X86_WIDTH_NONE) {
		classify_vector(&class, info, name);
	} else if (class.extension == X86_EXTENSION_X87 &&
		   has_stem(name, x87_stems, ARRAY_LENGTH(x87_stems))) {
		class.kind = X86_KIND_FLOAT;
		class.width = X86_WIDTH_SCALAR;
		class.precision = X86_X87;
		class.flops = 1;
	}
	return class;
}

const char *x86_extension_name(enum x86_extension extension)
{
	static const char *const names[] = {
		"base", "x87", "MMX", "SSE", "AVX", "AVX2", "FMA", "AVX-512", "AMX",
	};

	return names[extension];
}
