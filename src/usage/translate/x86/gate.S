/* See gate.h. Nothing here touches the program's flags or its stack unless it says so. */
#include <sys/syscall.h>

#include "usage/translate/x86/gate.h"

#define REGISTER(number) %gs:THREAD_REGISTERS + 8 * number
#define SPILL(number) %gs:THREAD_SPILLS + 8 * number
#define CALL(number) %gs:THREAD_CALL + 8 * number
#define SIG_BLOCK 0
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

/* From (%rsi), saving the old mask at (%rdx). */
.macro set_signal_mask
	mov $SYS_rt_sigprocmask, %eax
	mov $SIG_SETMASK, %edi
	mov $8, %r10d
	syscall
.endm

.macro change_shield how
	mov $SYS_rt_sigprocmask, %eax
	mov $\how, %edi
	mov %gs:THREAD_SELF, %rsi
	lea THREAD_SHIELDED_SIGNALS(%rsi), %rsi
	mov $0, %edx
	mov $8, %r10d
	syscall
.endm

.macro store_ticks slot
	rdtsc
	mov %eax, %gs:\slot
	mov %edx, %gs:\slot + 4
.endm

/* C code needs the direction and alignment-check flags clear. */
.macro clear_flags
	push $0
	popfq
.endm

.macro save_registers
	.set number, 0
	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov %\name, REGISTER(number)
	.set number, number + 1
	.endr
.endm

/* On the runtime's stack: saves the rest of the program's state, and calls the function. */
.macro serve function
	pushfq
	popq %gs:THREAD_FLAGS
	clear_flags
	mov $VECTOR_STATE_COMPONENTS, %eax
	xor %edx, %edx
	xsave64 %gs:THREAD_VECTOR_STATE
	mov %gs:THREAD_SELF, %rdi
	call \function
.endm

/* All but the stack pointer. */
.macro restore_state
	mov $VECTOR_STATE_COMPONENTS, %eax
	xor %edx, %edx
	xrstor64 %gs:THREAD_VECTOR_STATE
	pushq %gs:THREAD_FLAGS
	popfq
	.set number, 0
	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.ifnc \name, rsp
	mov REGISTER(number), %\name
	.endif
	.set number, number + 1
	.endr
.endm

	.text

label gate_quick
	save_registers
label gate_quick_saved
	lea gate_leave_restored(%rip), %rax
	mov %rax, %gs:THREAD_QUICK_EXIT
	mov %gs:THREAD_QUICK_STACK_TOP, %rsp
	jmp serve_quickly

label gate_enter
	save_registers
label gate_enter_saved
	lea all_signals(%rip), %rsi
	mov %gs:THREAD_SELF, %rdx
	lea THREAD_SIGNAL_MASK(%rdx), %rdx
	set_signal_mask
label gate_enter_end
	mov %gs:THREAD_STACK_TOP, %rsp
	serve dispatch_request

label gate_leave
	restore_state
	mov REGISTER(4), %rsp
label gate_leave_blocked
	mov %gs:THREAD_SELF, %rsi
	lea THREAD_SIGNAL_MASK(%rsi), %rsi
	mov $0, %edx
	set_signal_mask
label gate_leave_unblocked
	mov REGISTER(0), %rax
	mov REGISTER(1), %rcx
	mov REGISTER(2), %rdx
	mov REGISTER(6), %rsi
	mov REGISTER(7), %rdi
	mov REGISTER(10), %r10
	mov REGISTER(11), %r11
label gate_leave_restored
	jmp *%gs:THREAD_RESUME

/* A signal either finds the thread on the runtime's stack, and changes its way out, or finds it
 * here with all its registers in place. */
leave_quickly:
	mov REGISTER(4), %rsp
	jmp *%gs:THREAD_QUICK_EXIT
label gate_leave_end

serve_quickly:
	serve dispatch_quickly
	restore_state
	jmp leave_quickly

/* The program's flags are dead or saved here. Full records are drained first, so that a signal
 * finds the record of an unfinished rep string still in place. */
	.p2align 6
label gate_record
	mov %rcx, %gs:THREAD_RECORD_RCX
label gate_record_spilled
	mov %gs:THREAD_RECORD_BYTES, %ecx
	cmp %gs:THREAD_RECORD_LIMIT, %ecx
	jae 1f
	mov %r11, %gs:THREAD_RECORDS(%rcx)
	mov %gs:THREAD_RECORD_RCX, %r11
	mov %r11, %gs:THREAD_RECORDS + 8(%rcx)
	mov %gs:THREAD_RECORD_DETAIL, %r11
	mov %r11, %gs:THREAD_RECORDS + 16(%rcx)
	mov %gs:THREAD_ORIGIN, %r11d
	add gate_code_base(%rip), %r11
	mov (%r11), %r11
	mov %r11, %gs:THREAD_RECORDS + 24(%rcx)
	add $RECORD_BYTES, %ecx
	mov %ecx, %gs:THREAD_RECORD_BYTES
	mov %gs:THREAD_RECORD_RCX, %rcx
	mov %gs:THREAD_ORIGIN, %r11d
	add gate_code_base(%rip), %r11
	add $REQUEST_BYTES, %r11
	jmp *%r11
