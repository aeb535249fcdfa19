"""The runtime's side of the detector's strands and vector clocks, which the kernel knows by number."""

from collections.abc import Sequence
from itertools import count

from inspector.compiled.structs import Struct, link, word
from inspector.machine.guest import GuestThread
from inspector.races.dependences import Dependences


class ClockNumbers:
    def __init__(self) -> None:
        self.unused = count(2, 2)
        self.free: list[int] = []  # their clocks still hold what they held

    def take(self) -> int:
        return self.free.pop() if self.free else next(self.unused)


class Signal:
    """Names one of the kernel's vector clocks for as long as anything refers to it."""

    __slots__ = ("_free", "clock")

    def __init__(self, numbers: ClockNumbers) -> None:
        self.clock, self._free = numbers.take(), numbers.free

    def __del__(self) -> None:
        self._free.append(self.clock)


class Strand(Struct):
    """A thread, an implicit task or an explicit one. It must outlive its children."""

    below: "Strand | None" = link()  # what its thread goes back to
    flags: int = word()
    team: int = word()  # in a league, from 1
    number: int = word()
    stack_pointer: int = word()  # when it began
    is_outermost: bool = word()  # a member of the outermost region
    is_undeferred: bool = word()
    is_in_chunk: bool = word()
    has_children: bool = word()
    has_clauses: bool = word()  # `awaited` and `released` hold
    has_dependences: bool = word()  # `dependences` holds
    # Clocks, or 0. The first two are its own.
    clock: int = word()
    children: int = word()
    siblings: int = word()  # the parent's `children`
    barrier: int = word()  # of the team's next barrier
    later_barrier: int = word()
    group: int = word()  # of the innermost taskgroup
    awaiting_group: int = word()  # the one that it was created in

    awaited: Sequence[Signal] = ()
    released: Sequence[Signal] = ()
    dependences: Dependences[Signal]  # among its children
    barriers: Sequence[Signal] = ()  # a thread's own
    groups: tuple[tuple[Signal, int], ...] = ()  # that it has begun, each with the clock of the one around it

    def __init__(self, numbers: ClockNumbers) -> None:
        self.clock, self.children, self._free = numbers.take(), numbers.take(), numbers.free

    def __del__(self) -> None:
        self._free += self.clock, self.children


class Fork(Struct):
    """What the members of one region start from."""

    start: int = word()  # a clock, as are the two barriers
    barrier: int = word()
    later_barrier: int = word()  # they take turns, as a thread may reach one before another has left the last
    flags: int = word()
    team: int = word()  # in a league, of the member that began last
    is_league: bool = word()
    is_outermost: bool = word()

    def __init__(self, *signals: Signal) -> None:
        self._signals = signals
        self.start, self.barrier, self.later_barrier = (signal.clock for signal in signals)


class OrderedThread(GuestThread):
    strand: Strand = link()  # the one that it is running
