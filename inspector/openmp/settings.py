"""The runtime's settings: the user's options, and the `OMP_*` and `KMP_*` variables."""

import re
from collections.abc import Mapping
from enum import IntEnum

from msgspec import Struct

from inspector.model.errors import InputError
from inspector.model.options import DEFAULT_TEAM_SIZE, RunOptions
from inspector.openmp.debugger import MOST_THREADS, Breakpoint, Override, parse_breakpoint, parse_override
from inspector.openmp.patterns import Pattern, Shape, barrier_shapes
from inspector.openmp.stack_sizes import RealRuntime, worker_stack_size
from inspector.trace.events import BarrierType

UNLIMITED = 2**31 - 1
DEFAULT_ALLOCATOR = 1  # omp_default_mem_alloc

_DEQUE_SIZE = 256
_TOOL_LOG = "OMP_TOOL_VERBOSE_INIT"
# With the fewest letters that libomp takes for each.
_TRUE = {"true": 1, ".true.": 2, ".t.": 2, "yes": 1, "on": 2, "1": 1, "enabled": 7}
_FALSE = {"false": 1, ".false.": 2, ".f.": 2, "no": 1, "off": 2, "0": 1, "disabled": 8}
_BINDINGS = {"false": 0, "disabled": 0, "true": 1, "master": 2, "primary": 2, "close": 3, "spread": 4}
_BINDINGS |= {str(number): number for number in _BINDINGS.values()}
_ALLOCATORS = ("default", "large_cap", "const", "high_bw", "low_lat", "cgroup", "pteam", "thread")
_SCHEDULE = re.compile(r"(?:(monotonic|nonmonotonic):)?(\w+)(?:,\+?(\d{1,10}))?")


class Schedule(IntEnum):
    """With the values of `omp_sched_t`."""

    RUNTIME = 0
    STATIC = 1
    DYNAMIC = 2
    GUIDED = 3
    AUTO = 4


_SCHEDULES = {kind.name.lower(): kind for kind in Schedule if kind is not Schedule.RUNTIME}
_SCHEDULES |= {
    "static_steal": Schedule.DYNAMIC,
    "trapezoidal": Schedule.GUIDED,
}  # the nearest to libomp's own


class Icvs(Struct, frozen=True, kw_only=True):
    """The internal control variables that each task inherits. Tasks share one until they change it."""

    threads: tuple[int, ...]  # for the next region, then for each level nested in it
    threads_chosen: bool = False  # by the program itself
    dynamic: bool = False
    max_active_levels: int = 1
    thread_limit: int = UNLIMITED
    schedule: Schedule = Schedule.STATIC
    chunk: int = 0
    monotonic: bool = False
    default_device: int = 0
    allocator: int = DEFAULT_ALLOCATOR


class ToolSettings(Struct):
    is_enabled: bool
    libraries: str
    preloaded: str
    log: str  # a stream's name or a path, if the search is to be logged


class Settings(Struct, kw_only=True):
    """What holds for the whole program."""

    icvs: Icvs  # of an initial task
    stack_size: int  # of a worker
    display: bool
    cancellation: bool
    bindings: tuple[int, ...]
    max_task_priority: int
    teams: int
    teams_thread_limit: int
    affinity_format: str
    deque_size: int  # a thread whose deque is full runs its new task at once
    hot_levels: int
    keep_hot_threads: bool  # a hot team that shrinks holds its spare threads in reserve
    shapes: dict[BarrierType, Shape]
    overrides: list[Override]
    breakpoints: list[Breakpoint]
    tool: ToolSettings


def read_settings(
    options: RunOptions, environment: Mapping[str, str], real: RealRuntime = RealRuntime.LIBOMP
) -> Settings:
    variables = _Variables(environment)
    return Settings(
        icvs=_initial_icvs(options, variables),
        stack_size=options.stack_size or worker_stack_size(real, environment),
        display=variables.is_any_of("OMP_DISPLAY_ENV", _TRUE | {"verbose": 1}),
        cancellation=variables.truth("OMP_CANCELLATION", False),
        bindings=variables.choices("OMP_PROC_BIND", _BINDINGS) or (0,),
        max_task_priority=variables.number("OMP_MAX_TASK_PRIORITY", 0),
        teams=variables.number("OMP_NUM_TEAMS", 0, most=MOST_THREADS),
        teams_thread_limit=variables.number("OMP_TEAMS_THREAD_LIMIT", 0),
        affinity_format=environment.get(
            "OMP_AFFINITY_FORMAT", "OMP: pid %P tid %i thread %n bound to OS proc set {%A}"
        ),
        deque_size=_DEQUE_SIZE if variables.truth("KMP_ENABLE_TASK_THROTTLING", True) else UNLIMITED,
        hot_levels=variables.number("KMP_HOT_TEAMS_MAX_LEVEL", 1),
        keep_hot_threads=variables.truth("KMP_HOT_TEAMS_MODE", False),
        shapes=barrier_shapes(variables.with_patterns_in_full()),
        overrides=[parse_override(row) for row in options.team_overrides],
        breakpoints=[parse_breakpoint(row) for row in options.breakpoints],
        tool=ToolSettings(
            variables.truth("OMP_TOOL", True),
            environment.get("OMP_TOOL_LIBRARIES", ""),
            environment.get("LD_PRELOAD", ""),
            "" if variables.text(_TOOL_LOG) == "disabled" else environment.get(_TOOL_LOG, ""),
        ),
    )


