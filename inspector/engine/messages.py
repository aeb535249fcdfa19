"""What the engine and its parent say to each other, as MessagePack over a socket."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from inspector.model.build import Build
from inspector.model.doubts import Doubts, Skipping
from inspector.model.handover import HandOver
from inspector.model.location import Location
from inspector.model.options import RunOptions
from inspector.model.tape import FileRead
from inspector.trace.trace import Batch


class Journals(Struct):
    """The paths of two files. Each is written, unless the run is to repeat it."""

    system_calls: str
    turns: str
    replays_system_calls: bool = False
    follows_turns: bool = False
    most_calls: int | None = None  # of the system, for a run that is made only to be replayed
    skipping: Skipping | None = None  # only if doubts can be settled
    intervals: tuple[int, ...] | None = None  # a replay checks only these, and its samples


class Debugging(Struct):
    """Makes a replay one that can be stopped at any moment."""

    until: int  # it ends there at the latest
    takes_snapshots: bool  # or else only the one at its start
    memory: int | None  # for them, in bytes


class Request(Struct, tag=True):
    """The parent's first message. Every unit that is not a binary has its assembly."""

    build: Build
    options: RunOptions
    interactive: bool  # someone can resume a run that a breakpoint pauses
    journals: Journals | None = None
    keeps_events: bool = True  # else only a report is wanted
    debugging: Debugging | None = None


def for_engine(build: Build) -> Build:
    """Only counters are read back through the IR, and it can be most of the build."""
    if build.options.has_counters:
        return build
    return replace(build, units=[replace(unit, stages=[]) for unit in build.units], sources={})


class Command(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    STEP = "step"
    STOP = "stop"


class Activity(Struct, tag=True):
    text: str


class Growth(Struct, tag=True):
    """The last one has an outcome."""

    batch: Batch
    paused: bool = False
    journal_ending: str = ""  # see `Journal.ending`
    handovers: list[HandOver] = []  # in the last one of a Check
    doubts: Doubts | None = None  # so far
    file_reads: dict[str, list[FileRead]] = {}  # in the last one of a run with a journal


class Snapshot(Struct, tag=True):
    """Of a replay that is being debugged. Its socket follows."""

    horizon: int  # the latest time that any thread has reached
    events: int  # so far
    course: int  # a digest of their times
    is_last: bool
    journal_ending: str


class Refusal(Struct, tag=True):
    """An `InputError`. Nothing follows it. The parent may send one in place of its request."""

    message: str
    location: Location | None


Report = Activity | Growth | Snapshot | Refusal
