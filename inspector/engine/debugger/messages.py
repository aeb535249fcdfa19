"""What a replay's processes and their user say to each other, apart from the model's values."""

from typing import Any, NamedTuple

from inspector.model.location import Location
from inspector.model.values import Moment


class Stride(NamedTuple):
    """Where a thread is to stop next, or stopped last."""

    addresses: frozenset[int]  # the linker's
    deepest: tuple[int, int] | None = None  # its frame's depth in bytes, and in inlined calls


class Target(NamedTuple):
    """Memory whose writes are wanted."""

    span: range  # thread-local storage moves from one snapshot to the next, so there these are offsets
    thread: int  # whose stack or storage it is, if that matters
    is_thread_local: bool = False
    entry: Stride | None = None  # of the frame that holds it
    is_new: bool = False  # that frame is at its entry now


class Write(NamedTuple):
    moment: Moment
    location: Location
    head: bytes  # the target's first bytes


class Page(NamedTuple):
    items: list[Any]
    time: int  # how far the replay has come
    is_last: bool
    journal_ending: str = ""
