#include "platform/x86/loop_frame.h"

#include "base/memory.h"

#define CACHE_LINE_BYTES 64

static const enum x86_gpr callee_saved[] = { RBX, RBP, R12, R13, R14, R15 };

/* Dirty upper halves would slow the legacy SSE code that comes next. */
static void add_exit(struct assembler *out, const struct loop_frame *frame)
{
	if (frame->uses_mmx)
		assembler_add(out, ZYDIS_MNEMONIC_EMMS, NULL, 0);
	if (frame->uses_avx)
		assembler_add(out, ZYDIS_MNEMONIC_VZEROUPPER, NULL, 0);
	for (size_t i = ARRAY_LENGTH(callee_saved); i-- > 0;)
		ASSEMBLE(out, POP, assembler_gpr(callee_saved[i]));
	assembler_add(out, ZYDIS_MNEMONIC_RET, NULL, 0);
}

/* A copy of the exit comes first, so that the jump to it goes backwards, to a known place. */
void loop_frame_begin_set_up(struct assembler *out, struct loop_frame *frame)
{
	frame->exit = out->size;
	add_exit(out, frame);
	frame->entry = out->size;
	for (size_t i = 0; i < ARRAY_LENGTH(callee_saved); i++)
		ASSEMBLE(out, PUSH, assembler_gpr(callee_saved[i]));
}

void loop_frame_begin_body(struct assembler *out, struct loop_frame *frame)
{
	assembler_add(out, ZYDIS_MNEMONIC_LFENCE, NULL, 0);
	ASSEMBLE(out, TEST, assembler_gpr(RDI), assembler_gpr(RDI));
	assembler_add_branch(out, X86_IF_ZERO, (int64_t)frame->exit);
	assembler_align(out, CACHE_LINE_BYTES);
	frame->body = out->size;
}

void loop_frame_end(struct assembler *out, const struct loop_frame *frame)
{
	ASSEMBLE(out, DEC, assembler_gpr(RDI));
	assembler_add_branch(out, X86_IF_NOT_ZERO, (int64_t)frame->body);
	add_exit(out, frame);
}
