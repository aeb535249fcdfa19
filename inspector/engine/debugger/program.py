"""Lets the program run from one stop to the next, and shows its threads while it stands still."""

from collections.abc import Collection, Generator, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar, cast

from inspector.elf.dwarf.expressions import Context
from inspector.elf.dwarf.unwinding import Unwinder
from inspector.elf.file import SHF_ALLOC, Elf
from inspector.engine.scheduler import NEVER, Scheduler
from inspector.machine.base import Machine
from inspector.machine.journal import Journal
from inspector.machine.layout import Thread as Field
from inspector.machine.stops import Cause, Place, Stops
from inspector.model.errors import InputError
from inspector.model.values import Moment
from inspector.openmp.core.state import Thread
from inspector.values.code import Code
from inspector.values.scopes import Scope
from inspector.values.stacks import Stack

_Result = TypeVar("_Result")
Running = Generator[None, Cause, _Result]  # each yield lets the program run on to its next stop

_IN_A_TURN = (Cause.BREAKPOINT, Cause.WRITE, Cause.ALARM)
_WRITABLE = 1


class Program:
    """It is the `Threads` of a `Scope`."""

    def __init__(
        self, machine: Machine, scheduler: Scheduler, stops: Stops, journal: Journal, code: Code
    ) -> None:
        self.journal = journal
        self.machine, self.scheduler, self.stops, self.code = machine, scheduler, stops, code
        self.cause = Cause.DEADLINE  # of the present stop
        self.end = NEVER  # where the first run was stopped
        self.written: set[range] = set()
        self._armed: Collection[int] = ()
        self._stacks: dict[int, Stack] = {}
        self._stopped_at: Place | None = None
        self._unwinders = cache(lambda path: Unwinder(Elf.open(path)))
        self._image = range(
            machine.bias, machine.bias + max(s.address + s.size for s in machine.program.elf.sections)
        )

    @property
    def now(self) -> int:
        """No thread's next turn begins earlier."""
        return self.scheduler.run_queue.now

    @property
    def horizon(self) -> int:
        """The latest time that any thread has reached."""
        return max(self.now, *(thread.clock for thread in self.scheduler.threads))

    @property
    def running(self) -> int | None:
        """The thread that is in the middle of its turn."""
        return self.scheduler.current.id if self.cause in _IN_A_TURN else None

    def break_at(self, addresses: Collection[int]) -> None:
        """The linker's. Giving the same object again costs nothing."""
        if addresses is not self._armed and (addresses or self._armed):
            self._armed = addresses
            self.stops.break_at([address + self.machine.bias for address in addresses])

    def run(self, deadline: int) -> Running[Cause]:
        """To the next stop. The deadline comes once all turns up to that time have begun."""
        if self.cause is not Cause.END and (self.cause is not Cause.DEADLINE or self.now <= deadline):
            self.scheduler.deadline = min(deadline, self.end)
            self._stacks, self._stopped_at = {}, None
            self.cause = yield
            self.written = self.stops.written() if self.cause is Cause.WRITE else set()
        return self.cause

    def run_thread(
        self, thread: int, addresses: Collection[int] = (), until: int = NEVER, deadline: int = NEVER
    ) -> Running[Cause]:
        """Until that thread comes to one of the addresses, or its clock to `until`, or any other stop comes.

        Other threads run the same code at full speed: the first that meets a breakpoint lifts them all.
        """
        while True:
            if is_due := self.running == thread:
                if self.stops.now() >= until:
                    self.stops.set_alarm(thread, NEVER)
                    return Cause.ALARM
                self.stops.wind_alarm(until)
            self.break_at(addresses if is_due else ())
            self.stops.set_alarm(thread, 0 if addresses and not is_due else until)
            cause = yield from self.run(deadline)
            if cause is not Cause.ALARM and (cause is not Cause.BREAKPOINT or self.running == thread):
                self.stops.set_alarm(thread, NEVER)
                return cause

    def moment(self) -> Moment:
        """At a breakpoint, or after a write."""
        thread, (code, registers, _) = self.scheduler.current, self._place()
        depth = self.stack_top(thread.id) - registers[self.stops.stack_pointer]
        return Moment(thread.id, self.stops.now(), code - self.machine.bias, depth, self.cause is Cause.WRITE)

    def stack_top(self, thread: int) -> int:
        return self.machine.field(self.scheduler.threads[thread].context, Field.STACK_TOP)

    def scope(self, thread: int, frame: int = 0) -> Scope:
        found = next((each for index, each in enumerate(self.stack(thread)) if index == frame), None)
        if frame and not found:
            raise InputError(f"thread {thread} has no frame {frame} at this moment")
        return Scope(self, thread, found)

    def stack(self, thread: int, follows_write: bool = False) -> Stack:
        if thread not in self._stacks or follows_write:
            is_after = follows_write or (self.cause is Cause.WRITE and self.running == thread)
            parts, runtime = self._parts(thread), self.machine.returns_to_runtime()
            self._stacks[thread] = Stack(
                thread, self.code, self._unwinder_at, self.memory(thread), parts, runtime, is_after
            )
        return self._stacks[thread]

    def memory(self, thread: int) -> Context:
        machine, living = self.machine, self.scheduler.living.get(thread)
        block = machine.field(living.context, Field.TLS_BLOCK) if living else None
        return Context(machine.memory.peek, machine.bias, thread_locals=block)

    def primaries(self, thread: int) -> Sequence[int]:
        found: list[int] = []
        member = cast(Thread, self.scheduler.threads[thread]).member
        while member and member.region.level:
            found.append(member.region.outer.thread.id)
            member = member.region.outer
        return found

    def stack_owner(self, address: int) -> int | None:
        living = self.scheduler.living.items()
        owners = (
            id
            for id, each in living
            if self.machine.reserve_floor(each.context) <= address < self.stack_top(id)
        )
        return next(owners, None)

    def is_writable(self, span: range) -> bool:
        """A pointer that has no value yet may lead anywhere."""
        machine = self.machine
        if not (span and 0 < span.start < span.stop < 1 << 63):
            return False
        if span.start in self._image:
            return any(span.start in each and span[-1] in each for each in self._writable_sections)
        return all(
            machine.memory.peek(end, 1) and machine.is_heap_or_stack(end) for end in (span[0], span[-1])
        )

    @cached_property
    def _writable_sections(self) -> list[range]:
        sections = (
            each
            for each in self.machine.program.elf.sections
            if each.flags & SHF_ALLOC and each.flags & _WRITABLE
        )
        return [
            range(self.machine.bias + each.address, self.machine.bias + each.address + each.size)
            for each in sections
        ]

    def _place(self) -> Place:
        self._stopped_at = self._stopped_at or self.stops.running()
        return self._stopped_at

    def _parts(self, id: int) -> Iterator[Iterator[Place] | list[Place]]:
        if not (thread := self.scheduler.living.get(id)):
            return
        is_running = self.running == id
        if place := self._place() if is_running else self.stops.waiting(thread):
            yield self._attempts(thread.context, place, is_running)
        yield from ([call] for call in self.stops.runtime_calls(thread, is_running, not place))

    def _attempts(self, context: int, place: Place, is_running: bool) -> Iterator[Place]:
        """A library may have no call frame information, and a stack overflow keeps no registers."""
        machine = self.machine
        yield place
        if not is_running and (frames := machine.frames(context, 2)):
            if place.registers and (address := machine.library_return_address(context, frames[0])):
                yield Place(address, self.stops.guess_registers(frames[0]), True)
            if len(frames) > 1:
                yield Place(
                    int(machine.site_addresses[frames[0].caller]), self.stops.guess_registers(frames[1]), True
                )

    def _unwinder_at(self, address: int) -> tuple[Unwinder, int]:
        below = (
            [(bias, path) for path, bias in self.machine.libraries() if bias <= address]
            if address not in self._image
            else []
        )
        bias, path = max(below, default=(self.machine.bias, None))
        try:
            return (self._unwinders(Path(path)) if path else self.own_unwinder), bias
        except InputError:
            raise LookupError from None

    @cached_property
    def own_unwinder(self) -> Unwinder:
        return Unwinder(self.machine.program.elf)
