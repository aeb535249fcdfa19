"""Target triples, and which of them this machine can run."""

import platform
import re
import sys

from inspector.ir.triples import architecture, is_linux
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import HOST, S390X

_ASSEMBLY_MARKS = {
    S390X: r"\.machinemode\s|\b(?:stmg|lmg|brasl|aghi|larl|lghi|lgr)\s+%?r?\d+,|\bbr\s+%r\d",
    "x86_64": r"%[re](?:[abcd]x|[sd]i|[sbi]p)\b|\.intel_syntax|\bretq\b",
    "aarch64": r"\.arch\s+armv|\b(?:stp|ldp|ldr|adrp|add|mov)\s+[xw]\d+,",
}


def linux_triple(name: str) -> str:
    return f"{architecture(name.lower())}-unknown-linux-gnu"


HOST_TRIPLE = linux_triple(platform.machine())
S390X_TRIPLE = linux_triple(S390X)


def triple_of(target: str | None) -> str:
    """`target` is as in `BuildOptions`. A bare architecture means Linux on it."""
    if target is None or target == HOST:
        return HOST_TRIPLE
    return target if "-" in target and target != "x86-64" else linux_triple(target.replace("-", "_"))


def is_s390x(triple: str) -> bool:
    return architecture(triple) == S390X and is_linux(triple)


def is_host(triple: str) -> bool:
    return architecture(triple) == architecture(HOST_TRIPLE) and is_linux(triple)


def runs_native_code() -> bool:
    """Whether our C that lives inside a native or a recorded program works on this machine."""
    return (sys.platform, platform.machine()) == ("linux", "x86_64")


def refuse_other_s390x(triple: str, path: str = "") -> None:
    """z/OS has the instructions of Linux on s390x, and another stack, linkage and assembler."""
    if architecture(triple) == S390X and not is_linux(triple):
        raise InputError(
            f"only Linux's frames can be read on s390x, and {triple} has another ABI (on z/OS, XPLINK); "
            "--target s390x gives the Linux code in its place",
            Location(path) if path else None,
        )


def assembly_triple(assembly: str) -> str | None:
    """Assembly does not name its target, so its instructions have to tell."""
    return next(
        (linux_triple(name) for name, marks in _ASSEMBLY_MARKS.items() if re.search(marks, assembly)), None
    )
