"""This machine's processor, which `-march=native` stands for. A cluster's nodes differ in it."""

import re
from collections.abc import Set
from functools import cache
from itertools import takewhile
from pathlib import Path

from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.wording import first_few

CPUINFO = Path("/proc/cpuinfo")

_MODEL_FIELDS = ("vendor_id", "cpu family", "model", "cpu implementer", "cpu part", "cpu", "facilities")
_NATIVE = re.compile(r"-m(?:arch|cpu)=native")
# On x86, most `flags` tell of the kernel and the hypervisor. These are the ones that a compiler uses.
_X86_EXTENSION = re.compile(
    r"s?sse|pni|avx|amx|apx|fma|f16c|bmi|abm|tbm|xop|popcnt|movbe|adx|cx16|lahf|v?aes|v?pclmul|gfni|sha"
)
_NAMES_SHOWN = 4


def processor_stamp() -> str:
    """The same on two machines only if a compiler that tunes for the one it runs on gives the same code."""
    return repr([*map(_description().get, _MODEL_FIELDS), sorted(extensions())])


def extensions() -> frozenset[str]:
    """The optional parts of the instruction set that this processor has."""
    fields = _description()
    x86 = filter(_X86_EXTENSION.match, fields.get("flags", "").split())
    return frozenset([*x86, *fields.get("features", "").split()])


def assumed_extensions(build: Build) -> frozenset[str]:
    """What `native` let the compiler use in a build that was made on this machine."""
    flags = [build.options.compiler or "", *(flag for unit in build.units for flag in unit.codegen_flags)]
    return extensions() if any(map(_NATIVE.search, flags)) else frozenset()


def require_extensions(assumed: Set[str]) -> None:
    """An illegal instruction would pass for a crash of the program."""
    if missing := sorted(assumed - extensions()):
        raise InputError(
            "the program was built for `native`, but a worker's processor lacks "
            f"{first_few(missing, _NAMES_SHOWN, str)}; name one that all workers have, as with "
            "--cflags=-march=x86-64-v2"
        )


@cache
def _description() -> dict[str, str]:
    """Of the first core only: the kernel takes a while over each."""
    if not CPUINFO.exists():
        return {}
    with CPUINFO.open() as file:
        lines = [line.partition(":") for line in takewhile(str.strip, file)]
    return {name.strip().lower(): value.strip() for name, _, value in lines}
