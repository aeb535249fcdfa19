"""One race of the kernel's: two accesses, and the memory that they share."""

from collections.abc import Iterable
from dataclasses import dataclass

from inspector.elf.dwarf.data import Datum
from inspector.machine.probe_codes import WRITES
from inspector.model.finding import Acceptance, Element, Evidence
from inspector.model.location import Location
from inspector.races.call_stacks import Stack
from inspector.races.elements import RacedMemory
from inspector.races.records import ATOMIC, Role
from inspector.races.samples import Sample
from inspector.trace.events import Mutex

_RUNNING_AS = {
    Role.CHUNK: "in a dynamically scheduled chunk",
    Role.SECTION: "in a section",
    Role.SINGLE: "in a single construct",
    Role.ITERATION: "in an iteration of a worksharing loop",
    Role.SIMD_LANE: "in an iteration of a simd loop",
    Role.REDUCTION: "combining a reduction",
    Role.COPY: "copying to or from the device",
    Role.TRANSFER: "in a nonblocking MPI call, until that completes",
}
_HOLDING = {
    Mutex.CRITICAL: "a critical section",
    Mutex.ORDERED: "an ordered region",
    Mutex.PTHREAD_READ: "a read lock",
}


@dataclass(frozen=True)
class Access:
    kind: int
    role: Role
    thread: int
    time: int
    task: int  # 0 unless it is an explicit one
    mutex: int  # the innermost one held, or 0
    mutex_kind: int
    name: str  # what the code that made it calls the memory
    stack: Stack
    sample: Sample

    @property
    def place(self) -> Location:
        """In the user's own code, where the access lies in a system header."""
        return self.stack.place

    @property
    def writes(self) -> bool:
        return bool(self.kind & WRITES)

    @property
    def verb(self) -> str:
        verb = "write" if self.writes else "read"
        return (
            f"atomic {verb}" if self.kind & ATOMIC and self.role not in (Role.REDUCTION, Role.COPY) else verb
        )

    @property
    def guard(self) -> str:
        return _HOLDING.get(Mutex(self.mutex_kind), "a lock")

    def evidence(self, variable: str, scalar: Datum | None) -> Evidence:
        actor = f"task {self.task} on thread {self.thread}" if self.task else f"thread {self.thread}"
        parts = [f"{self.verb.capitalize()} of {variable} at {self.place} by {actor}"]
        parts += [_RUNNING_AS[self.role]] if self.role in _RUNNING_AS else []
        parts += [f"under {self.guard}"] if self.mutex else []
        data = scalar and self.sample.data and self.sample.bytes_at(scalar.address, len(scalar.span()))
        value = scalar.type.value(data) if scalar and data else None
        return Evidence(
            ", ".join(parts), self.stack.places, self.thread, self.time, self.sample.iteration, value
        )


@dataclass(frozen=True)
class Race:
    earlier: Access
    later: Access
    memory: RacedMemory
    element: Element
    subject: str  # the element in words
    accepted_by: tuple[Acceptance, ...] = ()

    @property
    def accesses(self) -> tuple[Access, Access]:
        return self.earlier, self.later


def source_lines(locations: Iterable[Location]) -> frozenset[object]:
    """What makes two findings the same. Without debug information, functions stand in for lines."""
    return frozenset((place.file, place.line or place.function) for place in locations)
