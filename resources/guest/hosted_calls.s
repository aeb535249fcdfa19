# Carries a host's call over to the guest's stack, as a `struct call` of hosted.c.
	.text
	.set INTEGERS, 8
	.set VECTORS, 72
	.set STACK, 200
	.set CALL_BYTES, 208
	.set STACK_WORDS, 128	# how many arguments there are is not known

	.macro move_registers direction, base
	.set at, INTEGERS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
	\direction movq, %\register, \base
	.set at, at + 8
	.endr
	.irp number, 0, 1, 2, 3, 4, 5, 6, 7
	\direction movups, %xmm\number, \base
	.set at, at + 16
	.endr
	.endm

	.macro store instruction, register, base
	\instruction \register, at(\base)
	.endm

	.macro load instruction, register, base
	\instruction at(\base), \register
	.endm

# %r11 holds the function.
	.globl __inspector_call_in
	.hidden __inspector_call_in
	.type __inspector_call_in, @function
__inspector_call_in:
	subq $CALL_BYTES + 8, %rsp
	movq %r11, (%rsp)
	move_registers store, %rsp
	leaq CALL_BYTES + 16(%rsp), %rax
	movq %rax, STACK(%rsp)
	movq %rsp, %rdi
	call __inspector_take_call
	testl %eax, %eax
	move_registers load, %rsp
	movq (%rsp), %r11
	leaq CALL_BYTES + 8(%rsp), %rsp
	jnz 1f
	jmp *%r11
1:	movq %rdi, %rax
	ret

# The integer results take the places of the first and the third argument.
	.globl __inspector_make_call
	.hidden __inspector_make_call
	.type __inspector_make_call, @function
__inspector_make_call:
	.cfi_startproc
	.cfi_undefined %rip
	pushq %rbx
	movq %rdi, %rbx
	subq $8 * STACK_WORDS, %rsp
	movq STACK(%rbx), %rsi
	testq %rsi, %rsi
	jz 1f
	movq %rsp, %rdi
	movl $STACK_WORDS, %ecx
	rep movsq
1:	move_registers load, %rbx
	call *(%rbx)
	movq %rax, %rdi
	move_registers store, %rbx
	addq $8 * STACK_WORDS, %rsp
	popq %rbx
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
