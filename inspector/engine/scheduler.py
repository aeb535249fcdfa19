"""Gives guest threads their turns, and serves their calls in order of time.

Each thread has a clock. A turn runs ahead to the thread's next trap; the trap is served when no other
thread's clock is behind it. So threads overlap in time as on separate cores, and events come out sorted.
"""

import struct
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from heapq import heappop, heappush
from mmap import mmap
from operator import attrgetter
from random import Random
from types import GeneratorType
from typing import Any, Protocol

from inspector.machine.base import Machine
from inspector.machine.guest import PARK, Call, Entry, GuestThread, Routine
from inspector.machine.layout import PREEMPTED, RETURNED, Thread
from inspector.model.errors import InputError

CALL_TICKS = 50  # what a call into the runtime costs
THREAD_BITS = 22  # a ticket is a clock, then a thread's id
_EVEN_PACE = 16
_CHORE_INTERVAL = 4000  # in runtime calls
_PREEMPTION_WEIGHT = 160  # a full turn takes as long as this many calls
_DELAYED_WAKERS = 0.5  # their share, under any seed but 0
_DELAYED_TURNS = 16  # about this many each time that a run triples in length
_WORD = 2**64 - 1
_LATEST = 2**62

# Besides a trap's number, `GuestThread.resumption` may be one of these.
_CONTINUE = -10  # go back into the guest
_BEGIN = -11  # start the newest routine
_WOKEN = -12
_SLEPT = -13
_ENDED = -14


class Supervisor(Protocol):
    """What the loop leaves to others, none of it on its fast path."""

    def chores(self, thread: GuestThread) -> None:
        """Called at intervals that depend on the run alone."""

    def attend(self) -> bool:
        """Called while `Scheduler.needs_attention`. False ends the run."""

    def on_trap(self, thread: GuestThread, trap: int) -> bool:
        """Deals with a trap that must not disturb the schedule. False ends the run."""

    def on_output(self, time: int) -> None: ...

    def on_watched_preemption(self, thread: GuestThread) -> None: ...

    def on_thread_end(self, thread: GuestThread) -> None: ...


