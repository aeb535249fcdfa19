# The s390x side of the stub: traps, stack switches and the profiling hooks.
# At __inspector_stub_sp lie 160 bytes for callees, and above them 96 for a probe to save registers in.
	.machine z13
	.text

	.macro function name, binding=globl
	.\binding \name
	.hidden \name
	.type \name, @function
	.p2align 3
\name:
	.endm

	.macro floats operation, base
	.irp number, 8, 9, 10, 11, 12, 13, 14, 15
	\operation %f\number, \base + 8 * \number(%r15)
	.endr
	.endm

# %r1 holds the entry's number. The result is an integer or a double's bits.
function __inspector_trap
	lgr %r0, %r1
	lgrl %r1, __inspector_control
	stmg %r2, %r6, 0(%r1)
	lgr %r2, %r0
	lgr %r3, %r15
	lgr %r4, %r14
	lgrl %r1, __inspector_stub_sp
	aghi %r1, -160
	stmg %r6, %r15, 160(%r1)	# all but the last two are for the debugger, as are the floats
	lgr %r15, %r1
	floats std, 176
	brasl %r14, __inspector_serve
	ldgr %f0, %r2
	lmg %r14, %r15, 224(%r15)
	br %r14

	.macro suspend
	stmg %r6, %r14, 48(%r15)
	aghi %r15, -72
	floats std, -64
	stfpc 64(%r15)
	stg %r15, 0(%r2)
	lgr %r15, %r3
	.endm

function __inspector_switch
	suspend
	floats ld, -64
	lfpc 64(%r15)
	aghi %r15, 72
	lmg %r6, %r14, 48(%r15)
	br %r14

function __inspector_switch_to_new
	suspend
	aghi %r15, -160
	basr %r14, %r4

function __inspector_invoke
	.cfi_startproc
	.cfi_undefined %r14	# an exception that comes this far is uncaught
	stmg %r6, %r15, 48(%r15)
	lgr %r7, %r15
	lgrl %r8, __inspector_stub_sp
	aghi %r15, -256
	stgrl %r15, __inspector_stub_sp
	stg %r8, 248(%r15)	# for the debugger
	lgr %r1, %r2
	lgr %r15, %r4
	stg %r5, 0(%r15)	# the back chain
	lmg %r2, %r6, 0(%r3)
	basr %r14, %r1
	.globl __inspector_invoked
__inspector_invoked:
	stgrl %r8, __inspector_stub_sp
	lmg %r6, %r15, 48(%r7)
	br %r14
	.cfi_endproc

# Calls \body with every register saved, in the %r5 bytes at %r4.
	.macro keeping_all_registers body
	aghi %r15, -800
	stmg %r0, %r14, 160(%r15)
	vstm %v0, %v15, 280(%r15)
	vstm %v16, %v31, 536(%r15)
	la %r4, 160(%r15)
	lghi %r5, 632
	brasl %r14, \body
	vlm %v0, %v15, 280(%r15)
	vlm %v16, %v31, 536(%r15)
	lmg %r0, %r14, 160(%r15)
	aghi %r15, 800
	.endm

function __inspector_yield_anywhere
	keeping_all_registers __inspector_yield
	br %r14

# Called on the stub's stack, with the place to come back to in %r2. Keeps the condition code.
# The caller has saved %r14 to %r5 just above the callees' area, which is cleared for comparing.
function __inspector_preempt
	ipm %r0
	xc 0(160, %r15), 0(%r15)
	keeping_all_registers 1f
	spm %r0
	br %r14
1:	aghi %r5, 232
	jg __inspector_preempted

# The engine sends a thread here when it has run long in code that has no probes.
# It has saved the registers, and restores them at the supervisor call.
function __inspector_preempt_unprobed
	stgrl %r15, __inspector_guest_sp
	lgrl %r15, __inspector_stub_sp
	stmg %r14, %r5, 160(%r15)
	lgrl %r2, __inspector_interrupted_at
	brasl %r14, __inspector_preempt
	.globl __inspector_restore_point
__inspector_restore_point:
	svc 0

# The engine knows this supervisor call by its address.
function __inspector_wait_for_engine
	.globl __inspector_engine_point
__inspector_engine_point:
	svc 0
	br %r14

	.macro count_call caller, callee
	stgrl %r15, __inspector_guest_sp
	lgrl %r15, __inspector_stub_sp
	stmg %r14, %r5, 160(%r15)
	lgrl %r1, __inspector_guest_sp
	\caller
	\callee
	brasl %r14, __inspector_count_call
	lmg %r14, %r5, 160(%r15)
	lgrl %r15, __inspector_guest_sp
	.endm

# As glibc's does, it takes the caller's address from the slot that the prologue must have filled.
function mcount, weak
function _mcount, weak
	count_call "lg %r2, 8(%r1)", "lgr %r3, %r14"
	br %r14

function __fentry__, weak
	count_call "lgr %r2, %r14", "lgr %r3, %r0"
	lgr %r1, %r0
	br %r1

function __cyg_profile_func_enter, weak
	count_call "lgr %r2, %r3", "lg %r3, 192(%r15)"
	br %r14

function __cyg_profile_func_enter_bare, weak
function __cyg_profile_func_exit, weak
	br %r14

	.section .note.GNU-stack, "", @progbits
