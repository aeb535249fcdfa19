"""Which thread goes next: those that were just woken, and then the one whose clock is furthest behind."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import struct_at
from inspector.compiled.structs import Struct, held, link, struct_of, word, words
from inspector.machine.random_numbers import RandomNumbers

MOST_LIVE_THREADS = 4096  # each takes a real thread's place in the system's limits
LATEST = 2**62  # in ticks
_EVEN_PACE = 16
_DELAYED_TURNS = 16  # about this many each time that a run triples in length
_MOST_HOLDS = 4096  # in a run
_LONGEST_HOLD = 2000  # in turns
_COST_OF_A_LONG_HOLD = 256


class Schedulable(Struct):
    """The part of a thread that decides when it runs."""

    id: int = word()  # from 0, in order of `Host.start_thread`
    queue: ThreadQueue | None = link()  # the one that it stands in
    next_in_queue: Schedulable | None = link()  # in that
    due_at: int = word()
    heap_index: int = word()  # in the run queue's heap, from 1
    budget: int = word()  # ticks, for its next turn
    is_held_back: bool = word()
    is_waiting: bool = word()
    result: int = word()  # of its latest step
    run_queue: RunQueue = held()

    @compiled
    def block(self) -> None:
        self.is_waiting = True

    @compiled
    def sleep(self, ticks: int) -> None:
        self.block()
        self.run_queue.schedule_at(self, self.run_queue.now + max(0, min(ticks, LATEST - self.run_queue.now)))

    @compiled
    def wake(self) -> None:
        self.result = self.heap_index != 0
        self.run_queue.wake(self)


class ThreadQueue(Struct):
    """Threads in order of arrival. A thread stands in at most one."""

    first: Schedulable | None = link()
    last: Schedulable | None = link()

    def __iter__(self) -> Iterator[Schedulable]:
        thread = self.first
        while thread:
            yield thread
            thread = thread.next_in_queue

    @compiled
    def append(self, thread: Schedulable) -> None:
        if self.last:
            self.last.next_in_queue = thread
        else:
            self.first = thread
        self.last, thread.queue, thread.next_in_queue = thread, self, None

    @compiled
    def prepend(self, thread: Schedulable) -> None:
        thread.queue, thread.next_in_queue = self, self.first
        self.first, self.last = thread, self.last or thread

    @compiled
    def pop(self) -> Schedulable | None:
        thread = self.first
        if thread:
            self.first, thread.queue = thread.next_in_queue, None
            if not self.first:
                self.last = None
        return thread

    @compiled
    def remove(self, thread: Schedulable) -> None:
        other, self.first, self.last, thread.queue = self.first, None, None, None
        while other:
            following = other.next_in_queue
            if other is not thread:
                self.append(other)
            other = following


class RunQueue(ThreadQueue):
    """Woken threads are queued, and the others are in a heap by time.

    Seed 0 is the even schedule; any other varies speeds and delays.

    Half of the seeds also hold woken threads back until no other can run, and then take them in a random
    order. A thread then comes last however much work lies before the others' next step.
    """

    now: int = word()
    is_seeded: bool = word()
    count: int = word()
    heap: list[int] = words(1 + MOST_LIVE_THREADS)
    random: RandomNumbers = held()
    has_woken: bool = word()  # the call being served has woken a thread
    turns: int = word()
    holds_left: int = word()
    held_since: int = word()  # a turn

    def __init__(self, seed: int) -> None:
        self.is_seeded, self.random = bool(seed), RandomNumbers(seed)
        self.holds_left = _MOST_HOLDS * (seed % 2)

    def threads(self) -> set[Schedulable]:
        """Those that will go on without being woken."""
        return {*self, *map(struct_of, self.heap[1 : 1 + self.count])}

    def drop(self, thread: Schedulable) -> None:
        """Also from the queue of a lock."""
        if thread.heap_index:
            self._cancel(thread)
        if thread.queue:
            thread.queue.remove(thread)

    @compiled
    def wake(self, thread: Schedulable) -> None:
        if thread.heap_index:
            self._cancel(thread)
        if self.is_seeded:
            self._wake_at_random(thread)
        else:
            thread.due_at = self.now
            self.append(thread)

    @compiled
    def schedule_at(self, thread: Schedulable, time: int) -> None:
        """Also for a thread that has a time already."""
        thread.due_at = time
        if not thread.heap_index:
            thread.heap_index = self.count = self.count + 1
        self._sift(thread)

    @compiled
    def take_next(self) -> Schedulable | None:
        if self.first or not self.count:
            return self.pop()
        thread = self._at(1)
        self._cancel(thread)
        if thread.is_held_back:  # the rest of its delay is skipped, as nothing would happen in it
            thread.is_held_back, self.held_since = False, self.turns + 1
        else:
            self.now = thread.due_at
        return thread

    @compiled
    def delays(self, thread: Schedulable) -> bool:
        """Delays a return to the guest at random, and ever more rarely so that long runs stay fast.

        Half of the threads that woke others are, or whoever forks or hands out work would come first.
        """
        self.turns += 1
        if self.held_since and self.turns > self.held_since + _LONGEST_HOLD:
            self._end_all_holds()
        is_held = not self.random.below(2 if self.has_woken else self.turns // _DELAYED_TURNS + 4)
        if is_held:
            self._wake_at_random(thread)
        self.has_woken = False
        return is_held

    def new_pace(self) -> int:
        """In sixteenths of a tick."""
        return _EVEN_PACE + (self.random.below(_EVEN_PACE + 1) if self.is_seeded else 0)

    @compiled
    def random_ticks(self) -> int:
        """Evenly spread over magnitudes, since the windows that matter come in all sizes."""
        magnitude = 4 << self.random.below(14)
        return magnitude + self.random.below(magnitude)

    @compiled
    def _wake_at_random(self, thread: Schedulable) -> None:
        thread.budget = thread.budget and self.random_ticks()
        thread.is_held_back = self.holds_left > 0
        if thread.is_held_back:
            self.holds_left -= 1
            self.held_since = self.held_since or self.turns + 1
        delay = self.random.below(1 << 26) if thread.is_held_back else self.random_ticks()
        self.schedule_at(thread, self.now + delay)
        self.has_woken = True

    @interpreted
    def _end_all_holds(self) -> None:
        """The threads that run may be polling for a held one."""
        waiting = sorted((thread for thread in self.threads() if thread.is_held_back), key=attrgetter("id"))
        self.holds_left -= _COST_OF_A_LONG_HOLD * bool(waiting)
        self.held_since = 0
        for thread in waiting:
            thread.is_held_back = False
            self.schedule_at(thread, self.now + self.random_ticks())

    @compiled
    def _at(self, heap_index: int) -> Schedulable:
        return struct_at(self.heap[heap_index])

    @compiled
    def _cancel(self, thread: Schedulable) -> None:
        last = self._at(self.count)
        self.count -= 1
        last.heap_index, thread.heap_index = thread.heap_index, 0
        if last is not thread:
            self._sift(last)

    @compiled
    def _sift(self, thread: Schedulable) -> None:
        """Moves the thread up or down from its `heap_index`."""
        while thread.heap_index > 1 and _precedes(thread, self._at(thread.heap_index >> 1)):
            self._swap(thread, self._at(thread.heap_index >> 1))
        while 2 * thread.heap_index <= self.count:
            child = self._at(2 * thread.heap_index)
            if child.heap_index < self.count and _precedes(self._at(child.heap_index + 1), child):
                child = self._at(child.heap_index + 1)
            if _precedes(thread, child):
                break
            self._swap(thread, child)
        self.heap[thread.heap_index] = thread.address

    @compiled
    def _swap(self, thread: Schedulable, other: Schedulable) -> None:
        thread.heap_index, other.heap_index = other.heap_index, thread.heap_index
        self.heap[other.heap_index] = other.address


@compiled
def _precedes(one: Schedulable, other: Schedulable) -> bool:
    return one.due_at < other.due_at or (one.due_at == other.due_at and one.id < other.id)
