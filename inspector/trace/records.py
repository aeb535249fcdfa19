"""The small, non-columnar parts of a trace."""

from enum import StrEnum

from msgspec import Struct

from inspector.model.location import Location
from inspector.trace.events import ThreadType


class Clock(StrEnum):
    TICKS = "ticks"  # counted work; never shown as seconds
    NANOSECONDS = "nanoseconds"
    ORDER = "order"  # the producer kept no time


class Site(Struct, frozen=True):
    """A place in the program's code."""

    address: int = 0
    location: Location = Location()
    in_runtime: bool = False  # the address lies inside the OpenMP runtime


class ThreadInfo(Struct, frozen=True):
    id: int  # its index in `Trace.threads`
    name: str
    type: ThreadType = ThreadType.OTHER
    stack_limit: int = 0  # bytes; 0 if unknown
    stack_peak: int = 0  # bytes, with what library calls used; 0 if unknown


class Output(Struct, frozen=True):
    time: int
    stream: int  # 1 or 2
    data: bytes


class CallCount(Struct, frozen=True):
    caller: int  # a site; 0 if unknown
    callee: int  # a site
    count: int


class Ending(StrEnum):
    EXITED = "exited"
    CRASHED = "crashed"
    HUNG = "hung"  # no thread could go on
    STOPPED = "stopped"  # by the user


class Outcome(Struct, frozen=True):
    ending: Ending
    exit_code: int | None = None
    engine_seconds: float | None = None
