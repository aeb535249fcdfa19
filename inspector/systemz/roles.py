"""The purposes that an instruction of a prologue or epilogue can have."""

from enum import StrEnum


class Role(StrEnum):
    MCOUNT_SAVE = "mcount-save-return-address"
    MCOUNT_CALL = "mcount-call"
    MCOUNT_RELOAD = "mcount-reload-return-address"
    FENTRY_CALL = "mcount-fentry-call"
    MCOUNT_NOP = "mcount-nop"
    PATCH_SPACE = "patch-space"
    XRAY_ENTRY = "xray-entry-sled"
    SPLIT_STACK = "split-stack-check"
    STACK_LIMIT = "stack-limit-check"
    SAVE_REGISTERS = "save-registers"
    SAVE_FLOAT = "save-float-register"
    SAVE_VARARGS = "save-varargs"
    ALLOCATE = "allocate-frame"
    PROBE = "stack-probe"
    BACKCHAIN = "backchain"
    FRAME_POINTER = "frame-pointer"
    PROTECTOR_SET = "stack-protector-set"
    ENTRY_HOOK = "entry-hook"
    PREPARE_EXIT = "prepare-epilogue"
    EXIT_HOOK = "exit-hook"
    PROTECTOR_CHECK = "stack-protector-check"
    RESTORE_FLOAT = "restore-float-register"
    RESTORE_REGISTERS = "restore-registers"
    RELEASE = "release-frame"
    RETURN = "return"
    EXPOLINE_RETURN = "expoline-return"
    TAIL_CALL = "tail-call"
    XRAY_EXIT = "xray-exit-sled"

    @property
    def is_mcount(self) -> bool:
        return self.startswith("mcount")

    @property
    def is_instrumentation(self) -> bool:
        return self.is_mcount or self in (Role.ENTRY_HOOK, Role.EXIT_HOOK, Role.XRAY_ENTRY, Role.XRAY_EXIT)

    @property
    def is_return(self) -> bool:
        return self in (Role.RETURN, Role.EXPOLINE_RETURN)

    @property
    def in_epilogue(self) -> bool:
        return self in _EPILOGUE


_EPILOGUE = {
    Role.EXIT_HOOK,
    Role.PROTECTOR_CHECK,
    Role.RESTORE_FLOAT,
    Role.RESTORE_REGISTERS,
    Role.RELEASE,
    Role.RETURN,
    Role.EXPOLINE_RETURN,
    Role.TAIL_CALL,
    Role.XRAY_EXIT,
}
