/* The opcodes are those of the instruction set reference in NVIDIA's CUDA Binary Utilities. */
#include "platform/cuda/instruction.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define WARP 32
#define WARPGROUP 128
#define LONGEST_OPCODE 96

static const struct arithmetic {
	const char *name;
	enum cuda_precision precision;
	unsigned lanes;
	bool is_fused;
} arithmetic[] = {
	{ "FFMA", CUDA_FP32, 1, true },	  { "FADD", CUDA_FP32, 1, false },
	{ "FMUL", CUDA_FP32, 1, false },  { "FFMA2", CUDA_FP32, 2, true },
	{ "FADD2", CUDA_FP32, 2, false }, { "FMUL2", CUDA_FP32, 2, false },
	{ "DFMA", CUDA_FP64, 1, true },	  { "DADD", CUDA_FP64, 1, false },
	{ "DMUL", CUDA_FP64, 1, false },  { "HFMA2", CUDA_FP16, 2, true },
	{ "HADD2", CUDA_FP16, 2, false }, { "HMUL2", CUDA_FP16, 2, false },
};

static const struct matrix {
	const char *name;
	enum cuda_precision precision;
	unsigned threads; /* that share one product */
} matrices[] = {
	{ "HMMA", CUDA_FP16, WARP },	   { "DMMA", CUDA_FP64, WARP },
	{ "QMMA", CUDA_FP8, WARP },	   { "IMMA", CUDA_INT8, WARP },
	{ "HGMMA", CUDA_FP16, WARPGROUP }, { "QGMMA", CUDA_FP8, WARPGROUP },
	{ "IGMMA", CUDA_INT8, WARPGROUP },
};

/* "HMMA.16816.F32." is the name "HMMA", and the suffixes ".16816.F32.". */
struct opcode {
	char name[LONGEST_OPCODE];
	char suffixes[LONGEST_OPCODE];
	const char *operands;
};

static struct opcode read_opcode(const char *text)
{
	struct opcode opcode;
	int name_length, length;

	text += strspn(text, " \t{");
	if (*text == '@')
		text += strcspn(text, " ");
	text += strspn(text, " ");
	name_length = (int)strcspn(text, ". ;");
	length = (int)strcspn(text, " ;");
	snprintf(opcode.name, sizeof(opcode.name), "%.*s", name_length, text);
	snprintf(opcode.suffixes, sizeof(opcode.suffixes), "%.*s.", length - name_length,
		 text + name_length);
	opcode.operands = text + length + strspn(text + length, " ");
	return opcode;
}

static enum cuda_precision precision_of(const struct opcode *opcode, enum cuda_precision usual)
{
	if (strstr(opcode->suffixes, ".BF16"))
		return CUDA_BF16;
	return strstr(opcode->suffixes, ".TF32") ? CUDA_TF32 : usual;
}

/* The compiler loads constants by multiplying zeroes, and widens fp16 by adding it to zero. */
static struct sass_meaning classify_arithmetic(const struct opcode *opcode,
					       const struct arithmetic *row)
{
	if (row->precision == CUDA_FP16 &&
	    (strstr(opcode->operands, " -RZ, RZ,") || strstr(opcode->suffixes, ".F32.")))
		return (struct sass_meaning){ .kind = SASS_OTHER };
	return (struct sass_meaning){ .kind = SASS_ARITHMETIC,
				      .precision = precision_of(opcode, row->precision),
				      .flops = row->lanes * (row->is_fused ? 2 : 1),
				      .is_fused = row->is_fused };
}

/* M times N times K, from "64x128x16", or from "16816" and "884", where N is 8. 0 if it has none.
 */
static double volume_of(const char *suffixes)
{
	const char *shape = suffixes;
	double volume = 1;
	char *end;

	while ((shape = strchr(shape, '.')) && !isdigit((unsigned char)*++shape))
		continue;
	if (!shape)
		return 0;
	if (shape[strspn(shape, "0123456789")] != 'x') {
		const char *depth = strchr(shape + 1, '8');

		return depth ? (*shape == '8' ? 8 : 16) * 8.0 * strtod(depth + 1, NULL) : 0;
	}
	for (; isdigit((unsigned char)*shape); shape = end + (*end == 'x'))
		volume *= (double)strtoul(shape, &end, 10);
	return volume;
}

/* A sparse product skips half of its shape. On Volta a warp does four products at once, in two
 * steps for fp16 sums and four for fp32. One into RZ only serves as a fence. */
