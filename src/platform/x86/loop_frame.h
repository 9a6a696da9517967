/* The function around a generated loop, in the form that timing/code_timing.h calls:
 *
 *     entry:  push rbx, rbp, r12 ... r15
 *             (the caller's set-up)
 *             lfence
 *             test rdi, rdi
 *             jz   exit
 *             .p2align 6
 *     body:   (the caller's body)
 *             dec  rdi
 *             jnz  body
 *     exit:   pop  r15 ... rbx
 *             ret
 *
 * rsi points to the loop's data. Every register but rdi and rsp is free. */
#pragma once

#include "platform/x86/assembler.h"

struct loop_frame {
	bool uses_mmx; /* these two are the caller's to set */
	bool uses_avx;

	size_t exit; /* places in the code */
	size_t entry;
	size_t body;
};

void loop_frame_begin_set_up(struct assembler *out, struct loop_frame *frame);
void loop_frame_begin_body(struct assembler *out, struct loop_frame *frame);
void loop_frame_end(struct assembler *out, const struct loop_frame *frame);
