/* Swaps all of hwassay's registers for a replay's, and back, with the timer read in between. */
#include "assay/causes/replay_gate.h"

#define GENERAL rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define ARITHMETIC_FLAGS 0x8d5

	.bss
	.p2align 6
general:	.zero 128
next_pc:	.zero 8
own_stack:	.zero 8
own_fs:		.zero 8
start_ticks:	.zero 8

	.text
	.globl replay_gate_enter, replay_gate_exit, replay_gate_signal
	.hidden replay_gate_enter, replay_gate_exit, replay_gate_signal

	.type replay_gate_enter, @function
replay_gate_enter:
	.irp reg, rbx, rbp, r12, r13, r14, r15, rdi
	push %\reg
	.endr
	push %rax
	stmxcsr (%rsp)
	fnstcw 4(%rsp)
	mov %rsp, own_stack(%rip)
	rdfsbase %rax
	mov %rax, own_fs(%rip)
	mov REPLAY_FS_BASE(%rdi), %rax
	wrfsbase %rax
	mov REPLAY_PC(%rdi), %rax
	mov %rax, next_pc(%rip)
	mov $REPLAY_COMPONENTS, %eax
	xor %edx, %edx
	xrstor64 REPLAY_VECTORS(%rdi)
	mov REPLAY_FLAGS(%rdi), %rax
	and $ARITHMETIC_FLAGS, %eax
	push %rax
	popfq
	mfence
	lfence
	rdtsc
	mov %eax, start_ticks(%rip)
	mov %edx, start_ticks + 4(%rip)
	.set at, 0
	.irp reg, GENERAL
	.ifnc \reg, rdi
	mov at(%rdi), %\reg
	.endif
	.set at, at + 8
	.endr
	mov 7 * 8(%rdi), %rdi
	lfence
	jmp *next_pc(%rip)

replay_gate_exit:
	.set at, 0
	.irp reg, GENERAL
	mov %\reg, general + at(%rip)
	.set at, at + 8
	.endr
	lfence
	rdtsc
	mov own_stack(%rip), %rsp
	mov 8(%rsp), %rdi
	pushfq
	popq REPLAY_FLAGS(%rdi)
	shl $32, %rdx
	lea (%rax, %rdx), %r8
	sub start_ticks(%rip), %r8
	mov $REPLAY_COMPONENTS, %eax
	xor %edx, %edx
	xsave64 REPLAY_VECTORS(%rdi)
	lea general(%rip), %rsi
	mov $16, %ecx
	rep movsq
	mov own_fs(%rip), %rax
	wrfsbase %rax
	vzeroupper
	fninit
	ldmxcsr (%rsp)
	fldcw 4(%rsp)
	pop %rax
	.irp reg, rdi, r15, r14, r13, r12, rbp, rbx
	pop %\reg
	.endr
	mov %r8, %rax
	ret
	.size replay_gate_enter, . - replay_gate_enter

	.type replay_gate_signal, @function
replay_gate_signal:
	mov own_fs(%rip), %rax
	test %rax, %rax
	jz 1f
	wrfsbase %rax
1:	jmp replay_abandon
	.size replay_gate_signal, . - replay_gate_signal

	.section .note.GNU-stack, "", @progbits
