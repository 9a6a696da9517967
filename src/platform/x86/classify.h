/* The one instruction classifier: what work an x86-64 instruction does.
 * It allocates nothing and calls only Zydis, because it also runs inside the translator. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

#include "platform/x86/width.h"

struct x86_instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

enum x86_kind {
	X86_KIND_OTHER,	       /* general registers, masks, control flow */
	X86_KIND_FLOAT,	       /* floating-point arithmetic: the only kind with FLOPs */
	X86_KIND_SIMD_INTEGER, /* integer arithmetic on vector registers or tiles */
	X86_KIND_SIMD_MOVE,    /* moves, shuffles, bit logic, comparisons and conversions of them */
};

enum x86_precision { X86_FP64, X86_FP32, X86_FP16, X86_BF16, X86_X87, X86_PRECISION_COUNT };

enum x86_extension {
	X86_EXTENSION_BASE,
	X86_EXTENSION_X87,
	X86_EXTENSION_MMX,
	X86_EXTENSION_SSE,
	X86_EXTENSION_AVX,
	X86_EXTENSION_AVX2,
	X86_EXTENSION_FMA,
	X86_EXTENSION_AVX512,
	X86_EXTENSION_AMX,
	X86_EXTENSION_COUNT,
};

/* Why the work of one execution is not the fixed figure in its class. */
enum x86_variable {
	X86_FIXED,
	X86_BY_OPMASK,	    /* in proportion to the active ones of `lanes` bits of a k register */
	X86_BY_VECTOR_MASK, /* the same, by the sign bits of `lanes` elements of a vector register
			     */
	X86_BY_REPEAT,	    /* a rep string: the figures are for one element */
	X86_BY_TILE_SHAPE,  /* AMX: the tile configuration decides; the figures are 0 */
};

struct x86_class {
	enum x86_kind kind;
	enum x86_width width; /* of the widest register; scalar for one floating-point element */
	enum x86_extension extension;
	enum x86_precision precision; /* for X86_KIND_FLOAT */
	bool fused;		      /* multiplies and adds at once: FMA and dot products */
	bool non_temporal;	      /* its store bypasses the caches */
	bool spins;		      /* pause and its kin */

	/* With every lane active. Add, subtract, multiply, divide, square root, minimum, maximum
	 * and the reciprocal approximations are one FLOP a lane; a fused multiply-add is two. */
	uint32_t flops;
	uint32_t load_bytes;
	uint32_t store_bytes;

	enum x86_variable variable;
	bool bytes_vary; /* otherwise only the FLOPs do, as when one element is broadcast */
	uint8_t lanes;
};

/* False if the bytes are cut short or are no instruction that Zydis knows. */
bool x86_decode(const void *code, size_t size_bytes, struct x86_instruction *instruction);

struct x86_class x86_classify(const struct x86_instruction *instruction);

/* As documents spell it: "AVX-512". */
const char *x86_extension_name(enum x86_extension extension);
