"""Facts of the s390x ELF ABI and of the hooks that instrumentation calls."""

SAVE_AREA_BYTES = 160  # every caller provides them, from its stack pointer up
MCOUNT_SLOT = 8
BACKCHAIN_SLOTS = (0, 152)  # the second is that of a packed stack
STACK_GUARD_OFFSET = 40  # from the thread pointer
SPLIT_STACK_LIMIT_OFFSET = 56  # likewise

STACK_POINTER = "r15"
RETURN_ADDRESS = "r14"
FRAME_POINTER = "r11"
GENERAL_REGISTERS = tuple(f"r{number}" for number in range(16))
FLOAT_REGISTERS = tuple(f"f{number}" for number in range(16))
ARGUMENT_REGISTERS = GENERAL_REGISTERS[2:7]
# A function must give these back as it got them, or in the case of %r14 at least return there.
PRESERVED_REGISTERS = GENERAL_REGISTERS[6:] + FLOAT_REGISTERS[8:]
CLOBBERED_BY_CALLS = (*GENERAL_REGISTERS[:6], *FLOAT_REGISTERS[:8])
# Where a variadic function puts its register arguments: ordinarily, and on a packed stack.
ARGUMENT_SLOTS = {f"r{number}": (8 * number, 8 * number + 24, 8 * number + 32) for number in range(2, 6)} | {
    f"f{number}": (128 + 4 * number,) for number in (0, 2, 4, 6)
}

MCOUNT_NAMES = ("mcount", "_mcount", "__mcount", ".mcount")
FENTRY = "__fentry__"
NEED_FENTRY = ("-mnop-mcount", "-mrecord-mcount")  # LLVM takes these flags only with -mfentry
ENTRY_HOOKS = ("__tsan_func_entry", "__cyg_profile_func_enter", "__cyg_profile_func_enter_bare")
EXIT_HOOKS = ("__tsan_func_exit", "__cyg_profile_func_exit")
HOOK_ARGUMENTS = {"__tsan_func_entry": 1, "__cyg_profile_func_enter": 2, "__cyg_profile_func_exit": 2}
MORESTACK = "__morestack"
STACK_GUARD = "__stack_chk_guard"
STACK_CHECK_FAILED = "__stack_chk_fail"
SAMPLE_ARGUMENTS = (42, 2, 3, 4, 5)  # small, so that the loops they bound are short
