"""The runtime's side of the detector's fibers and vector clocks, which the kernel knows by number."""

from collections.abc import Callable, Sequence

from inspector.compiled.structs import Struct, link, word
from inspector.machine.guest import GuestThread
from inspector.races.dependences import Dependences

_NUMBERS_AT_ONCE = 1 << 12


class ClockNumbers:
    def __init__(self, announce: Callable[[int], None]) -> None:
        """`announce` hears of a bound on the numbers, before any passes the one that it heard last."""
        self._announce, self._last = announce, 0
        self.free: list[int] = []  # their clocks still hold what they held

    def take(self) -> int:
        if self.free:
            return self.free.pop()
        self._last += 2
        if not self._last % _NUMBERS_AT_ONCE:
            self._announce(self._last + _NUMBERS_AT_ONCE)
        return self._last


class SyncClock:
    """Names one of the kernel's vector clocks for as long as anything refers to it."""

    __slots__ = ("_free", "clock")

    def __init__(self, numbers: ClockNumbers) -> None:
        self.clock, self._free = numbers.take(), numbers.free

    def __del__(self) -> None:
        self._free.append(self.clock)


class Fiber(Struct):
    """A logical thread, as in TSan: a thread or a task. It must outlive its children."""

    below: "Fiber | None" = link()  # what its thread goes back to
    parent: "Fiber" = link()  # of a task
    flags: int = word()
    team: int = word()  # in a league, from 1
    number: int = word()
    stack_pointer: int = word()  # when it began
    is_outermost: bool = word()  # a member of the outermost region
    is_undeferred: bool = word()
    is_in_chunk: bool = word()
    chunk_role: int = word()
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
    waiting_for: int = word()  # its `children` or its `group`, while it waits for them

    awaited: Sequence[SyncClock] = ()
    released: Sequence[SyncClock] = ()
    dependences: Dependences[SyncClock]  # among its children
    barriers: Sequence[SyncClock] = ()  # a thread's own
    groups: tuple[
        tuple[SyncClock, int], ...
    ] = ()  # that it has begun, each with the clock of the one around it

    def __init__(self, numbers: ClockNumbers) -> None:
        self.clock, self.children, self._free = numbers.take(), numbers.take(), numbers.free

    def __del__(self) -> None:
        self._free += self.clock, self.children


class Fork(Struct):
    """What the members of a region start from. It may serve any number of regions in turn."""

    start: int = word()  # a clock, as are the two barriers
    barrier: int = word()
    later_barrier: int = word()  # they take turns, as a thread may reach one before another has left the last
    size: int = word()
    flags: int = word()
    team: int = word()  # in a league, of the member that began last
    call: int = word()  # its return address, if it is outermost
    is_league: bool = word()
    is_outermost: bool = word()

    def __init__(self, *syncs: SyncClock) -> None:
        self._syncs = syncs
        self.start, self.barrier, self.later_barrier = (sync.clock for sync in syncs)


class OrderedThread(GuestThread):
    fiber: Fiber = link()  # the one that it is running
