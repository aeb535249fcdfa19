"""The runtime's settings: the user's options, and the `OMP_*` and `KMP_*` variables."""

import re
from collections.abc import Mapping
from enum import IntEnum

from msgspec import Struct

from inspector.model.errors import InputError
from inspector.model.options import DEFAULT_TEAM_SIZE, RunOptions
from inspector.model.sizes import parse_size
from inspector.openmp.debugger import MOST_THREADS, Breakpoint, Override, parse_breakpoint, parse_override
from inspector.openmp.patterns import Shape, barrier_shapes
from inspector.trace.events import BarrierType

UNLIMITED = 2**31 - 1
DEFAULT_ALLOCATOR = 1  # omp_default_mem_alloc

_DEQUE_SIZE = 256
_TRUTH = {"true": 1, "1": 1, "yes": 1, "on": 1, "false": 0, "0": 0, "no": 0, "off": 0}
_BINDINGS = {"false": 0, "true": 1, "master": 2, "primary": 2, "close": 3, "spread": 4}
_ALLOCATORS = ("default", "large_cap", "const", "high_bw", "low_lat", "cgroup", "pteam", "thread")
_SCHEDULE = re.compile(r"(?:(monotonic|nonmonotonic):)?(static|dynamic|guided|auto)(?:,(\d{1,9}))?")


class Schedule(IntEnum):
    """With the values of `omp_sched_t`."""

    RUNTIME = 0
    STATIC = 1
    DYNAMIC = 2
    GUIDED = 3
    AUTO = 4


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


class Settings(Struct, kw_only=True):
    """What holds for the whole program."""

    icvs: Icvs  # of an initial task
    stack_size: int | None  # None takes the initial thread's, as libomp does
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


def read_settings(options: RunOptions, environment: Mapping[str, str]) -> Settings:
    variables = _Variables(environment)
    return Settings(
        icvs=_initial_icvs(options, variables),
        stack_size=options.stack_size or variables.stack_size(),
        display=variables.text("OMP_DISPLAY_ENV") in ("true", "1", "verbose"),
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
        shapes=barrier_shapes(environment),
        overrides=[parse_override(row) for row in options.team_overrides],
        breakpoints=[parse_breakpoint(row) for row in options.breakpoints],
    )


class _Variables:
    """Letter case and spaces don't matter, and an empty variable counts as unset."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str) -> str:
        return "".join(self._environment.get(name, "").lower().split())

    def error(self, name: str, expected: str) -> InputError:
        return InputError(f"{name}={self._environment[name]}: expected {expected}")

    def numbers(self, name: str, least: int, most: int) -> tuple[int, ...]:
        parts = self.text(name).split(",") if self.text(name) else []
        if not all(re.fullmatch(r"\d{1,10}", part) and least <= int(part) <= most for part in parts):
            raise self.error(name, f"a number from {least} to {most}")
        return tuple(map(int, parts))

    def number(self, name: str, default: int, least: int = 0, most: int = UNLIMITED) -> int:
        return (*self.numbers(name, least, most), default)[0]

    def choices(self, name: str, known: Mapping[str, int]) -> tuple[int, ...]:
        parts = self.text(name).split(",") if self.text(name) else []
        if not set(parts) <= set(known):
            raise self.error(name, "one of " + ", ".join(known))
        return tuple(known[part] for part in parts)

    def truth(self, name: str, default: bool) -> bool:
        return bool((*self.choices(name, _TRUTH), default)[0])

    def stack_size(self) -> int | None:
        for name, bare_unit in (("KMP_STACKSIZE", 1), ("GOMP_STACKSIZE", 1024), ("OMP_STACKSIZE", 1024)):
            if self.text(name):
                try:
                    return parse_size(self._environment[name], bare_unit)
                except InputError as error:
                    raise InputError(f"{name}: {error}") from None
        return None


def _initial_icvs(options: RunOptions, variables: _Variables) -> Icvs:
    if options.threads is not None and not 1 <= options.threads <= MOST_THREADS:
        raise InputError(f"a team has 1 to {MOST_THREADS} threads, not {options.threads}")
    threads = variables.numbers("OMP_NUM_THREADS", 1, MOST_THREADS) or (DEFAULT_TEAM_SIZE,)
    nested = variables.truth("OMP_NESTED", len(threads) > 1 or "," in variables.text("OMP_PROC_BIND"))
    schedule = _SCHEDULE.fullmatch(variables.text("OMP_SCHEDULE") or "static")
    if schedule is None:
        raise variables.error("OMP_SCHEDULE", "static, dynamic, guided or auto, with an optional ',chunk'")
    allocators = {f"omp_{name}_mem_alloc": number for number, name in enumerate(_ALLOCATORS, 1)}
    return Icvs(
        threads=(options.threads or threads[0], *threads[1:]),
        dynamic=variables.truth("OMP_DYNAMIC", False),
        max_active_levels=variables.number("OMP_MAX_ACTIVE_LEVELS", UNLIMITED if nested else 1),
        thread_limit=variables.number("OMP_THREAD_LIMIT", UNLIMITED, least=1),
        schedule=Schedule[schedule[2].upper()],
        chunk=int(schedule[3] or 0),
        monotonic=schedule[1] == "monotonic",
        default_device=variables.number("OMP_DEFAULT_DEVICE", 0),
        allocator=allocators.get(variables.text("OMP_ALLOCATOR"), DEFAULT_ALLOCATOR),
    )
