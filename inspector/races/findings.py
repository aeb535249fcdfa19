"""Puts the kernel's races into words: one finding for each pair of source lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from inspector.algorithms.integers import signed
from inspector.ir.names import demangle
from inspector.machine.guest import Host
from inspector.machine.probe_codes import WRITES
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.races.arena import Arena, Rows
from inspector.races.assigned import assigned_at
from inspector.races.records import ANCHOR, ATOMIC, Role
from inspector.races.samples import Sample, sample_of
from inspector.trace.events import Mutex

_RUNNING_AS = {
    Role.CHUNK: "in a dynamically scheduled chunk",
    Role.SECTION: "in a section",
    Role.SINGLE: "in a single construct",
    Role.ITERATION: "in an iteration of a worksharing loop",
    Role.SIMD_LANE: "in an iteration of a simd loop",
    Role.REDUCTION: "combining a reduction",
}
_HOLDING = {
    Mutex.CRITICAL: "a critical section",
    Mutex.ORDERED: "an ordered region",
    Mutex.PTHREAD_READ: "a read lock",
}
_LOCAL_SUFFIX = re.compile(r"\.\d+$")  # of a function's static variable
_SYSTEM_HEADER = re.compile(r"^/usr/include/|/include/c\+\+/|/libcxx/include/")
_LOOP_ROLES = {Role.CHUNK, Role.ITERATION}


@dataclass(frozen=True)
class _Access:
    kind: int
    role: Role
    thread: int
    time: int
    task: int  # 0 unless it is an explicit one
    mutex: int  # the innermost one held, or 0
    mutex_kind: int
    name: str
    stack: tuple[Location, ...]
    sample: Sample

    @property
    def place(self) -> Location:
        """In the user's own code, where the access lies in a system header."""
        return next((frame for frame in self.stack if not _SYSTEM_HEADER.search(frame.file)), self.stack[0])

    @property
    def verb(self) -> str:
        verb = "write" if self.kind & WRITES else "read"
        return f"atomic {verb}" if self.kind & ATOMIC and self.role != Role.REDUCTION else verb

    @property
    def guard(self) -> str:
        return _HOLDING.get(Mutex(self.mutex_kind), "a lock")

    def evidence(self, variable: str) -> Evidence:
        actor = f"task {self.task} on thread {self.thread}" if self.task else f"thread {self.thread}"
        parts = [f"{self.verb.capitalize()} of {variable} at {self.place} by {actor}"]
        parts += [_RUNNING_AS[self.role]] if self.role in _RUNNING_AS else []
        parts += [f"under {self.guard}"] if self.mutex else []
        return Evidence(", ".join(parts), self.stack, self.thread, self.time, self.sample.iteration)


class RaceReporter:
    def __init__(self, host: Host, arena: Arena) -> None:
        self._host = host
        self._arena = arena
        self._read = 0
        self._reported: set[frozenset[object]] = set()

    def report_up_to(self, count: int) -> None:
        for index in range(self._read, count):
            earlier, later = map(self._access, self._arena.race_accesses[2 * index : 2 * index + 2])
            lines = source_lines((earlier.place, later.place))
            if lines not in self._reported:
                self._reported.add(lines)
                variable = self._variable(self._arena.races[index], later, earlier)
                self._host.report(_finding(earlier, later, variable))
        self._read = max(self._read, count)

    def _access(self, row: Rows) -> _Access:
        host, place = self._host, int(row["place"])
        anchor = host.address_of(ANCHOR) or 0
        name, sample = signed(place, 32), sample_of(host, int(row["time"]))
        callers = [
            frame for code in self._calls(int(row["stack"])) for frame in host.frames_at(anchor + code)
        ]
        return _Access(
            kind=int(row["kind"]),
            role=Role(int(row["role"])),
            thread=int(row["thread"]),
            time=sample.time,
            sample=sample,
            task=int(row["task"]),
            mutex=int(row["mutex"]),
            mutex_kind=int(row["mutex_kind"]),
            name=host.memory.string(anchor + name) if name else "",
            stack=(*(host.frames_at(anchor + (place >> 32)) or [Location()]), *callers),
        )

    def _calls(self, stack: int) -> Iterator[int]:
        while stack:
            code, stack = self._arena.stacks[stack].item()[:2]
            yield code

    def _variable(self, race: Rows, *accesses: _Access) -> str:
        """A system header's own names for the memory mean little to the user, so they come last."""
        names = [access.name for access in accesses if access.place == access.stack[0]]
        if symbol := self._host.symbol_at(int(race["address"])):
            names.append(_LOCAL_SUFFIX.sub("", demangle(symbol[0])))
        assigned = (assigned_at(access.place) for access in accesses if access.kind & WRITES)
        if name := next(filter(None, chain(names, assigned, (access.name for access in accesses))), ""):
            return f"`{name}`"
        owner = int(race["thread_of_stack"])
        return f"a variable on the stack of thread {owner}" if owner >= 0 else "allocated memory"


