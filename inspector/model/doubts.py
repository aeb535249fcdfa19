"""What a Check's filter may leave out of the log, and what it must then make good."""

from msgspec import Struct


class Skipping(Struct, frozen=True):
    probation: int = 1 << 20  # accesses that are logged before a guess is trusted within one interval
    distrusted: tuple[int, ...] = ()  # guesses


class Doubts(Struct, frozen=True):
    """Memory was written, or shared, after the filter had left accesses to it out."""

    since: int  # the tick of the first
    until: int  # by which the interval of the last had ended
    guesses: tuple[int, ...]  # the filter's numbers for the code that it trusted wrongly
    intervals: tuple[int, ...]  # and for the times between two barriers in which it did
