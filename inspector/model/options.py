"""What the user chose for a build and for a run."""

import os
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct, ValidationError, convert, to_builtins

from inspector.model.errors import InputError

HOST = "host"
S390X = "s390x"
DEFAULT_TEAM_SIZE = 8


class Fault(StrEnum):
    """A switch that brings back a defect which upstream has cured. No analysis may read it."""

    MCOUNT_AFTER_PROLOGUE = "mcount-after-prologue"
    INSTRUMENT_NAKED = "instrument-naked"
    INLINE_DIAGNOSTICS = "inline-diagnostics"
    GOMP_RETURN_ADDRESS = "gomp-return-address"
    STALE_BARRIER_COUNTERS = "stale-barrier-counters"


class BuildOptions(Struct, frozen=True, kw_only=True):
    target: str | None = None  # HOST, S390X or a triple; None is IR's own, and HOST for source
    optimisation: int | None = None  # None leaves IR as it is, and means the default level for source
    include_folders: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    library_folders: tuple[str, ...] = ()
    compiler: str | None = None  # None is the embedded Clang
    compiler_flags: tuple[str, ...] = ()  # such as -mbackchain or -std=c++20
    tsan: bool = False
    tsan_options: tuple[str, ...] = ()  # as LLVM names them, such as "distinguish-volatile=1"
    mcount: bool = False
    hooks: bool = False
    counters: bool = False
    race_probes: bool = False  # set by Check, never by the user
    noinline: tuple[str, ...] = ()  # functions to keep out of line
    faults: tuple[Fault, ...] = ()


class RunOptions(Struct, frozen=True, kw_only=True):
    threads: int | None = None  # None takes OMP_NUM_THREADS, then DEFAULT_TEAM_SIZE
    seed: int = 0
    stack_size: int | None = None  # of OpenMP workers; None takes OMP_STACKSIZE
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = {}  # on top of this process's own
    folder: str | None = None
    stdin: str | None = None  # a file's path; "-" passes this process's input on; None is empty input
    team_overrides: tuple[str, ...] = ()  # rows of the thread-count override table
    breakpoints: tuple[str, ...] = ()


_Options = TypeVar("_Options", BuildOptions, RunOptions)


def checked(options: _Options) -> _Options:
    """A script may have given a path for a string, a list for a tuple, or a value that makes no sense."""
    try:
        return convert(to_builtins(options, enc_hook=os.fspath), type(options))
    except (ValidationError, TypeError) as error:
        raise InputError(f"invalid {type(options).__name__}: {error}") from None
