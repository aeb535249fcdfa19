"""How much stack a new thread gets from the C library, and a worker from libomp or libgomp."""

import re
import resource
from collections.abc import Mapping
from enum import Enum
from pathlib import Path

from inspector.elf.archives import undefined_symbols
from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.options import parse_size

SMALLEST_STACK = 16 << 10  # PTHREAD_STACK_MIN
_WHEN_UNLIMITED = 2 << 20  # glibc's choice
_LARGEST_STACK = 2 << 30  # a depth must fit 32 bits
_LARGEST_LIBOMP_DEFAULT = 64 << 20


class RealRuntime(Enum):
    """The library that the program would run on outside the simulator."""

    LIBOMP = 1
    LIBGOMP = 2


_SPELLINGS = {
    RealRuntime.LIBOMP: re.compile(r"\s*(\d{1,20})\s*([kmgt]?b?)\s*", re.IGNORECASE),
    RealRuntime.LIBGOMP: re.compile(r"\s*\+?(\d{1,20})\s*([kmgb]?)\s*", re.IGNORECASE),
}
_VARIABLES = {
    RealRuntime.LIBOMP: ("KMP_STACKSIZE", "GOMP_STACKSIZE", "OMP_STACKSIZE"),
    RealRuntime.LIBGOMP: ("OMP_STACKSIZE", "GOMP_STACKSIZE"),
}


def real_runtime(build: Build) -> RealRuntime:
    """For a build that has its assembly. libomp serves GCC's calls too, but libgomp serves no others."""
    binaries = [Path(unit.path) for unit in build.units if unit.language is Language.BINARY]
    texts = [*(unit.assembly or "" for unit in build.units), *undefined_symbols(binaries)]
    if {"omp", "iomp5"} & set(build.options.libraries) or any("__kmpc_" in text for text in texts):
        return RealRuntime.LIBOMP
    return RealRuntime.LIBGOMP if any("GOMP_" in text for text in texts) else RealRuntime.LIBOMP


def initial_stack_size() -> int:
    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return limit if 0 < limit < _LARGEST_STACK else _LARGEST_STACK


def pthread_stack_size() -> int:
    is_unlimited = resource.getrlimit(resource.RLIMIT_STACK)[0] == resource.RLIM_INFINITY
    return _WHEN_UNLIMITED if is_unlimited else initial_stack_size()


def worker_stack_size(runtime: RealRuntime, environment: Mapping[str, str]) -> int:
    if size := requested_stack_size(runtime, environment):
        return size
    if runtime is RealRuntime.LIBGOMP:
        return pthread_stack_size()
    return min(initial_stack_size(), _LARGEST_LIBOMP_DEFAULT)


def requested_stack_size(runtime: RealRuntime, environment: Mapping[str, str]) -> int | None:
    """libomp reads only the first of its variables that is set; libgomp goes on to one that it can read."""
    for name in (name for name in _VARIABLES[runtime] if name in environment):
        text = environment[name]
        if text.strip() and not any(spelling.fullmatch(text) for spelling in _SPELLINGS.values()):
            raise InputError(f"{name}={text}: expected a size such as 512K, 8M or 65536B")
        size = None
        if match := _SPELLINGS[runtime].fullmatch(text):
            bare_unit = 1 if name == "KMP_STACKSIZE" else 1024
            size = int(match[1]) and parse_size(match[1] + match[2], bare_unit)
        if runtime is RealRuntime.LIBOMP:
            return None if size is None else max(size, SMALLEST_STACK)
        if size is not None:
            return size if size >= SMALLEST_STACK else None
    return None
