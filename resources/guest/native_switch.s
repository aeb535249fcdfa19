# The x86-64 side of the stub: traps, stack switches and the profiling hooks.
	.text

	.macro function name, binding=globl
	.\binding \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.endm

	.macro push_all registers:vararg
	.irp register, \registers
	pushq %\register
	.endr
	.endm

	.macro pop_all registers:vararg
	.irp register, \registers
	popq %\register
	.endr
	.endm

# So that none of the engine's pointers stays in the guest.
	.macro clear registers:vararg
	.irp register, \registers
	xorl %\register, %\register
	.endr
	.endm

# %r11 holds the entry's number. The result is an integer or a double's bits.
function __inspector_trap
	movq __inspector_control(%rip), %r10
	movq %rdi, (%r10)
	movq %rsi, 8(%r10)
	movq %rdx, 16(%r10)
	movq %rcx, 24(%r10)
	movq %r8, 32(%r10)
	movq %r9, 40(%r10)
	movq %r11, %rdi
	movq %rsp, %rsi
	movq (%rsp), %rdx
	movq __inspector_stub_sp(%rip), %rsp
	push_all rbx, rbp, r12, r13, r14, r15, rsi, rsi	# the first six are for the debugger
	call __inspector_serve
	movq %rax, %xmm0
	clear ecx, edx, esi, edi, r8d, r9d, r10d, r11d
	popq %rsp
	ret

# A cancelled thread's call returns here and gives its true return address, from which the thread then unwinds.
function __inspector_cancelled
	pushq %rax
	movq $-1, %rdi
	jmp pthread_exit

	.macro suspend
	push_all rbp, rbx, r12, r13, r14, r15, rax
	stmxcsr (%rsp)
	fnstcw 4(%rsp)
	movq %rsp, (%rdi)
	movq %rsi, %rsp
	.endm

function __inspector_switch
	suspend
	ldmxcsr (%rsp)
	fldcw 4(%rsp)
	pop_all rax, r15, r14, r13, r12, rbx, rbp
	ret

function __inspector_switch_to_new
	suspend
	clear ebx, ebp, r12d, r13d, r14d, r15d
	call *%rdx

function __inspector_invoke
	.cfi_startproc
	.cfi_undefined %rip	# an exception that comes this far is uncaught
	push_all rbx, rbp
	pushq __inspector_stub_sp(%rip)
	movq %rsp, %rbx
	movq %rsp, __inspector_stub_sp(%rip)
	movq %rdi, %r11
	movq %rsi, %r10
	movq %rdx, %rsp
	movq %rcx, %rbp
	movq (%r10), %rdi
	movq 8(%r10), %rsi
	movq 16(%r10), %rdx
	movq 24(%r10), %rcx
	movq 32(%r10), %r8
	movq 40(%r10), %r9
	clear eax
	testq %rbp, %rbp
	jz 1f
	cmpq $0, 8(%rbp)
	je 1f
	.cfi_endproc
# An OMPT tool may unwind through the runtime's two frames, to the code that called it. An exception may not.
	.cfi_startproc
	.cfi_personality 0x1b, stop_exception
	.cfi_def_cfa %rbp, 32
	.cfi_offset %rbp, -16
	call *%r11
	jmp __inspector_invoked
	.cfi_endproc
	.cfi_startproc
	.cfi_undefined %rip
1:	call *%r11
	.globl __inspector_invoked
__inspector_invoked:
	movq %rbx, %rsp
	popq __inspector_stub_sp(%rip)
	pop_all rbp, rbx
	ret
	.cfi_endproc

stop_exception:
	movl $3, %eax	# _URC_FATAL_PHASE1_ERROR
	ret

# Calls \body with every register saved, and in the %rcx bytes at %rdx.
	.macro keeping_all_registers body
	pushfq
	push_all rbx, rbp, r12, r13, r14, r15, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	movq %rsp, %rbx
	subq $2752, %rsp	# x87, SSE, AVX and AVX-512 state
	andq $-64, %rsp
	movq %rdi, %r8	# xsave leaves gaps, and needs a blank header
	movq %rsp, %rdi
	movq %rbx, %rcx
	subq %rsp, %rcx
	xorl %eax, %eax
	cld
	rep stosb
	movq %r8, %rdi
	movl $0xe7, %eax
	xorl %edx, %edx
	xsave64 (%rsp)
	emms
	movq %rsp, %rdx
	leaq 120(%rbx), %rcx
	subq %rsp, %rcx
	call \body
	movl $0xe7, %eax
	xorl %edx, %edx
	xrstor64 (%rsp)
	movq %rbx, %rsp
	pop_all r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, r15, r14, r13, r12, rbp, rbx
	popfq
	.endm

function __inspector_yield_anywhere
	keeping_all_registers __inspector_yield
	ret

# Called on the stub's stack, with the place to come back to in %rdi, whose own value the caller has just pushed.
# The two change places, so that the saved registers are all the program's.
function __inspector_preempt
	xchgq %rdi, 8(%rsp)
	keeping_all_registers 1f
	xchgq %rdi, 8(%rsp)
	ret
1:	movq 136(%rbx), %rdi
	jmp __inspector_preempted

# The timer sends a thread here when it spins in code that has no probes.
function __inspector_preempt_unprobed
	movq %rsp, __inspector_guest_sp(%rip)
	movq __inspector_stub_sp(%rip), %rsp
	pushq __inspector_interrupted_at(%rip)
	pushq %rdi
	movq 8(%rsp), %rdi
	call __inspector_preempt
	popq %rdi
	popq __inspector_interrupted_at(%rip)
	movq __inspector_guest_sp(%rip), %rsp
	jmp *__inspector_interrupted_at(%rip)

	.macro count_call caller, callee
	movq \caller, %r11
	movq %rsp, __inspector_guest_sp(%rip)
	movq __inspector_stub_sp(%rip), %rsp
	push_all rdi, rsi
	movq __inspector_guest_sp(%rip), %rdi
	movq \callee, %rsi
	movq %r11, %rdi
	call __inspector_count_call
	pop_all rsi, rdi
	movq __inspector_guest_sp(%rip), %rsp
	ret
	.endm

function mcount, weak
function _mcount, weak
	count_call 8(%rbp), (%rdi)

function __fentry__, weak
	count_call 8(%rsp), (%rdi)

function __cyg_profile_func_enter, weak
	count_call %rsi, 8(%rsp)

function __cyg_profile_func_enter_bare, weak
function __cyg_profile_func_exit, weak
	ret

	.section .note.GNU-stack, "", @progbits