class _Variables:
    """Takes what either libomp or libgomp takes. An empty variable counts as unset."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str) -> str:
        """In lower case, with no spaces at its ends or around its punctuation."""
        return re.sub(r" ?([,:]) ?", r"\1", " ".join(self._environment.get(name, "").lower().split()))

    def error(self, name: str, expected: str) -> InputError:
        return InputError(f"{name}={self._environment[name]}: expected {expected}")

    def number(self, name: str, default: int, least: int = 0, most: int = UNLIMITED) -> int:
        return self._number(name, self.text(name), least, most) if self.text(name) else default

    def team_sizes(self, name: str) -> tuple[int, ...]:
        """A gap in the list repeats the size before it."""
        sizes = [DEFAULT_TEAM_SIZE]
        for part in self.text(name).removesuffix(",").split(","):
            sizes.append(self._number(name, part, 1, MOST_THREADS) if part else sizes[-1])
        return tuple(sizes[1:])

    def _number(self, name: str, text: str, least: int, most: int) -> int:
        if not (re.fullmatch(r"\+?\d{1,20}", text) and least <= min(int(text), UNLIMITED) <= most):
            raise self.error(name, f"a number from {least} to {most}")
        return min(int(text), UNLIMITED)

    def choices(self, name: str, known: Mapping[str, int]) -> tuple[int, ...]:
        parts = self.text(name).split(",") if self.text(name) else []
        if not set(parts) <= set(known):
            raise self.error(name, "one of " + ", ".join(filter(str.isalpha, known)))
        return tuple(known[part] for part in parts)

    def is_any_of(self, name: str, words: Mapping[str, int]) -> bool:
        return any(_stands_for(self.text(name), word, letters) for word, letters in words.items())

    def truth(self, name: str, default: bool) -> bool:
        if not self.text(name):
            return default
        if not self.is_any_of(name, _TRUE | _FALSE):
            raise self.error(name, "true or false")
        return self.is_any_of(name, _TRUE)

    def with_patterns_in_full(self) -> dict[str, str]:
        def in_full(part: str) -> str:
            return next((pattern.value for pattern in Pattern if _stands_for(part, pattern, 1)), part)

        return {
            name: ",".join(map(in_full, self.text(name).split(",")))
            for name in self._environment
            if name.startswith("KMP_")
        }


def _stands_for(text: str, word: str, letters: int) -> bool:
    """libomp's rule: the shorter of the two begins the other, and has at least that many letters."""
    return len(text) >= letters and (word.startswith(text) or text.startswith(word))


def _initial_icvs(options: RunOptions, variables: _Variables) -> Icvs:
    if options.threads is not None and not 1 <= options.threads <= MOST_THREADS:
        raise InputError(f"a team has 1 to {MOST_THREADS} threads, not {options.threads}")
    threads = variables.team_sizes("OMP_NUM_THREADS")
    nested = variables.truth("OMP_NESTED", len(threads) > 1 or "," in variables.text("OMP_PROC_BIND"))
    schedule = _SCHEDULE.fullmatch(variables.text("OMP_SCHEDULE") or "static")
    if schedule is None or schedule[2] not in _SCHEDULES:
        raise variables.error("OMP_SCHEDULE", "static, dynamic, guided or auto, with an optional ',chunk'")
    allocators = {f"omp_{name}_mem_alloc": number for number, name in enumerate(_ALLOCATORS, 1)}
    return Icvs(
        threads=(options.threads or threads[0], *threads[1:]),
        dynamic=variables.truth("OMP_DYNAMIC", False),
        max_active_levels=variables.number("OMP_MAX_ACTIVE_LEVELS", UNLIMITED if nested else 1),
        thread_limit=variables.number("OMP_THREAD_LIMIT", UNLIMITED, least=1),
        schedule=_SCHEDULES[schedule[2]],
        chunk=min(int(schedule[3] or 0), UNLIMITED),
        monotonic=schedule[1] == "monotonic",
        default_device=variables.number("OMP_DEFAULT_DEVICE", 0),
        allocator=allocators.get(variables.text("OMP_ALLOCATOR"), DEFAULT_ALLOCATOR),
    )