def source_lines(locations: Iterable[Location]) -> frozenset[object]:
    """What makes two findings the same. Without debug information, functions stand in for lines."""
    return frozenset((place.file, place.line or place.function) for place in locations)


def _finding(earlier: _Access, later: _Access, variable: str) -> Finding:
    message = (
        f"Data race on {variable}: nothing orders the {earlier.verb} at {earlier.place} "
        f"and the {later.verb} at {later.place}. {_what_is_missing(earlier, later)}"
    )
    return Finding(
        FindingKind.DATA_RACE,
        Severity.ERROR,
        message,
        locations=(earlier.place, later.place),
        threads=tuple(dict.fromkeys((earlier.thread, later.thread))),
        time=max(earlier.time, later.time),
        evidence=(earlier.evidence(variable), later.evidence(variable)),
    )


def _what_is_missing(earlier: _Access, later: _Access) -> str:
    advice = _about_guards(earlier, later) or _about_roles(earlier, later)
    if earlier.thread == later.thread and not earlier.role == later.role == Role.SIMD_LANE:
        return f"{advice} One thread happened to run both; another schedule or team size would part them."
    return advice


def _about_guards(earlier: _Access, later: _Access) -> str:
    guarded = [access for access in (earlier, later) if access.mutex]
    if earlier.role == later.role == Role.SIMD_LANE and earlier.thread == later.thread:
        return "Iterations of a simd loop run together: it needs a safelen, or a private or reduction clause."
    if len(guarded) == 2 and earlier.mutex != later.mutex:
        return "They hold different locks or critical sections, and need the same one."
    if len(guarded) == 2 and earlier.mutex_kind == Mutex.PTHREAD_READ:
        return "Both hold only a read lock, and a write needs the write lock."
    if len(guarded) == 2:
        return f"{earlier.guard.capitalize()} does not exclude other teams: use atomic or a reduction."
    if guarded:
        return f"Only the {guarded[0].verb} at {guarded[0].place} is under {guarded[0].guard}; both must be."
    if earlier.role == later.role == Role.REDUCTION:
        return "Two teams reduce into it at once: the construct around them needs a reduction clause too."
    if Role.REDUCTION in (earlier.role, later.role):
        return "Each thread combines a reduction as it finishes: a barrier must part that from other uses."
    if (earlier.kind | later.kind) & ATOMIC:
        return "Only one of them is atomic; both must be, or a barrier must part them."
    return ""


def _about_roles(earlier: _Access, later: _Access) -> str:
    roles = {earlier.role, later.role}
    if earlier.task and later.task:
        return "The tasks need a dependence between siblings, a taskwait, a taskgroup or a common lock."
    if earlier.task or later.task:
        return "The task must be awaited by a taskwait, a taskgroup or a barrier, or both need a common lock."
    if roles == {Role.SECTION}:
        return "Sections run together: they need a common lock, or must be one section."
    if roles <= _LOOP_ROLES | {Role.SIMD_LANE}:
        return (
            "Iterations run together: the variable needs a private or reduction clause, atomic or ordered, "
            "or a barrier must part the loops."
        )
    if Role.THREAD in roles:
        return "The threads need a join, a common mutex, or atomics that release and acquire."
    if roles == {Role.IMPLICIT_TASK}:
        return "They need a barrier between them, a common lock or critical section, or atomic accesses."
    return "A barrier must part them (nowait removes one, and masked has none), or both need a common lock."
