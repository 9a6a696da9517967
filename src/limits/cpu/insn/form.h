/* A form: an x86-64 instruction with the kinds of its operands, as `vaddpd ymm, ymm, ymm`. */
#pragma once

#include "platform/x86/assembler.h"
#include "platform/x86/classify.h"

#define FORM_OPERANDS_MAX 5
#define FORM_MASK_REGISTER 1 /* a masked form is run under k1 */
#define FORM_GATHER_SCALE 8

enum form_file { FILE_GPR, FILE_VECTOR, FILE_MASK, FILE_MMX, FILE_COUNT, FILE_NONE = FILE_COUNT };

enum form_shape {
	SHAPE_R8,
	SHAPE_R16,
	SHAPE_R32,
	SHAPE_R64,
	SHAPE_XMM,
	SHAPE_YMM,
	SHAPE_ZMM,
	SHAPE_K,
	SHAPE_MM,
	SHAPE_CL,
	SHAPE_ONE, /* the count of `shl r64, 1` */
	SHAPE_IMMEDIATE,
	SHAPE_MEMORY,
	SHAPE_GATHER,  /* memory with a vector of indexes, as gathers and scatters have */
	SHAPE_ADDRESS, /* of lea */
};

struct form_operand {
	enum form_shape shape;
	unsigned bits; /* of an immediate, of memory, or of one index of a gather */
	bool reads;    /* also if it is only written in part or on a condition */
	bool writes;
	bool is_signed;		     /* an immediate */
	bool in_immediate;	     /* a register whose number is the last byte */
	enum form_shape index_shape; /* of a gather */
	unsigned scale;		     /* of an address; 0 if it has no index */
	bool displaced;		     /* likewise */
};

struct insn_form {
	char name[64];
	ZydisMnemonic mnemonic;
	ZydisInstructionEncoding encoding;
	struct form_operand operands[FORM_OPERANDS_MAX];
	size_t operand_count;
	ZydisElementType element_type; /* of its last vector or memory source */
	bool has_mask_field;
	bool masked;
	bool locked;
	bool same_register;

	/* What it uses without naming it. The masks have a bit for each general register. */
	uint16_t hidden_reads;
	uint16_t hidden_writes;
	bool hidden_xmm0;
	bool carries_flags; /* reads a flag that it also writes */

	const char *extension;
	bool supported; /* by this CPU and kernel */
	const struct insn_recipe *recipe;
};

/* Register numbers for one use of a form. For an address, `numbers` holds the base. */
struct form_choice {
	unsigned numbers[FORM_OPERANDS_MAX];
	unsigned index;	  /* of an address or a gather */
	int displacement; /* of memory, whose base is always rsi */
};

/* Fills all but the name and the last three fields. False if an operand has no shape of ours. */
bool form_from_instruction(const struct x86_instruction *instruction, struct insn_form *form);
void form_set_name(struct insn_form *form);

void form_request(const struct insn_form *form, const struct form_choice *choice,
		  ZydisEncoderRequest *request);

enum form_file form_file_of(enum form_shape shape);
ZydisEncoderOperand form_register(enum form_shape shape, unsigned number);
bool form_has_shape(const struct insn_form *form, enum form_shape shape);
bool form_uses_memory(const struct insn_form *form);

/* SHAPE_XMM to SHAPE_ZMM, or SHAPE_R64 if it has no vector register. */
enum form_shape form_widest(const struct insn_form *form);

/* "legacy", "vex", "evex" or "xop". */
const char *form_encoding_name(const struct insn_form *form);
