"""Says what a program exception was. Unicorn reports them all alike, so the instruction has to tell."""

import re
from signal import SIGFPE, SIGILL, SIGSEGV

from inspector.machine.base import Fault

_DIVIDES = re.compile(r"d(l?g?|sgf?)r?")
_TRAPS = re.compile(r"cl?[gf]?[ri]?t\w*|l\w*at")


def explain_exception(code: bytes) -> Fault:
    from capstone import CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN, Cs

    if not any(code[:1]):
        return Fault(SIGILL, "illegal instruction")
    name = next((found[2] for found in Cs(CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN).disasm_lite(code, 0, 1)), "")
    if _DIVIDES.fullmatch(name):
        return Fault(SIGFPE, "integer division by zero, or another arithmetic exception")
    return Fault(SIGSEGV, f"exception {name} {code.hex()}")
