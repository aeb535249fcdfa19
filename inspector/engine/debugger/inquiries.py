"""What one copy of a snapshot can be asked. A method that is a generator moves the program on, for good."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as with_fields
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.engine.debugger.approach import Approach
from inspector.engine.debugger.messages import Page, Stride, Target, Write
from inspector.engine.debugger.program import Program, Running
from inspector.engine.debugger.writes import Follower
from inspector.engine.scheduler import CALL_TICKS, NEVER
from inspector.machine.stops import Cause
from inspector.model.errors import InputError
from inspector.model.finding import Value
from inspector.model.location import Location
from inspector.model.values import Moment, Variable, Visit
from inspector.values.containers import resolved
from inspector.values.display import describe, parts_of
from inspector.values.objects import Array, Data, Object, Storage
from inspector.values.scopes import Scope, span_of
from inspector.values.stacks import Frame

_PAGE_SECONDS = 0.1
_SEARCH_SECONDS = 2.0
_MOST_HITS = 500  # in one look back; beyond that a narrower one is quicker
_HEAD_BYTES = 1 << 12


class Inquiries:
    def __init__(self, program: Program) -> None:
        self._program, self._code = program, program.code
        self._moment = Moment(0, 0)
        self._on_stop: Callable[[Cause], Sequence[Visit | Write] | None] = lambda cause: None
        self._on_end: Callable[[], None] = lambda: None

    def seek(self, moment: Moment) -> Running[Moment]:
        """One that has no address becomes the start of the thread's next line, if it is running."""
        program, (thread, when) = self._program, (moment.thread, moment.time)
        if (yield from program.run_thread(thread, (), when, when)) is Cause.ALARM:
            if moment.code:
                yield from self._reach(moment)
            elif (yield from program.run_thread(thread, self._all_lines, NEVER, when)) is Cause.BREAKPOINT:
                moment = program.moment()
            elif program.cause is Cause.DEADLINE:  # it has run on in a library's code
                moment = Moment(thread, max(when, program.scheduler.threads[thread].clock - CALL_TICKS))
                yield from program.run_thread(thread, deadline=moment.time)
        if moment.code and program.cause is not Cause.BREAKPOINT:
            raise InputError("the run has no such moment")
        if moment.follows_write:
            program.stack(thread, follows_write=True)
        self._moment = moment
        return moment

    def _reach(self, moment: Moment) -> Running[None]:
        program, addresses = self._program, (moment.code,)
        while (
            yield from program.run_thread(moment.thread, addresses, NEVER, moment.time)
        ) is Cause.BREAKPOINT:
            if _is_at(program.moment(), moment):
                break

    def stride(self, over: bool, back: bool) -> Stride:
        """To another line. `over` leaves out the functions that this one calls."""
        code, moment = self._code, self._moment
        frames = self._program.stack(moment.thread).frames
        functions = code.functions
        if over := over and bool(frames):
            outlined = (
                [each for each in functions if "omp" in each.linkage_name()] if frames[-1].is_outlined else []
            )
            functions = [*{*outlined, *(each.context.function for each in frames if each.context.function)}]
        statements = [each for function in functions for each in code.statements_of(function)]
        is_at_start = not moment.follows_write and any(each.address == moment.code for each in statements)
        line = (frames[0].place.file, frames[0].place.line) if frames and (is_at_start or not back) else None
        addresses = frozenset(each.address for each in statements if (each.file, each.line) != line)
        return Stride(addresses, self._depth(frames[0]) if over else None)

    def step(self, stride: Stride) -> Running[Moment | None]:
        program, thread = self._program, self._moment.thread
        while (yield from program.run_thread(thread, stride.addresses)) is Cause.BREAKPOINT:
            if self._is_within(stride, thread):
                self._moment = program.moment()
                return self._moment
        return None

    def look_back(
        self, wanted: Stride | Target, since: int, end: Moment, is_thorough: bool
    ) -> Running[tuple[Write | None, bool]]:
        """The last stop between the thread's time `since` and `end`, and whether it came that far."""
        program, thread, last = self._program, end.thread, None
        yield from program.run_thread(thread, (), since, since)
        own = wanted.addresses if isinstance(wanted, Stride) else frozenset[int]()
        span = self._watch(wanted) if isinstance(wanted, Target) else range(0)
        addresses, until = own, end.time + (not end.code)
        for _ in range(NEVER if is_thorough else _MOST_HITS):
            cause = yield from program.run_thread(thread, addresses, until, end.time)
            if cause is Cause.ALARM and end.code:
                addresses, until = own | {end.code}, NEVER
            elif cause not in (Cause.BREAKPOINT, Cause.WRITE) or _is_at(moment := program.moment(), end):
                return last, True
            elif cause is Cause.WRITE:
                last = self._write(span)
            elif moment.code in own and isinstance(wanted, Stride) and self._is_within(wanted, thread):
                last = Write(moment, Location(), b"")
        return last, False

    def find_visit(
        self, place: Location, iteration: Mapping[str, Value], thread: int | None, since: int
    ) -> Running[tuple[Moment | None, bool]]:
        """The first from that time on with these values, or else a near one, and whether it has them."""
        program, approach = self._program, Approach([*iteration.values()])
        _, addresses = self._code.line_starts(place.file, place.line)
        end = None
        while not end or time.process_time() < end:
            if since:
                yield from program.run_thread(thread or 0, (), since, since)
            if thread is None:
                program.break_at(addresses)
            cause = yield from (
                program.run(NEVER) if thread is None else program.run_thread(thread, addresses)
            )
            if cause is not Cause.BREAKPOINT:
                break
            moment, end = program.moment(), end or time.process_time() + _SEARCH_SECONDS
            values = map(self._scope_of_line(moment.thread, place.line).describe, iteration)
            if approach.is_there(moment, [None if each.error else each.value for each in values]):
                return moment, True
            since = 0 if thread is None else approach.next_look()
        return approach.nearest, False

    def frames(self) -> list[Location]:
        program, thread = self._program, self._moment.thread
        return [Scope(program, thread, frame).place() for frame in program.stack(thread)]

    def variables(self, frame: int) -> list[Variable]:
        return self._scope(frame).variables()

    def evaluate(self, expression: str, frame: int) -> Variable:
        scope = self._scope(frame)
        return replace(scope.describe(expression), sharing=scope.sharing(expression))

    def parts(self, expression: str, frame: int, start: int, count: int) -> list[Variable]:
        value = self._object(expression, frame)
        return [*islice(parts_of(expression, value, self._scope(frame).is_fortran, start), count)]

    def array(self, expression: str, frame: int) -> NDArray[Any]:
        if not isinstance(value := self._object(expression, frame), Array):
            raise InputError(f"{expression} is no array; give a pointer its length, as in p[0:n]")
        if (
            value.element_type() is None and len(value.shape) == 1 and value.first.is_record
        ):  # vectors in a vector
            rows = (resolved(value.at(0, index)) for index in range(value.shape[0]))
            with suppress(ValueError):
                return np.stack(
                    [row.numbers() if isinstance(row, Array) else value.numbers() for row in rows]
                )
            raise InputError(f"the rows of {expression} differ in length, or there are none")
        return value.numbers()

    def target(self, expression: str, frame: int) -> Target:
        program, thread = self._program, self._moment.thread
        span = span_of(self._object(expression, frame))
        block = program.memory(thread).thread_locals
        if block and 0 <= span.start - block < program.machine.program.tls_bytes:
            return Target(range(span.start - block, span.stop - block), thread, True)
        if not program.is_writable(span):
            raise InputError(f"{expression} lies in no memory that the program can write")
        if (owner := program.stack_owner(span.start)) is not None:
            for each in program.stack(owner):
                if span.start < (each.context.call_frame or 0) and (function := each.context.function):
                    entry = frozenset({self._code.body_start(function)})
                    is_new = owner == thread and each.context.code in entry
                    return Target(span, owner, False, Stride(entry, (self._depth(each)[0], NEVER)), is_new)
        return Target(span, thread)

    def as_written(self, expression: str, frame: int, writes: Sequence[Write]) -> list[Visit]:
        """Their bytes in the type that the expression has here."""
        value = self._object(expression, frame)
        start = span_of(value).start

        def holding(head: bytes) -> Object:
            data = value.first if isinstance(value, Array) else value
            assert isinstance(data, Data)
            context = with_fields(
                data.storage.context, read=lambda at, size: head[at - start :][:size] if at >= start else b""
            )
            data = data._replace(storage=Storage(context))
            return value._replace(first=data) if isinstance(value, Array) else data

        return [
            Visit(
                each.moment, each.location, (describe(expression, expression, partial(holding, each.head)),)
            )
            for each in writes
        ]

    def list_visits(self, place: Location, expressions: Sequence[str]) -> None:
        program = self._program
        path, addresses = self._code.line_starts(place.file, place.line)
        program.break_at(addresses)

        latest: list[Visit | None] = [None]

        def visit(cause: Cause) -> list[Visit]:
            moment = program.moment()
            scope = self._scope_of_line(moment.thread, place.line)
            where = Location(path, place.line, scope.place().function if scope.frame else "")
            new = Visit(moment, where, tuple(map(scope.describe, expressions)))
            old, latest[0] = latest[0], new
            # The optimiser interleaves lines, and then one visit passes several starts within a tick.
            is_same = old and replace(old.moment, code=moment.code) == moment and old.values == new.values
            return [] if is_same and old and old.moment.code != moment.code else [new]

        self._on_stop = visit

    def list_writes(self, target: Target) -> None:
        """From this moment on, for as long as its frame lasts."""
        program, span = self._program, self._watch(target)
        program.break_at(target.entry.addresses if target.entry else ())
        function = self._code.function_at(min(target.entry.addresses)) if target.entry else None

        def write(cause: Cause) -> list[Write] | None:
            if cause is Cause.BREAKPOINT:
                assert target.entry
                return (
                    None
                    if program.running == target.thread and self._is_within(target.entry, target.thread)
                    else []
                )
            if target.entry and target.entry.deepest:
                frames = (each for each in program.stack(target.thread) if each.context.function is function)
                if not any(self._depth(each)[0] == target.entry.deepest[0] for each in frames):
                    return None
            return [self._write(span)]

        self._on_stop = write

    def follow_writes(self, expression: str, place: Location | None) -> None:
        follower = Follower(self._program, expression, place)
        self._on_stop, self._on_end = follower.on_stop, follower.finish

    def next_page(self, most: int) -> Running[Page]:
        """Of what is being listed."""
        program, end = self._program, time.monotonic() + _PAGE_SECONDS
        found: list[Visit | Write] = []
        program.stops.set_alarm(0, NEVER)
        while len(found) < most and time.monotonic() < end:
            cause = yield from program.run(program.now + program.machine.quantum)
            if cause is Cause.END:
                self._on_end()
                return Page(found, program.horizon, True, program.journal.ending)
            if (more := () if cause is Cause.DEADLINE else self._on_stop(cause)) is None:
                return Page(found, program.now, True)
            found += more
        return Page(found, program.now, False)

    @cached_property
    def _all_lines(self) -> list[int]:
        return [
            each.address for function in self._code.functions for each in self._code.statements_of(function)
        ]

    def _scope(self, frame: int) -> Scope:
        return self._program.scope(self._moment.thread, frame)

    def _scope_of_line(self, thread: int, line: int) -> Scope:
        """A line may begin with a call that was inlined."""
        for frame in self._program.stack(thread):
            if frame.place.line == line or not frame.inlined:
                return (
                    Scope(self._program, thread, frame)
                    if frame.place.line == line
                    else self._program.scope(thread)
                )
        return self._program.scope(thread)

    def _object(self, expression: str, frame: int) -> Object:
        try:
            return resolved(self._scope(frame).evaluate(expression))
        except LookupError:
            raise InputError(f"{expression} was optimised out") from None

    def _depth(self, frame: Frame) -> tuple[int, int]:
        return self._program.stack_top(frame.thread) - (frame.context.call_frame or 0), frame.inlined

    def _is_within(self, stride: Stride, thread: int) -> bool:
        frame = next(iter(self._program.stack(thread)), None) if stride.deepest else None
        return not (frame and stride.deepest) or self._depth(frame) <= stride.deepest

    def _watch(self, target: Target) -> range:
        start = self._program.memory(target.thread).thread_locals or 0 if target.is_thread_local else 0
        span = range(start + target.span.start, start + target.span.stop)
        self._program.stops.watch([span])
        return span

    def _write(self, span: range) -> Write:
        program = self._program
        moment = program.moment()
        scope = program.scope(moment.thread)
        head = program.machine.memory.peek(span.start, min(len(span), _HEAD_BYTES))
        return Write(moment, scope.place() if scope.frame else Location(), head)


def _is_at(now: Moment, wanted: Moment) -> bool:
    return replace(now, follows_write=wanted.follows_write) == wanted
