"""What the user chose for a build and for a run."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct, ValidationError, convert, to_builtins
from msgspec.structs import asdict

from inspector.model.errors import InputError
from inspector.model.known import KnownFindings

HOST = "host"
S390X = "s390x"
DEFAULT_TEAM_SIZE = 8
DEFAULT_OPTIMISATION = 2  # of source

Level = int | Literal["s", "z"]  # what follows -O
LEVELS: tuple[Level, ...] = (0, 1, 2, 3, "s", "z")


class Fault(StrEnum):
    """A switch that brings back a defect which upstream has cured. No analysis may read it."""

    MCOUNT_AFTER_PROLOGUE = "mcount-after-prologue"
    INSTRUMENT_NAKED = "instrument-naked"
    INLINE_DIAGNOSTICS = "inline-diagnostics"
    GOMP_RETURN_ADDRESS = "gomp-return-address"
    STALE_BARRIER_COUNTERS = "stale-barrier-counters"


class BuildOptions(Struct, frozen=True, kw_only=True):
    target: str | None = None  # HOST, S390X or a triple; None is IR's own, and HOST for source
    optimisation: Level | None = None  # None leaves IR as it is, and means the default level for source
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
    passes: tuple[str, ...] = ()  # only these run, on the IR as it is; as opt names them
    race_probes: bool = False  # set by Check, never by the user
    announces_loops: bool = False  # GCC's static loops call the runtime; set by `profile`, never by the user
    device: bool | None = None  # whether `target` regions get one; set by a Check's build, never by the user
    noinline: tuple[str, ...] = ()  # functions to keep out of line
    faults: tuple[Fault, ...] = ()

    @property
    def pass_names(self) -> list[str]:
        """An item of `passes` may list several, with commas."""
        return [name.strip() for item in self.passes for name in item.split(",")]

    @property
    def has_counters(self) -> bool:
        return self.counters or "counters" in self.pass_names


class Delay(NamedTuple):
    """Holds a thread back where it first stops after one tick, until another."""

    thread: int
    since: int
    until: int

    @classmethod
    def parse(cls, text: str) -> "Delay":
        if not re.fullmatch(r"[0-9]{1,18}(:[0-9]{1,18}){2}", text):
            raise InputError(f"{text!r} is not a delay; write THREAD:FROM:UNTIL, as a finding gives it")
        return cls(*map(int, text.split(":")))

    def __str__(self) -> str:
        return ":".join(map(str, self))


FIXED_TEAMS = "fixed_team_sizes"  # a fact of a trace: the program forbids smaller teams than it asks for
TOOL_FACT = "ompt_tool"  # another: the user's OMPT tool that ran


class RunOptions(Struct, frozen=True, kw_only=True):
    threads: int | None = None  # None takes OMP_NUM_THREADS, then DEFAULT_TEAM_SIZE
    seed: int = 0
    delay: str | None = None  # a `Delay`
    stack_size: int | None = None  # of OpenMP workers; None takes OMP_STACKSIZE
    name: str | None = None  # the program's argv[0]; None takes its first file's
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = {}  # on top of this process's own
    folder: str | None = None
    stdin: str | None = None  # a file's path; "-" passes this process's input on; None is empty input
    team_overrides: tuple[str, ...] = ()  # rows of the thread-count override table
    breakpoints: tuple[str, ...] = ()
    baseline: str | None = None  # the path of an earlier run's SARIF
    suppressions: tuple[str, ...] = ()  # the paths of files in ThreadSanitizer's format
    slow_clock: bool = False  # each reading costs much time; set by `fix`, to learn which output is a time
    keeps_region_states: bool = False  # set by `explore`, to learn where two runs part
    profiled: bool = False  # ticks are finer, and stacks are sampled; set by `profile`
    known: KnownFindings | None = None  # what those files held; set by a run, never by the user


_Options = TypeVar("_Options", BuildOptions, RunOptions)
_RANGES = {"optimisation": range(4), "threads": range(1, 1 << 31), "stack_size": range(1, 1 << 63)}
_SIZE = re.compile(r"\s*(\d+)\s*(?:([kmgt])(?:i?b)?|(b))?\s*", re.IGNORECASE)


def team_size(options: RunOptions) -> int:
    """Of an outermost region that asks for no size."""
    setting = options.environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return options.threads or (setting.isdecimal() and int(setting)) or DEFAULT_TEAM_SIZE


def parse_size(text: str, bare_unit: int = 1) -> int:
    """Reads `512K`, `8 MiB` or `4096B`. A bare number counts in `bare_unit` bytes."""
    match = _SIZE.fullmatch(text)
    if not match or not int(match[1]):
        raise InputError(f"{text!r} is not a size; write one such as 512K, 8M or 65536B")
    unit = 1024 ** ("kmgt".index(match[2].lower()) + 1) if match[2] else 1 if match[3] else bare_unit
    return int(match[1]) * int(unit)


def with_keywords(options: _Options | None, kind: type[_Options], keywords: Mapping[str, object]) -> _Options:
    """A script may give a path for a string, a list for a tuple, or a value that makes no sense."""
    if not isinstance(options, kind | None):
        raise InputError(f"expected {kind.__name__}, but got {options!r}")
    for name in keywords.keys() - kind.__struct_fields__:
        known = (*BuildOptions.__struct_fields__, *RunOptions.__struct_fields__)
        guess = "".join(f"; did you mean {each}?" for each in get_close_matches(name, known, 1))
        raise InputError(f"{name} is no option" + (" of a job that runs nothing" if name in known else guess))
    values = asdict(options or kind()) | dict(keywords)
    if isinstance(size := values.get("stack_size"), str):
        values["stack_size"] = parse_size(size)
    if isinstance(one := values.get("suppressions"), str | os.PathLike):
        values["suppressions"] = (one,)
    try:
        result = convert(to_builtins(values, enc_hook=os.fspath), kind)
    except (ValidationError, TypeError) as error:
        raise InputError(f"invalid {kind.__name__}: {error}") from None
    for name, allowed in _RANGES.items():
        if isinstance(value := getattr(result, name, None), int) and value not in allowed:
            raise InputError(f"{name} must be from {allowed.start} to {allowed[-1]:,}, and is {value}")
    return result


def for_a_run(
    options: RunOptions | None, keywords: Mapping[str, object]
) -> tuple[RunOptions, dict[str, object]]:
    """Takes the keywords that are about running, and gives back the others."""
    own = {name: value for name, value in keywords.items() if name in RunOptions.__struct_fields__}
    return with_keywords(options, RunOptions, own), {name: keywords[name] for name in keywords.keys() - own}
