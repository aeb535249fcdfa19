"""Unicorn calls a function at each block and after each load and store, to ask whether it should stop.

That doubles the time of most code, and is of use only to hooks. No interface turns it off, so this reaches
into Unicorn's own structures. Any release but the one whose layout is known is left as it is, and is slower.
"""

import ctypes
import mmap
import re
import struct
import sys
from enum import Enum, auto
from functools import cache
from pathlib import Path

from unicorn import __version__ as unicorn_version  # type: ignore[attr-defined]
from unicorn.unicorn import Uc
from unicorn.unicorn_py3.unicorn import uclib

from inspector.machine.memory import libc
from inspector.machine.s390x.cpu import forget_translations

_KNOWN_RELEASE = "2.1.4"
# In `struct uc_struct`: `target_page_size` and the next field, and all from there up to `no_exit_request`.
_PAGE_SIZE_AND_MASK, _UP_TO_THE_FLAG, _SEARCHED_BYTES = struct.pack("II", 4096, 4095), "IIQQiiiQ??", 4096
_FLAGS_AND_SIZES = struct.pack("II", 0, 4)  # of a helper that takes a pointer and a word
_HAS_NO_EFFECT = 7  # a helper's flags, with which the translator drops each call of it


class Stoppable(Enum):
    AT_TRAPS = auto()
    BETWEEN_BLOCKS = auto()
    ANYWHERE = auto()


def make_stoppable(cpu: Uc, where: Stoppable) -> None:
    """`AT_TRAPS` also holds for this process's other CPUs."""
    if unicorn_version == _KNOWN_RELEASE and sys.platform == "linux":
        _check_after_accesses(cpu, where is Stoppable.ANYWHERE)
        _check_at_all(where is not Stoppable.AT_TRAPS)
    forget_translations(cpu)


def _check_after_accesses(cpu: Uc, wanted: bool) -> None:
    engine = int.from_bytes(bytes(cpu._uch or 0), sys.byteorder)
    if (start := ctypes.string_at(engine, _SEARCHED_BYTES).find(_PAGE_SIZE_AND_MASK)) >= 0:
        ctypes.c_bool.from_address(engine + start + struct.calcsize(_UP_TO_THE_FLAG)).value = not wanted


def _check_at_all(wanted: bool) -> None:
    for flags in _helper_flags():
        page, size = ctypes.c_void_p(flags & -mmap.PAGESIZE), ctypes.c_size_t(mmap.PAGESIZE)
        if libc.mprotect(page, size, mmap.PROT_READ | mmap.PROT_WRITE) == 0:
            ctypes.c_uint.from_address(flags).value = 0 if wanted else _HAS_NO_EFFECT
            libc.mprotect(page, size, mmap.PROT_READ)


@cache
def _helper_flags() -> list[int]:
    """Their address. A row of the library's table has a helper's address, name, flags and sizes."""
    maps = Path("/proc/self/maps").read_bytes().splitlines()
    constant = [line.split()[0] for line in maps if b"libunicorn" in line and b" r--p " in line]
    helper = getattr(uclib, "helper_check_exit_request_s390x", None)
    if not constant or helper is None:
        return []
    start, end = (int(edge, 16) for edge in constant[-1].split(b"-"))  # the part with relocations
    row = re.escape(bytes(ctypes.cast(helper, ctypes.c_void_p))) + b".{8}" + re.escape(_FLAGS_AND_SIZES)
    rows = re.finditer(row, ctypes.string_at(start, end - start), re.DOTALL)
    return [start + found.end() - len(_FLAGS_AND_SIZES) for found in rows]
