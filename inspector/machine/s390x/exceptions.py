"""Says what a program exception was. Unicorn reports them all alike, so the instruction has to tell."""

import re
from collections.abc import Iterable
from signal import SIGFPE, SIGILL

from inspector.machine.base import ARITHMETIC_EXCEPTION, SignalInfo
from inspector.machine.s390x.decoding import disassembled, instruction_length
from inspector.model.progress import no_progress
from inspector.toolchain.backend import without_gnu_extensions
from inspector.toolchain.cache import scratch_folder
from inspector.toolchain.embedded import zig
from inspector.toolchain.process import run
from inspector.toolchain.text import write_text

_DIVIDES = re.compile(r"d(l?g?|sgf?)r?")
_TRAPS = re.compile(r"cl?g?f?[ri]?t(n?[ehl]|[hl]e|n?lh|n[hl]e)?|l\w*at")
_NEEDS_ALIGNMENT = re.compile(r"\w+rl|cd?s[gy]?|la[anox]l?g?|lpq|stpq")
# Of z16 and earlier, so that another -march would not help.
_LACKING = {
    "decimal floating point": r"\w\w+tra?|s[lr][dx]t|td[cg][edx]t|pfpo",
    "transactional execution": r"tbeginc?|tend|tabort|etnd|ntstg",
    "vector decimal arithmetic": r"v(a|s|m|d|r|c|t|li|ms|sd|sr|pso)p|vcv[bd]g?|v(u?pk)z\w*",
    "neural-network assist": r"nnpa|vc(fn|nf|rnf|lfn[hl])",
    "compression and sorting units": r"dfltcc|sortl",
}


def explain_exception(code: bytes, assemblies: Iterable[str]) -> SignalInfo:
    """`code` starts at the instruction."""
    code = code[: instruction_length(code[0])]
    if not code[0] or code[0] == 1:  # compilers trap by jumping into the middle of an instruction
        return SignalInfo(SIGILL, "illegal instruction")
    name = found[0] if (found := disassembled(code)) else _assembled_name(code, assemblies)
    if _DIVIDES.fullmatch(name):
        return SignalInfo(SIGFPE, ARITHMETIC_EXCEPTION)
    if _TRAPS.fullmatch(name):
        return SignalInfo(SIGFPE, f"trap instruction {name}")
    if _NEEDS_ALIGNMENT.fullmatch(name):
        return SignalInfo(SIGILL, f"{name} on a misaligned address")
    facility = next((what for what, names in _LACKING.items() if re.fullmatch(names, name)), "")
    advice = "it runs code for z10 to z16, so rebuild with -march=z16 (here: --cflags=-march=z16)"
    return SignalInfo(
        SIGILL,
        f"the s390x emulator lacks the instruction {name or '.insn'} ({code.hex()}); "
        + (f"it has no {facility}" if facility else advice),
        unsupported=True,
    )


def _assembled_name(code: bytes, assemblies: Iterable[str]) -> str:
    """The disassembler knows nothing after z15, but the assembler can list which line became these bytes."""
    encoded = re.compile(
        rf"^\s*(\w+).*# encoding: \[{','.join(f'{byte:#04x}' for byte in code)}\]", re.MULTILINE
    )
    lister = [str(zig()), "clang", "-cc1as", "-triple", "s390x", "-target-cpu", "arch15", "-filetype", "asm"]
    for assembly in assemblies:
        with scratch_folder() as folder:
            source = write_text(folder / "unit.s", without_gnu_extensions(assembly))
            if found := encoded.search(run([*lister, "-show-encoding", source], "", no_progress).stdout):
                return found[1]
    return ""