class Scheduler:
    def __init__(self, machine: Machine, supervisor: Supervisor, seed: int) -> None:
        self.threads: list[GuestThread] = []
        self.current: GuestThread  # whose call is being served, or whose turn it is
        self.now = 0
        self.needs_attention = False
        self.have_run: set[GuestThread] = set()  # since someone last cleared it
        self._machine = machine
        self._supervisor = supervisor
        # Seed 0 is the even schedule. Any other gives threads unequal speeds, delays and short turns.
        self._random = Random(seed) if seed else None
        self._has_woken = False  # the call being served has woken a thread
        self._turns = 0
        self._due: deque[GuestThread] = deque()  # woken, and ready now
        self._tickets: list[int] = []  # a heap

    def add(self, thread: GuestThread, context: int, routine: Routine) -> None:
        thread.id = len(self.threads)
        if thread.id >> THREAD_BITS:
            raise InputError(f"the program started more than {1 << THREAD_BITS:,} threads")
        self._machine.memory.set_word(context + Thread.ID, thread.id)
        thread.context, thread.clock, thread.budget = context, self.now, self._machine.quantum
        thread.return_address, thread.ticket, thread.routines = 0, -1, []
        thread.pace = self._random.randint(_EVEN_PACE, 2 * _EVEN_PACE) if self._random else _EVEN_PACE
        self.threads.append(thread)
        self.wake(thread, routine)

    def wake(self, thread: GuestThread, routine: Routine | None = None) -> None:
        if routine is not None:
            thread.routines.append(routine)
            thread.resumption = _BEGIN
        elif thread.resumption == _SLEPT:
            thread.resumption, thread.ticket = _WOKEN, -1
        self.wake_all((thread,))

    def wake_all(self, threads: Iterable[GuestThread]) -> None:
        if self._random is None:
            self._due.extend(threads)
            return
        for thread in threads:
            thread.budget = thread.budget and self._random_ticks()
            self.put_off(thread, self.now + self._random_ticks())
        self._has_woken = True

    def _holds_up(self, thread: GuestThread, result: int) -> bool:
        """Delays a return to the guest at random, and ever more rarely so that long runs stay fast.

        A thread that woke others always risks it, or whoever forks or hands out work would come first.
        """
        assert self._random is not None
        self._turns += 1
        chance = _DELAYED_WAKERS if self._has_woken else _DELAYED_TURNS / (self._turns + 4 * _DELAYED_TURNS)
        if is_held := self._random.random() < chance:
            self.wake(thread, _giving(result))
        self._has_woken = False
        return is_held

    def _random_ticks(self) -> int:
        """Evenly spread over magnitudes, since the windows that matter come in all sizes."""
        assert self._random is not None
        return int(2 ** self._random.uniform(2, 16))

    def put_off(self, thread: GuestThread, time: int) -> None:
        """Also for a thread that is queued already: its older ticket becomes void."""
        thread.ticket = min(time, _LATEST) << THREAD_BITS | thread.id
        heappush(self._tickets, thread.ticket)

    def end(self, thread: GuestThread) -> None:
        """Takes effect when the thread's routine next yields."""
        thread.routines = []

    def runnable(self) -> set[GuestThread]:
        """The threads that will go on without being woken."""
        queued = (self.threads[ticket & ((1 << THREAD_BITS) - 1)] for ticket in self._tickets)
        return {*self._due, *(thread for thread in queued if thread.ticket >= 0)}

    def run(self, entries: Mapping[str, Entry], output_marks: Sequence[mmap]) -> None:
        """Returns when the supervisor ends the run or no thread can go on. Names are local for speed."""
        machine, supervisor, threads = self._machine, self._supervisor, self.threads
        table = [entries[name] for name in machine.program.entries]
        handlers = [entry.handler for entry in table]
        decoders = [machine.decoder(entry.signature) for entry in table]
        space, due, tickets = machine.memory.space, self._due, self._tickets
        set_turn, take_turn, read_answer = machine.set_turn, machine.take_turn, machine.read_answer
        next_due, note_ran = due.popleft, self.have_run.add
        bits, id_mask = THREAD_BITS, (1 << THREAD_BITS) - 1
        until_chores, now, is_seeded = _CHORE_INTERVAL, 0, self._random is not None
        printed, complained = output_marks
        result: Any
        while True:
            if due:
                thread = next_due()
            elif tickets:
                ticket = heappop(tickets)
                thread = threads[ticket & id_mask]
                if thread.ticket != ticket:
                    continue
                thread.ticket = -1
                self.now = now = ticket >> bits
            else:
                return
            thread.clock = now
            self.current = thread
            trap = thread.resumption
            if trap >= 0:
                result = handlers[trap](thread, *decoders[trap](space, thread.context))
                if result is None:
                    result = 0
                elif result is PARK:
                    thread.resumption, thread.has_moved_on, result = _CONTINUE, True, None
                elif type(result) is int:
                    result &= _WORD
                elif type(result) is GeneratorType:
                    thread.routines.append(result)
                    result = self._advance(thread, _BEGIN)
                else:
                    result = _as_word(result)
            else:
                result = 0 if trap == _CONTINUE else self._advance(thread, trap)
            if self.needs_attention and not supervisor.attend():
                return
            if result is not None:
                if is_seeded and self._holds_up(thread, result):
                    continue
                note_ran(thread)
                set_turn(thread.context, result, now, thread.budget, thread.pace)
                take_turn()
            elif due and not tickets and trap >= 0 and table[trap].for_all and self._are_in_step():
                thread, calls = self._run_in_step(trap, table[trap], until_chores, output_marks)
                until_chores, now = until_chores - calls, self.now
            else:
                continue
            trap, clock, address = read_answer()
            while trap < RETURNED:
                thread.clock, thread.return_address = clock, address
                if not supervisor.on_trap(thread, trap):
                    return
                take_turn()
                trap, clock, address = read_answer()
            if printed[0] or complained[0]:
                supervisor.on_output(clock)
            thread.resumption, thread.return_address = trap, address
            thread.clock = clock = clock + CALL_TICKS
            thread.ticket = ticket = clock << bits | thread.id
            heappush(tickets, ticket)
            until_chores -= 1
            if trap == PREEMPTED:
                until_chores -= self._preempted(thread)
            if until_chores < 0:
                until_chores = _CHORE_INTERVAL
                supervisor.chores(thread)

    def _are_in_step(self) -> bool:
        return not self.needs_attention and all(thread.resumption == _CONTINUE for thread in self._due)

    def _run_in_step(
        self, trap: int, entry: Entry, most_calls: int, output_marks: Sequence[mmap]
    ) -> tuple[GuestThread, int]:
        """Gives the due threads their turns, for as long as they all come back with one and the same call.

        Returns the thread that had the last turn, whose answer is still to be read, and the calls served.
        """
        machine, team, calls = self._machine, list(self._due), 0
        set_turn, take_turn, read_answer = machine.set_turn, machine.take_turn, machine.read_answer
        decode = partial(machine.decoder(entry.signature), machine.memory.space)
        contexts = [thread.context for thread in team]
        by_id, (printed, complained) = sorted(team, key=attrgetter("id")), output_marks
        assert entry.for_all
        while True:
            now = self.now
            self.have_run.update(team)
            for thread in team:
                set_turn(thread.context, 0, now, thread.budget, thread.pace)
                take_turn()
                its_trap, clock, thread.return_address = read_answer()
                if its_trap != trap or printed[0] or complained[0]:
                    break
                thread.clock = clock + CALL_TICKS
            else:
                in_order = sorted(by_id, key=attrgetter("clock"))
                arguments, *others = set(map(decode, contexts))
                alike = not others and len({thread.return_address for thread in team}) == 1
                if alike and calls < most_calls and entry.for_all(in_order, *arguments):
                    team, calls, self.now = in_order, calls + len(team), in_order[-1].clock
                    continue
            taken = team.index(thread)
            for earlier in team[:taken]:
                earlier.resumption = trap
                self.put_off(earlier, earlier.clock)
            self._due.clear()
            self._due.extend(team[taken + 1 :])
            self.current = thread
            return thread, calls

    def _preempted(self, thread: GuestThread) -> int:
        """Gives the turn's weight."""
        thread.resumption = _CONTINUE
        if not thread.budget:
            self._supervisor.on_watched_preemption(thread)
            return 1
        if thread.budget < self._machine.quantum:
            thread.budget = min(self._machine.quantum, thread.budget + self._random_ticks())
        return _PREEMPTION_WEIGHT

    def _advance(self, thread: GuestThread, cause: int) -> int | None:
        """Runs the newest routine on. Gives the result for the guest, or None if the thread now waits."""
        routines = thread.routines
        sent: Any = None
        if cause == RETURNED:
            sent, thread.has_moved_on = self._machine.call_result(thread.context), True
        elif cause != _BEGIN:
            sent = int(cause == _WOKEN)
        try:
            request = routines[-1].send(sent)
        except StopIteration as finished:
            routines.pop()
            if thread.routines:
                return _as_word(finished.value)
        if not thread.routines:
            thread.resumption = _ENDED
            self._supervisor.on_thread_end(thread)
        elif request is None:
            thread.resumption = _WOKEN
        elif isinstance(request, Call):
            self._machine.request_call(thread.context, request.function, request.arguments)
            return 0
        else:
            thread.resumption = _SLEPT
            self.put_off(thread, self.now + max(0, request.ticks))
        return None


def _giving(result: int) -> Routine:
    yield from ()
    return result


def _as_word(result: float | None) -> int:
    if isinstance(result, float):
        return int.from_bytes(struct.pack("<d", result), "little")
    return int(result or 0) & _WORD
