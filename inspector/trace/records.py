"""The small, non-columnar parts of a trace."""

from enum import StrEnum
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.trace.events import ThreadType


class Clock(StrEnum):
    TICKS = "ticks"  # counted work; never shown as seconds
    NANOSECONDS = "nanoseconds"
    ORDER = "order"  # the producer kept no time


class DepthUnit(StrEnum):
    """What the `depth` column of a stack counts."""

    BYTES = "bytes"
    FRAMES = "frames"  # the producer kept no sizes, so depth equals level


class Site(Struct, frozen=True):
    """A place in the program's code."""

    address: int = 0
    location: Location = Location()
    in_runtime: bool = False  # the address lies inside the OpenMP runtime
    offset: int = 0  # bytes from the start of its function, where a profile says so
    local_suffix: str = ""  # what BOLT adds to the name of a static function, such as "/1"


class ThreadInfo(Struct, frozen=True):
    id: int  # its index in `Trace.threads`
    name: str
    type: ThreadType = ThreadType.OTHER
    stack_limit: int = 0  # bytes; 0 if unknown
    stack_peak: int = 0  # bytes, with what library calls used; 0 if unknown
    lane: bool = False  # no thread, but a row for spans that are asynchronous or overlap their thread's
    process: int = 0  # its index in `Trace.processes`, if there are any


class Output(Struct, frozen=True):
    time: int
    stream: int  # 1 or 2
    data: bytes


class CallCount(Struct, frozen=True):
    caller: int  # a site; 0 if unknown
    callee: int  # a site
    count: int


class BranchCount(Struct, frozen=True):
    """An edge of a BOLT profile."""

    source: int  # a site
    target: int  # a site
    count: int
    mispredictions: int = 0


class LineCounts(Struct, frozen=True):
    """How often each line of one unit ran."""

    unit: int  # its index in `Build.units`
    starts: list[int]  # lines of the IR that the counter pass read, rising
    counts: list[int]  # of the lines from each start to the next; -1 where nothing was counted
    source: list[tuple[str, int, int]]  # a file, a line and its count
    # The lines of each branch that was taken and of its target, and its count. Older traces have none.
    edges: list[tuple[int, int, int]] | None = None


class Intake(Struct, frozen=True):
    """The account of another tool's file, in that file's own terms."""

    events: int
    read: dict[str, int] = {}  # records by type
    skipped: dict[str, int] = {}  # records by the reason why no view shows them


class Ending(StrEnum):
    EXITED = "exited"
    CRASHED = "crashed"
    HUNG = "hung"  # no thread could go on
    STOPPED = "stopped"  # before its end, and through no fault of the program's


class Outcome(Struct, frozen=True):
    ending: Ending
    exit_code: int | None = None
    engine_seconds: float | None = None


class ProcessInfo(Struct, frozen=True):
    """One of the processes that a command started."""

    command: tuple[str, ...]
    test: str = ""
    rank: int | None = None
    outcome: Outcome | None = None

    @property
    def name(self) -> str:
        program = PurePath(self.command[0]).name if self.command else "a program"
        whole = f"test {self.test}" if self.test else program
        return whole if self.rank is None else f"rank {self.rank} of {whole}"


class Digest(Struct, frozen=True):
    """What the analyses made of a whole run, of which the trace holds only the beginning, or of a command."""

    findings: list[Finding]  # the producer's too
    events: int
    parallel_regions: int
    deepest_calls: dict[int, int]  # by thread, in frames
    stack_advice: dict[str, Any] | None
