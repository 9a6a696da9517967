/* Control flow that compilers make, in which a backward branch is not a loop of its own. */
	.text
	.macro function name
	.type \name, @function
\name:
	.endm

/* One loop of 100,000 iterations. Every second one takes a block that lies past the return. */
function rare_block
	mov $100000, %ecx
1:	test $1, %cl
	jnz 3f
2:	dec %ecx
	jnz 1b
	ret
3:	addsd %xmm0, %xmm0
	jmp 2b

/* No loop: it jumps back to its exit. */
function shared_exit
	jmp 2f
1:	ret
2:	addsd %xmm0, %xmm0
	jmp 1b

/* 1,000 times 100 iterations, entered by a jump to the inner loop. */
function nest
	mov $1000, %edx
	mov $100, %ecx
	jmp 2f
1:	mov $100, %ecx
2:	addsd %xmm0, %xmm0
	dec %ecx
	jnz 2b
	dec %edx
	jnz 1b
	ret

	.globl main
function main
	push %rbx
	call rare_block
	call nest
	mov $50000, %ebx
1:	call shared_exit
	dec %ebx
	jnz 1b
	pop %rbx
	xor %eax, %eax
	ret

	.section .note.GNU-stack, "", @progbits
