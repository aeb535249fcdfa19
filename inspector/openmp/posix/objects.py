"""What the pthread entries share: deadlines, and finding the object behind an address."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from inspector.machine.guest import TICKS_PER_SECOND
from inspector.machine.run_queue import LATEST
from inspector.openmp.core.state import Process, Thread


class Numbered(Protocol):
    id: int


Object = TypeVar("Object", bound=Numbered)


def object_at(thread: Thread, address: int, make: Callable[[Process, int], Object]) -> Object:
    """A static initialiser only zeroes memory, so each object keeps its id in the first word.

    That tells a new object from an old one that had the same address.
    """
    process = thread.process
    found: Object | None = process.part(_objects).get(address)
    if found is None or process.memory.read(address, 4) != found.id:
        return new_object(thread, address, make)
    return found


def new_object(thread: Thread, address: int, make: Callable[[Process, int], Object]) -> Object:
    process = thread.process
    made = process.part(_objects)[address] = make(process, address)
    process.memory.write(address, made.id, 4)
    return made


def destroy(thread: Thread, address: int) -> None:
    thread.process.part(_objects).pop(address, None)


def ticks_until(thread: Thread, deadline: int) -> int:
    """`deadline` points to a `timespec`. All of the guest's clocks count ticks from 0."""
    seconds, nanoseconds = thread.process.read_words(deadline, 2, "q")
    return max(min(seconds * TICKS_PER_SECOND + nanoseconds, LATEST) - thread.clock, 1)


def _objects(process: Process) -> dict[int, Any]:
    return {}
