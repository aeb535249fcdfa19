"""Counting a loop's iterations, and splitting them. In compiled code a count is a word without a sign."""

from typing import NamedTuple

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import divide_unsigned
from inspector.machine.guest import GuestThread
from inspector.trace.events import Kind

_MOST_IN_SUBJECT, _MOST_IN_VALUE = 2**32 - 1, 2**63 - 1
_SIGN = -(2**63)


class IterationSpace(NamedTuple):
    """Iterations are numbered from 0. This turns numbers back into the loop's values."""

    first: int
    step: int
    trips: int

    @classmethod
    def through(cls, first: int, last: int, step: int) -> "IterationSpace":
        return cls(first, step, max((last - first) // step + 1, 0) if step else 0)

    @classmethod
    def until(cls, first: int, end: int, step: int) -> "IterationSpace":
        return cls.through(first, end - 1 if step > 0 else end + 1, step)

    @classmethod
    def unsigned(cls, up: bool, first: int, end: int, step: int) -> "IterationSpace":
        """A step may need all 64 bits, so its sign comes apart from it."""
        return cls.until(first, end, step % 2**64 if up else -(-step % 2**64))

    def value(self, iteration: int) -> int:
        return self.first + iteration * self.step


@compiled
def is_below(one: int, other: int) -> bool:
    return one ^ _SIGN < other ^ _SIGN


@compiled
def least(one: int, other: int) -> int:
    return one if is_below(one, other) else other


@compiled
def divide(count: int, divisor: int) -> int:
    return divide_unsigned(count, divisor)


@compiled
def counted(trips: int) -> int:
    """As far as an event can hold it."""
    return least(trips, _MOST_IN_VALUE)


@compiled
def chunk_count(trips: int, chunk: int) -> int:
    return trips and divide(trips - 1, chunk) + 1


@compiled
def chunk_start(trips: int, chunk: int, index: int) -> int:
    """`trips` if there is no such chunk."""
    return index * chunk if is_below(index, chunk_count(trips, chunk)) else trips


@compiled
def block_start(trips: int, parts: int, part: int) -> int:
    """Of one of `parts` balanced blocks. Each ends where the next starts."""
    size = divide(trips, parts)
    return part * size + least(part, trips - size * parts)


@compiled
def log_chunk(thread: GuestThread, kind: int, first_value: int, step: int, trips: int) -> None:
    """OMPT gives a chunk by its lowest value."""
    lowest = first_value if step > 0 else first_value + (trips - 1) * step
    thread.log(Kind.DISPATCH, kind, least(trips, _MOST_IN_SUBJECT), lowest)
