/* The instructions that a loop repeats: which registers each use of the form gets, and what stands
 * between the uses. */
#pragma once

#include "limits/cpu/insn/form.h"

enum body_kind {
	BODY_THROUGHPUT,   /* independent uses */
	BODY_CHAIN,	   /* each result is the next use's `operand` */
	BODY_HIDDEN_CHAIN, /* through a register that the form doesn't name, as mul's rax */
	BODY_ROUND_TRIP,   /* as a chain, with a move back to the register file of `operand` */
	BODY_POINTER_CHASE,
};

struct body_plan {
	const struct insn_form *form;
	enum body_kind kind;
	size_t operand;
	bool fast_values;
	bool padded;   /* NOPs between the links of a chain */
	bool unchains; /* resets the flags and hidden registers that would link independent uses */
};

enum body_start { START_UNUSED, START_WORKING, START_CONSTANT, START_HIDDEN, START_INDEXES };

/* One period of the loop. */
struct insn_body {
	struct assembler code;
	unsigned uses;	 /* of the form */
	unsigned chains; /* that a throughput loop's uses fall into, if they read their destination
			  */
	enum body_start starts[FILE_COUNT][32]; /* what each register must hold on entry */
	ZydisMnemonic way_back;			/* of a round trip */
};

/* Whether a result in one register file can be moved to another. */
bool body_has_way_back(enum form_file from, enum form_file to);

/* Whether `unchains` would add anything. */
bool body_needs_unchaining(const struct insn_form *form);

/* Release body->code.bytes with free(). */
void body_build(const struct body_plan *plan, struct insn_body *body);
