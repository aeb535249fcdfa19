"""What the engine and its parent say to each other, as MessagePack over a socket."""

from enum import StrEnum

from msgspec import Struct

from inspector.model.build import Build
from inspector.model.location import Location
from inspector.model.options import RunOptions
from inspector.trace.trace import Batch


class Request(Struct):
    """The parent's first message. Every unit that is not a binary has its assembly."""

    build: Build
    options: RunOptions
    interactive: bool  # someone can resume a run that a breakpoint pauses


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


class Refusal(Struct, tag=True):
    """An `InputError`. Nothing follows it."""

    message: str
    location: Location | None


Report = Activity | Growth | Refusal