static struct sass_meaning classify_matrix(const struct opcode *opcode, const struct matrix *row)
{
	double volume = volume_of(opcode->suffixes);

	if (text_starts_with(opcode->operands, "RZ"))
		return (struct sass_meaning){ .kind = SASS_OTHER };
	if (strstr(opcode->suffixes, ".SP."))
		volume /= 2;
	if (strstr(opcode->suffixes, ".STEP") && !strstr(opcode->suffixes, ".F32."))
		volume *= 2;
	return (struct sass_meaning){ .kind = volume > 0 ? SASS_MATRIX :
							   SASS_MATRIX_OF_UNKNOWN_SHAPE,
				      .precision = precision_of(opcode, row->precision),
				      .flops = 2 * volume / row->threads };
}

static struct sass_meaning classify_shared(const struct opcode *opcode, enum sass_kind kind)
{
	static const struct {
		const char *suffix;
		unsigned bytes;
	} widths[] = { { ".128.", 16 }, { ".64.", 8 }, { "16.", 2 }, { "U8.", 1 }, { "S8.", 1 } };
	struct sass_meaning meaning = { .kind = kind, .bytes = 4 };

	/* LDSM and STSM move one, two or four matrices, with a word of each in a thread. */
	if (text_ends_with(opcode->name, "SM")) {
		meaning.bytes *= text_ends_with(opcode->suffixes, ".4.") ? 4 :
				 text_ends_with(opcode->suffixes, ".2.") ? 2 :
									   1;
		return meaning;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
		if (strstr(opcode->suffixes, widths[i].suffix))
			meaning.bytes = widths[i].bytes;
	return meaning;
}

/* "R8, desc[UR4][R2.64+0x10]". A negative displacement is written "+-0x10". */
static struct sass_meaning classify_global(const struct opcode *opcode, enum sass_kind kind)
{
	const char *address = strstr(opcode->operands, "[R");
	struct sass_meaning meaning = { .kind = kind };
	char *end;

	if (!address)
		return (struct sass_meaning){ .kind = SASS_OTHER };
	meaning.base_register = (unsigned)strtoul(address + strlen("[R"), &end, 10);
	end += strcspn(end, "+]");
	meaning.displacement = *end == '+' ? strtol(end + 1, NULL, 16) : 0;
	return meaning;
}

static bool is_one_of(const struct opcode *opcode, const char *names)
{
	return text_matches_any(names, opcode->name, 0);
}

struct sass_meaning sass_classify(const char *text)
{
	struct opcode opcode = read_opcode(text);

	if (text_matches_any("?*32I", opcode.name, 0))
		opcode.name[strlen(opcode.name) - strlen("32I") - !!strchr(opcode.name, '_')] =
			'\0';
	for (size_t i = 0; i < ARRAY_LENGTH(arithmetic); i++)
		if (text_equal(opcode.name, arithmetic[i].name))
			return classify_arithmetic(&opcode, &arithmetic[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(matrices); i++)
		if (text_equal(opcode.name, matrices[i].name))
			return classify_matrix(&opcode, &matrices[i]);
	if (is_one_of(&opcode, "UTC?MMA OMMA"))
		return (struct sass_meaning){ .kind = SASS_MATRIX_OF_UNKNOWN_SHAPE };
	if (is_one_of(&opcode, "F2F") && strstr(opcode.suffixes, ".F64."))
		return (struct sass_meaning){ .kind = SASS_FP64_CONVERSION };
	if (is_one_of(&opcode, "MUFU F2F F2I I2F FRND POPC FLO BREV"))
		return (struct sass_meaning){ .kind = SASS_SPECIAL };
	if (is_one_of(&opcode, "LDG LD"))
		return classify_global(&opcode, SASS_GLOBAL_LOAD);
	if (is_one_of(&opcode, "STG ST"))
		return classify_global(&opcode, SASS_GLOBAL_STORE);
	if (is_one_of(&opcode, "LDS LDSM"))
		return classify_shared(&opcode, SASS_SHARED_LOAD);
	if (is_one_of(&opcode, "STS STSM LDGSTS"))
		return classify_shared(&opcode, SASS_SHARED_STORE);
	if (is_one_of(&opcode, "ATOMS"))
		return classify_shared(&opcode, SASS_SHARED_ATOMIC);
	return (struct sass_meaning){ .kind = SASS_OTHER };
}
