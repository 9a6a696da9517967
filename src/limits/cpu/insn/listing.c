#include "limits/cpu/insn/listing.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/insn/recipes.h"
#include "platform/x86/format.h"

static void print_code(FILE *out, const uint8_t *code, size_t size)
{
	struct x86_instruction instruction;
	char text[128];

	for (size_t at = 0; at < size && x86_decode(code + at, size - at, &instruction);
	     at += instruction.info.length) {
		x86_format(&instruction, X86_NO_ADDRESS, text, sizeof(text));
		fprintf(out, "    %s\n", text);
	}
}

static void print_purpose(FILE *out, const struct insn_loop *loop)
{
	const struct body_plan *plan = &loop->plan;

	if (plan->kind == BODY_THROUGHPUT)
		fputs("# Reciprocal throughput", out);
	else if (plan->kind == BODY_ROUND_TRIP)
		fprintf(out, "# Round trip from operand %zu", plan->operand + 1);
	else if (plan->kind == BODY_CHAIN && !plan->form->same_register)
		fprintf(out, "# Latency from operand %zu", plan->operand + 1);
	else
		fputs("# Latency", out);
	if (plan->padded)
		fputs(", with gaps", out);
	if (plan->unchains)
		fputs(", with its hidden inputs reset", out);
	if (recipe_depends_on_values(plan->form->recipe))
		fputs(plan->fast_values ? ", on fast values" : ", on slow values", out);
	if (loop->timed.pace.clean_count && !loop->timed.pace.disturbed)
		fprintf(out, ": %.2f cycles each", loop->timed.pace.cycles);
	else if (loop->timed.pace.disturbed && loop->timed.pace.cycles > 0)
		fprintf(out, ": disturbed, perhaps %.2f cycles each", loop->timed.pace.cycles);
	fputc('\n', out);
}

static void print_loop(FILE *out, const struct insn_loop *loop, const uint8_t *code)
{
	struct insn_values values = values_choose(loop->plan.form, loop->plan.fast_values);

	print_purpose(out, loop);
	if (form_widest(loop->plan.form) >= SHAPE_XMM)
		fprintf(out, "# [rsi+%#zx] repeats %#lx, and [rsi+%#zx] %#lx\n",
			offsetof(struct values_block, working),
			(unsigned long)values.vector_working,
			offsetof(struct values_block, constant),
			(unsigned long)values.vector_constant);
	print_code(out, code + loop->set_up, loop->set_up_end - loop->set_up);
	fprintf(out, "1:  .rept %u\n", loop->periods);
	print_code(out, code + loop->body, loop->period_bytes);
	fputs("    .endr\n    dec rdi\n    jnz 1b\n", out);
}

static void add_form(const struct insn_loops *loops, size_t first, size_t end,
		     struct document *document)
{
	const struct insn_form *form = loops->items[first].plan.form;
	char *name = text_format("%s (%s)", form->name, form_encoding_name(form)), *text = NULL;
	size_t size = 0;
	FILE *out = memory_require(open_memstream(&text, &size));

	for (size_t i = first; i < end; i++) {
		if (i > first)
			fputc('\n', out);
		if (!loops->items[i].unencodable)
			print_loop(out, &loops->items[i], loops->code.bytes);
	}
	fclose(out);
	document_add_listing(document, name, name, text);
	free(name);
	free(text);
}

void listing_add_loops(const struct insn_loops *loops, struct document *document)
{
	for (size_t first = 0, end; first < loops->count; first = end) {
		end = loops_end_of_form(loops, first);
		add_form(loops, first, end, document);
	}
}
