"""Gives guest threads their turns, and serves their calls in order of time.

Each thread has a clock. A turn runs ahead to the thread's next trap; the trap is served when no other
thread's clock is behind it. So threads overlap in time as on separate cores, and events come out sorted.
"""

from collections.abc import Callable, Mapping, Sequence
from types import GeneratorType
from typing import Any, Protocol, cast

import numpy as np

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import BYTE, WORD, call, call_c, call_with, rows_at, struct_at
from inspector.compiled.registry import COMPILED, MOST_PARAMETERS
from inspector.compiled.structs import Struct, held, link, word, words
from inspector.engine.turns import END, Turns
from inspector.machine.base import Machine
from inspector.machine.event_log import EventLog
from inspector.machine.guest import IN_GUEST, Entry, GuestThread, Routine, as_word
from inspector.machine.layout import PREEMPTED, RETURNED, Control, Thread
from inspector.machine.memory import Memory
from inspector.machine.run_queue import RunQueue, Schedulable
from inspector.model.errors import InputError

CALL_TICKS = 50  # what a call into the runtime costs
NEVER = 2**63 - 1
_MOST_THREADS = 1 << 22  # in a whole run
_DEPUTYS_STEPS = 256  # it runs no construct, so its calls hardly nest
# In the time that a compiled call takes:
_HOUSEKEEPING_INTERVAL = 20_000
_PREEMPTION_WEIGHT = 800  # a full turn
_INTERPRETED_WEIGHT = 8
_TRAP_BITS = 16  # in the journal of turns, below the turn's ticks
_MOST_SLOWDOWN = 64  # in ticks, of a build that follows another's turns
_INT32, _UINT32 = b"iu"


class Supervisor(Protocol):
    """What the loop leaves to others, none of it on its fast path."""

    def housekeeping(self, thread: GuestThread) -> None:
        """Called at intervals that depend on the run alone."""

    def on_attention(self) -> bool:
        """Called while `Scheduler.needs_attention`. False ends the run."""

    def on_trap(self, thread: GuestThread, trap: int) -> bool:
        """Deals with a trap that must not disturb the schedule. False ends the run."""

    def on_output(self, time: int) -> None: ...

    def on_watched_preemption(self, thread: GuestThread) -> None: ...

    def on_thread_end(self, thread: GuestThread) -> None: ...

    def on_divergence(self, has_ended: bool) -> None:
        """The journal of turns has ended, or cannot be followed. So does the run."""


class _Handler(Struct):
    """A compiled function, or a `partial` of one."""

    code: int = word()
    arguments: list[int] = words(MOST_PARAMETERS)
    thread_at: int = word()
    signature: list[int] = words(MOST_PARAMETERS)

    @classmethod
    def of(cls, entry: Entry) -> "_Handler | None":
        function, given = getattr(entry.handler, "func", entry.handler), getattr(entry.handler, "args", ())
        if function not in COMPILED:
            return None
        handler, leading = cls(), [each.address if isinstance(each, Struct) else each for each in given]
        handler.code, handler.thread_at = COMPILED[function].address, len(leading)
        arguments = leading + COMPILED[function].defaults()[len(leading) :]
        handler.arguments[: len(arguments)] = arguments
        handler.signature[: len(entry.signature)] = [*entry.signature.encode()]
        return handler

    @compiled
    def serve(self, thread: GuestThread) -> int:
        self.arguments[self.thread_at], index = thread.address, 0
        while self.signature[index]:
            letter = self.signature[index]
            value = thread.memory.read(thread.context + Thread.ARGUMENTS + 8 * index)
            index += 1
            self.arguments[self.thread_at + index] = (
                value << 32 >> 32 if letter == _INT32 else value & 0xFFFFFFFF if letter == _UINT32 else value
            )
        return call_with(self.code, self.arguments)


@compiled
def _as_guest_thread(thread: Schedulable) -> GuestThread:
    return struct_at(thread.address)


