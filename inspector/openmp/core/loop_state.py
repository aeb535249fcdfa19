"""What the threads of a team share while they run one worksharing loop."""

from collections import defaultdict
from collections.abc import Sequence

from inspector.compiled.functions import compiled
from inspector.compiled.structs import Struct, word
from inspector.machine.guest import GuestThread
from inspector.openmp.core.iterations import IterationSpace
from inspector.races.ordering import Handle
from inspector.trace.events import Work


class OrderedQueue:
    def __init__(self, mutex: int, order: Handle) -> None:
        self.mutex, self.order = mutex, order  # its id, and what keeps the detector's clocks alive
        self.passed = 0  # iterations
        self.waiters: dict[int, GuestThread] = {}  # by the first iteration of their chunk
        self.skipped: dict[int, int] = {}  # first and end of chunks that finished before their turn


class Loop(Struct):
    first: int = word()
    step: int = word()
    counts_up: bool = word()
    trips: int = word()
    work: int = word()
    chunk: int = word()  # 0 for one block a thread
    taken: int = word()  # iterations, under the dynamic and guided schedules
    is_ordered: bool = word()

    queue: OrderedQueue  # if it `is_ordered`

    def __init__(self, space: IterationSpace, work: Work, chunk: int) -> None:
        self.first, self.step, self.trips = space
        self.counts_up, self.work, self.chunk = space.step > 0, work, chunk

    @compiled
    def value(self, iteration: int) -> int:
        return self.first + iteration * self.step


class Doacross:
    def __init__(self, spaces: Sequence[IterationSpace]) -> None:
        self.spaces = spaces
        self.posted: defaultdict[int, int] = defaultdict(int)  # bit sets of 64 iterations
        self.waiters: defaultdict[int, list[GuestThread]] = defaultdict(list)
        self.syncs: dict[int, Handle] = {}

    def number(self, values: Sequence[int]) -> int | None:
        """The iteration's place in the whole nest, or None if the nest has no such iteration."""
        number = 0
        for space, value in zip(self.spaces, values, strict=True):
            index = (value - space.first) // space.step
            if not 0 <= index < space.trips:
                return None
            number = number * space.trips + index
        return number
