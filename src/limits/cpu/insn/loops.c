#include "limits/cpu/insn/loops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/insn/recipes.h"
#include "platform/x86/loop_frame.h"

/* Long enough to hide the loop's own branch, and short enough for any micro-op cache. */
#define THROUGHPUT_USES 200
#define CHAIN_USES 120

_Static_assert(sizeof(struct values_block) <= CODE_TIMING_DATA_BYTES, "the values must fit");

static bool uses_file(const struct insn_body *body, enum form_file file)
{
	for (size_t i = 0; i < ARRAY_LENGTH(body->starts[file]); i++)
		if (body->starts[file][i] != START_UNUSED)
			return true;
	return false;
}

static size_t vector_offset(const struct insn_form *form, enum body_start start)
{
	if (start == START_WORKING)
		return offsetof(struct values_block, working);
	if (start == START_CONSTANT)
		return offsetof(struct values_block, constant);
	for (size_t i = 0; i < form->operand_count; i++)
		if (form->operands[i].shape == SHAPE_GATHER && form->operands[i].bits == 64)
			return offsetof(struct values_block, indexes_64);
	return offsetof(struct values_block, indexes_32);
}

/* By a load, which leaves no mark of the integer or the floating-point domain on the register. */
static void set_vector(struct assembler *out, const struct insn_form *form, unsigned number,
		       enum body_start start)
{
	enum form_shape shape = form_widest(form) < SHAPE_XMM ? SHAPE_XMM : form_widest(form);
	ZydisEncoderOperand target = form_register(shape, number);
	ZydisEncoderOperand source =
		assembler_at(RSI, vector_offset(form, start), 16U << (shape - SHAPE_XMM));

	if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		ASSEMBLE(out, MOVUPS, target, source);
	else if (shape == SHAPE_ZMM || number >= 16)
		ASSEMBLE(out, VMOVUPS, target, form_register(SHAPE_K, 0), source);
	else
		ASSEMBLE(out, VMOVUPS, target, source);
}

static void set_registers(struct assembler *out, const struct body_plan *plan,
			  const struct insn_body *body)
{
	struct insn_values values = values_choose(plan->form, plan->fast_values);
	const ZydisEncoderOperand k0 = form_register(SHAPE_K, 0);

	for (unsigned number = 0; number < ARRAY_LENGTH(body->starts[0]); number++) {
		enum body_start start = body->starts[FILE_VECTOR][number];

		if (start)
			set_vector(out, plan->form, number, start);
		start = body->starts[FILE_MMX][number];
		if (start)
			ASSEMBLE(out, MOVQ, form_register(SHAPE_MM, number),
				 assembler_at(RSI, vector_offset(plan->form, start), 8));
		if (body->starts[FILE_MASK][number])
			ASSEMBLE(out, KXNORW, form_register(SHAPE_K, number), k0, k0);
	}
	for (unsigned number = 0; number < GPR_COUNT; number++) {
		enum body_start start = body->starts[FILE_GPR][number];

		if (start == START_HIDDEN)
			assembler_set_gpr(out, number, values.hidden[number]);
		else if (start)
			assembler_set_gpr(out, number,
					  start == START_CONSTANT ? values.constant :
								    values.working);
	}
	if (plan->kind == BODY_POINTER_CHASE)
		ASSEMBLE(out, MOV, assembler_at(RSI, 0, 8), form_register(SHAPE_R64, RSI));
}

static void assemble_loop(struct assembler *out, struct insn_loop *loop,
			  const struct insn_body *body)
{
	struct loop_frame frame = {
		.uses_mmx = uses_file(body, FILE_MMX),
		.uses_avx = uses_file(body, FILE_VECTOR) &&
			    loop->plan.form->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY,
	};

	loop_frame_begin_set_up(out, &frame);
	loop->timed.entry = frame.entry;
	loop->set_up = out->size;
	set_registers(out, &loop->plan, body);
	loop->set_up_end = out->size;

	loop_frame_begin_body(out, &frame);
	loop->body = frame.body;
	assembler_add_bytes(out, body->code.bytes, body->code.size);
	for (unsigned i = 1; i < loop->periods; i++)
		assembler_repeat(out, loop->body, loop->period_bytes);
	loop_frame_end(out, &frame);
}

static enum cpu_width width_of(const struct insn_form *form)
{
	enum form_shape shape = form_widest(form);

	return shape == SHAPE_ZMM ? CPU_WIDTH_512 :
	       shape == SHAPE_YMM ? CPU_WIDTH_256 :
				    CPU_WIDTH_128;
}