class Scheduler(Struct):
    run_queue: RunQueue = held()
    current: GuestThread = link()  # whose call is being served, or whose turn it is
    needs_attention: bool = word()
    deadline: int = word()  # `on_deadline` is called once all turns up to this time have begun
    until_housekeeping: int = word()
    memory: Memory = held()
    control: int = word()
    native_turn: int = word()
    turns: Turns = held()
    spare_turns: int = word()  # for threads that follow a journal to catch up in
    quantum: int = word()
    delayed_thread: int = word()
    delayed_since: int = word()
    delayed_until: int = word()  # 0 once it is done
    handlers: int = word()  # the address of each trap's `_Handler`, or 0 if it is interpreted
    output_marks: list[int] = words(2)  # the addresses of bytes that are 0 until the guest prints

    def __init__(self, machine: Machine, supervisor: Supervisor, events: EventLog, seed: int) -> None:
        self.threads: list[GuestThread] = []
        self.living: dict[int, GuestThread] = {}
        self._deputies_steps: list[object] = []
        self.run_queue, self.memory = RunQueue(seed), machine.memory
        self.turns, self.spare_turns, self.quantum = Turns(), _MOST_SLOWDOWN, machine.quantum
        self._machine, self._supervisor, self._events = machine, supervisor, events
        self.deadline = NEVER
        self.on_deadline: Callable[[], None] = lambda: None

    def add(self, thread: GuestThread, context: int, routine: Routine) -> None:
        if len(self.threads) == _MOST_THREADS:
            raise InputError(f"the program started more than {_MOST_THREADS:,} threads")
        thread.id, thread.pace = len(self.threads), self.run_queue.new_pace()
        self._equip(thread, context, self._machine.room_for_steps(context))
        self.memory.write(context + Thread.ID, thread.id)
        self.threads.append(thread)
        self.living[thread.id] = thread
        thread.begin(routine)
        thread.wake()

    def add_deputy(self, deputy: GuestThread, thread: GuestThread, routine: Routine) -> None:
        deputy.id, deputy.pace, deputy.is_deputy = thread.id, thread.pace, True
        self._deputies_steps.append(steps := np.zeros(_DEPUTYS_STEPS, WORD))
        self._equip(deputy, thread.context, steps.ctypes.data)
        deputy.begin(routine)

    def _equip(self, thread: GuestThread, context: int, steps: int) -> None:
        thread.context, thread.clock, thread.budget = context, self.run_queue.now, self._machine.quantum
        thread.run_queue, thread.memory, thread.events = self.run_queue, self.memory, self._events
        thread.trap, thread.steps, thread.routines = PREEMPTED, steps, []
        thread.register_arguments = self._machine.register_arguments
        thread.stack_arguments_at = self._machine.stack_arguments_at

    def runnable(self) -> set[GuestThread]:
        return cast(set[GuestThread], self.run_queue.threads())

    def end(self, thread: GuestThread) -> None:
        thread.routines, thread.depth = [], 0

    def keep_only(self, thread: GuestThread) -> list[GuestThread]:
        """In a forked child. Gives the threads that are gone."""
        others = [other for other in self.living.values() if other is not thread]
        for other in others:
            self.run_queue.drop(other)
        self.living = {thread.id: thread}
        return others

    def run(self, entries: Mapping[str, Entry], output_marks: Sequence[int]) -> None:
        """Returns when the supervisor ends the run or no thread can go on."""
        machine = self._machine
        table = [entries[name] for name in machine.program.entries]
        self._interpreted = [(entry.handler, machine.decoder(entry.signature)) for entry in table]
        handlers = [*map(_Handler.of, table)]
        addresses = np.array([handler.address if handler else 0 for handler in handlers], WORD)
        self.handlers = addresses.ctypes.data
        self.control, self.native_turn = machine.control, machine.native_turn
        self.output_marks[:] = output_marks
        self._loop()

    @compiled
    def _loop(self) -> None:
        run_queue, self.until_housekeeping = self.run_queue, _HOUSEKEEPING_INTERVAL
        while True:
            due = run_queue.take_next()
            if not due:
                return
            if run_queue.now > self.deadline:
                self._on_deadline()
            thread = _as_guest_thread(due)
            self.current, thread.clock = thread, run_queue.now
            if thread.is_diverted and self._is_set_aside(thread, True):
                continue
            goes_on = self._serve(thread)
            if self.needs_attention and not self._on_attention():
                return
            if thread.is_diverted and thread.depth and self._is_set_aside(thread, goes_on):
                continue
            if not goes_on or (
                run_queue.is_seeded and not thread.unbroken_calls and run_queue.delays(thread)
            ):
                continue
            if not (self._follow_turn(thread) if self.turns.is_followed else self._give_turn(thread)):
                return
            self.turns.put(thread.clock - run_queue.now << _TRAP_BITS | thread.trap - RETURNED)
            if rows_at(BYTE, self.output_marks[0])[0] or rows_at(BYTE, self.output_marks[1])[0]:
                self._on_output(thread.clock)
            if thread.unbroken_calls and thread.trap >= 0:
                thread.unbroken_calls -= 1
                run_queue.prepend(thread)
                continue
            thread.clock += CALL_TICKS
            if self.delayed_until and thread.id == self.delayed_thread and thread.clock > self.delayed_since:
                thread.clock, self.delayed_until = max(thread.clock, self.delayed_until), 0
            run_queue.schedule_at(thread, thread.clock)
            self.until_housekeeping -= self._preempted(thread) if thread.trap == PREEMPTED else 1
            if self.until_housekeeping < 0:
                self.until_housekeeping = _HOUSEKEEPING_INTERVAL
                self._housekeeping(thread)

    @compiled
    def _serve(self, thread: GuestThread) -> bool:
        """Whether the thread now goes back to the guest."""
        trap, thread.trap, thread.is_waiting = thread.trap, PREEMPTED, False  # which leaves nothing to serve
        if trap >= 0:
            handler = self._handler(trap)
            self.until_housekeeping -= 0 if handler else _INTERPRETED_WEIGHT
            thread.result = handler.serve(thread) if handler else self._interpret(thread, trap)
        elif trap == RETURNED:
            thread.depth -= 1
            thread.result, thread.has_moved_on = self.memory.read(thread.context + Thread.ARGUMENTS), True
        while not thread.is_waiting:
            if not thread.depth:
                self._on_end(thread)
                break
            step = rows_at(WORD, thread.steps)[thread.depth - 1]
            if step == IN_GUEST:
                return True
            thread.depth -= 1
            thread.result = call(step, thread)
        return False

    @compiled
    def _handler(self, trap: int) -> _Handler | None:
        return struct_at(rows_at(WORD, self.handlers)[trap])

    @interpreted
    def _interpret(self, thread: GuestThread, trap: int) -> int:
        handler, decode = self._interpreted[trap]
        result: Any = handler(thread, *decode(self.memory.space, thread.context))
        if type(result) is not GeneratorType:
            return as_word(result)
        thread.begin(result)
        return 0

    @compiled
    def _follow_turn(self, thread: GuestThread) -> bool:
        """The turn ends as it did in the journal, though this build may come to a trap sooner or later."""
        turn, budget = self.turns.take(), thread.budget
        trap = (turn & (1 << _TRAP_BITS) - 1) + RETURNED
        self.spare_turns += _MOST_SLOWDOWN if trap == PREEMPTED else 0
        while turn != END and not thread.is_ahead and self.spare_turns:
            if not self._give_turn(thread):
                return False
            thread.is_ahead, thread.trap_ahead = thread.trap != PREEMPTED, thread.trap
            if trap == PREEMPTED:
                break
            thread.clock, thread.budget = self.run_queue.now, self.quantum
            self.spare_turns -= not thread.is_ahead
        if turn == END or (trap != PREEMPTED and not (thread.is_ahead and thread.trap_ahead == trap)):
            self._on_divergence(turn == END)
            return False
        thread.is_ahead = thread.is_ahead and trap == PREEMPTED
        thread.trap, thread.clock, thread.budget = trap, self.run_queue.now + (turn >> _TRAP_BITS), budget
        return True

    @compiled
    def _give_turn(self, thread: GuestThread) -> bool:
        """Runs the guest to its next trap. False ends the run."""
        memory, control = self.memory, self.control
        thread.has_run = True
        memory.write(control + Control.THREAD, thread.context)
        memory.write(control + Control.RESULT, thread.result)
        memory.write(control + Control.START, thread.clock)
        memory.write(control + Control.BUDGET, thread.budget)
        memory.write(control + Control.PACE, thread.pace)
        self.until_housekeeping -= 0 if self.native_turn else _INTERPRETED_WEIGHT
        while True:
            if self.native_turn:
                call_c(self.native_turn)
            else:
                self._emulate_turn()
            thread.trap = memory.read(control + Control.TRAP)
            thread.clock = memory.read(control + Control.CLOCK)
            thread.return_address = memory.read(control + Control.RETURN_ADDRESS)
            if thread.trap >= RETURNED:
                return True
            if not self._on_trap(thread):
                return False

    @interpreted
    def _preempted(self, thread: GuestThread) -> int:
        """Gives the turn's weight."""
        if not thread.budget:
            self._supervisor.on_watched_preemption(thread)
            return _INTERPRETED_WEIGHT
        if thread.budget < self._machine.quantum:
            thread.budget = min(self._machine.quantum, thread.budget + self.run_queue.random_ticks())
        return _PREEMPTION_WEIGHT

    @interpreted
    def _is_set_aside(self, thread: GuestThread, is_due: bool) -> bool:
        return thread.diversion(is_due)

    @interpreted
    def _emulate_turn(self) -> None:
        self._machine.take_turn()

    @interpreted
    def _on_attention(self) -> bool:
        return self._supervisor.on_attention()

    @interpreted
    def _on_deadline(self) -> None:
        self.on_deadline()

    @interpreted
    def _housekeeping(self, thread: GuestThread) -> None:
        self._supervisor.housekeeping(thread)

    @interpreted
    def _on_trap(self, thread: GuestThread) -> bool:
        return self._supervisor.on_trap(thread, thread.trap)

    @interpreted
    def _on_divergence(self, has_ended: bool) -> None:
        self._supervisor.on_divergence(has_ended)

    @interpreted
    def _on_output(self, time: int) -> None:
        self._supervisor.on_output(time)

    @interpreted
    def _on_end(self, thread: GuestThread) -> None:
        del self.living[thread.id]
        self._supervisor.on_thread_end(thread)