1:	mov %gs:THREAD_RECORD_RCX, %rcx
	jmp gate_enter
label gate_record_end

/* The instruction itself overwrites rcx and r11, so they are free. A thread that waits here is
 * outside the code cache, which can then be recycled. */
label gate_syscall
	movzwl %ax, %ecx
	lea gate_intercepted_syscalls(%rip), %r11
	movzbl (%r11, %rcx), %ecx
	jrcxz 1f
	movl $ORIGIN_SYSCALL, %gs:THREAD_ORIGIN
	jmp gate_enter
1:	jmp *%gs:THREAD_CALL_ADDRESS
label gate_syscall_direct
	movl $1, %gs:THREAD_OUTSIDE
	syscall
label gate_syscall_done
	mov $0, %ecx
	xchg %ecx, %gs:THREAD_OUTSIDE /* a fence too: it must be seen before the table is read */
	mov %r11, SPILL(11)
	movzwl %gs:THREAD_SYSCALL_PC, %ecx
	mov %gs:THREAD_LOOKUP_TABLE, %r11
	mov (%r11, %rcx, 8), %rcx
	mov %gs:THREAD_SYSCALL_PC, %r11
	mov %r11, SPILL(1)
	jmp *%rcx

label gate_lookup_miss
	movl $ORIGIN_LOOKUP, %gs:THREAD_ORIGIN
	jmp *%gs:THREAD_LINK_ADDRESS
label gate_lookup_miss_end

/* All the program's registers are saved, since a sample needs them to find its callers. The time
 * stamps tell how long the call itself took. */
	.p2align 6
label gate_shield
	save_registers
	.set number, 0
	.irp name, rax, rdi, rsi, rdx, r10, r8, r9
	mov %\name, CALL(number)
	.set number, number + 1
	.endr
label gate_shield_saved
	movl $1, %gs:THREAD_OUTSIDE
	change_shield SIG_BLOCK
	store_ticks THREAD_CALL_START_TICKS
	.set number, 0
	.irp name, rax, rdi, rsi, rdx, r10, r8, r9
	mov CALL(number), %\name
	.set number, number + 1
	.endr
label gate_shield_call
	syscall
label gate_shield_returned
	mov %rax, %gs:THREAD_CALL_RESULT
label gate_shield_stored
	store_ticks THREAD_CALL_END_TICKS
	change_shield SIG_UNBLOCK
label gate_shield_lifted
	mov %gs:THREAD_CALL_RESULT, %rax
	mov REGISTER(2), %rdx
	mov REGISTER(6), %rsi
	mov REGISTER(7), %rdi
	mov REGISTER(8), %r8
	mov REGISTER(9), %r9
	mov REGISTER(10), %r10
	jmp gate_syscall_done
label gate_shield_end

/* The thread's slots still describe the interrupted code, and the frame holds its registers. Until
 * signals are blocked, only the red zone below the frame is written. */
label gate_signal
	lea all_signals(%rip), %rsi
	lea -8(%rsp), %rdx
	set_signal_mask
label gate_signal_end
	mov -8(%rsp), %rdx
	mov %rsp, %rsi
	mov %gs:THREAD_STACK_TOP, %rsp
	clear_flags
	mov %gs:THREAD_SELF, %rdi
	call signals_arrived
	jmp gate_leave

label gate_sigreturn
	mov %rdi, %rsp
	mov $SYS_rt_sigreturn, %eax
	syscall

label gate_clone
	push %rbx
	push %rbp
	mov %rsi, %rbx
	mov %rsp, %rbp
	mov 8 * 0(%rdi), %rax
	mov 8 * 2(%rdi), %rdx
	mov 8 * 6(%rdi), %rsi
	mov 8 * 8(%rdi), %r8
	mov 8 * 10(%rdi), %r10
	mov 8 * 7(%rdi), %rdi
	syscall
	test %rax, %rax
	jz 1f
	pop %rbp
	pop %rbx
	ret
1:	cmp %rsp, %rbp
	je 2f
	mov %rsp, THREAD_REGISTERS + 8 * 4(%rbx) /* the program gave the child a stack */
2:	mov THREAD_STACK_TOP(%rbx), %rsp
	mov %rbx, %rdi
	call clone_child_begin
	jmp gate_leave

label gate_exit_thread
	movl $0, (%rsi)
	mov $SYS_exit, %eax
	syscall

	.section .rodata
	.p2align 3
all_signals:
	.quad -1

	.bss
	.p2align 3
label gate_code_base
	.zero 8
label gate_intercepted_syscalls
	.zero 65536

	.section .note.GNU-stack, "", @progbits