static void add_loop(struct insn_loops *loops, const struct body_plan *plan)
{
	struct insn_loop *loop = ARRAY_APPEND(loops->items, loops->count);
	unsigned wanted = plan->kind == BODY_THROUGHPUT ? THROUGHPUT_USES : CHAIN_USES;
	struct insn_body body;

	body_build(plan, &body);
	loop->plan = *plan;
	loop->periods = (wanted + body.uses - 1) / body.uses;
	loop->period_bytes = body.code.size;
	loop->timed.uses = loop->periods * body.uses;
	loop->timed.width = width_of(plan->form);
	loop->chains = body.chains;
	loop->way_back = body.way_back;
	loops->code.failed = body.code.failed;
	if (!body.code.failed)
		assemble_loop(&loops->code, loop, &body);
	loop->unencodable = loops->code.failed;
	free(body.code.bytes);
}

static void add_chain(struct insn_loops *loops, struct body_plan plan, size_t operand)
{
	plan.kind = BODY_CHAIN;
	plan.operand = operand;
	add_loop(loops, &plan);
	plan.padded = true;
	if (form_file_of(plan.form->operands[0].shape) != FILE_GPR &&
	    !recipe_depends_on_values(plan.form->recipe))
		add_loop(loops, &plan);
}

/* A chain through each source in the result's register file, and a round trip from the first that
 * is in another. */
static void add_operand_chains(struct insn_loops *loops, struct body_plan plan)
{
	const struct insn_form *form = plan.form;
	enum form_file result = form_file_of(form->operands[0].shape);
	size_t sources[FORM_OPERANDS_MAX], count = 0, foreign = 0;

	for (size_t i = 0; i < form->operand_count; i++) {
		enum form_file file = form_file_of(form->operands[i].shape);

		if (form->operands[i].reads && file == result)
			sources[count++] = i;
		else if (form->operands[i].reads && !foreign && body_has_way_back(result, file))
			foreign = i;
	}
	for (size_t i = 0; i < count; i++)
		if (form->recipe->chain == CHAIN_EACH ||
		    i == (form->recipe->chain == CHAIN_FIRST ? 0 : count - 1))
			add_chain(loops, plan, sources[i]);
	plan.kind = BODY_ROUND_TRIP;
	plan.operand = foreign;
	if (foreign)
		add_loop(loops, &plan);
}

static void add_latency_loops(struct insn_loops *loops, struct body_plan plan)
{
	const struct insn_form *form = plan.form;

	if (text_equal(form->name, "mov r64, m64")) {
		plan.kind = BODY_POINTER_CHASE;
		add_loop(loops, &plan);
	} else if (form_uses_memory(form)) {
		return;
	} else if (form->same_register) {
		add_chain(loops, plan, 0);
	} else if (form->operand_count && form->operands[0].writes) {
		add_operand_chains(loops, plan);
	} else if (form->hidden_reads & form->hidden_writes) {
		plan.kind = BODY_HIDDEN_CHAIN;
		add_loop(loops, &plan);
	}
}

/* The resets cost time of their own, so the plain loop may still be the faster. */
static void add_form(struct insn_loops *loops, const struct insn_form *form, bool fast_values)
{
	struct body_plan plan = { .form = form, .fast_values = fast_values };

	add_latency_loops(loops, plan);
	plan.kind = BODY_THROUGHPUT;
	add_loop(loops, &plan);
	plan.unchains = true;
	if (body_needs_unchaining(form))
		add_loop(loops, &plan);
}

void loops_build(const struct insn_selection *selection, struct insn_loops *loops)
{
	*loops = (struct insn_loops){ 0 };
	for (size_t i = 0; i < selection->count; i++) {
		add_form(loops, selection->forms[i], false);
		if (recipe_depends_on_values(selection->forms[i]->recipe))
			add_form(loops, selection->forms[i], true);
	}
}

static void fill_values(const void *subject, void *data)
{
	const struct body_plan *plan = subject;

	values_fill(plan->form, plan->fast_values, data);
}

int loops_measure(struct insn_loops *loops, struct code_timing_plan plan, struct error *err)
{
	int rc;

	plan.code = loops->code.bytes;
	plan.code_bytes = loops->code.size;
	plan.fill_data = fill_values;
	for (size_t i = 0; i < loops->count; i++) {
		struct insn_loop *loop = &loops->items[i];

		loop->timed.subject = &loop->plan;
		if (!loop->unencodable)
			*ARRAY_APPEND(plan.loops, plan.loop_count) = &loop->timed;
	}
	rc = code_timing_measure(&plan, err);
	free(plan.loops);
	return rc;
}

void loops_release(struct insn_loops *loops)
{
	free(loops->items);
	free(loops->code.bytes);
	*loops = (struct insn_loops){ 0 };
}

size_t loops_end_of_form(const struct insn_loops *loops, size_t first)
{
	size_t end = first;

	while (end < loops->count && loops->items[end].plan.form == loops->items[first].plan.form)
		end++;
	return end;
}
