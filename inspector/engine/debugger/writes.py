"""Follows the writes to an expression through a whole run, as its variables come, move and go."""

import re
from typing import NamedTuple

from inspector.elf.dwarf.units import At, Entry
from inspector.engine.debugger.program import Program
from inspector.engine.scheduler import NEVER
from inspector.machine.stops import Cause
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.model.values import Visit
from inspector.values.display import describe
from inspector.values.evaluation import Evaluation
from inspector.values.objects import Absent, Object
from inspector.values.scopes import Scope, UnknownName, span_of
from inspector.values.syntax import names_in, parse

_FREES = re.compile(r"^(?:__wrap_)?(?:free|realloc|_Zd[la]Pv)")


class _Home(NamedTuple):
    """The frame in which the expression is read. A global's has no function."""

    thread: int
    function: Entry | None = None
    call_frame: int | None = None


class _Instance(NamedTuple):
    value: Object | None
    span: range
    operands: list[range]  # a write to one of these may move it
    has_descriptor: bool = False


class Follower:
    """Without a place, the expression's first name is a global, or else a local of any function."""

    def __init__(self, program: Program, expression: str, place: Location | None) -> None:
        self._program, self._expression = program, expression
        self._instances: dict[_Home, _Instance] = {}
        self._obstacle: str | None = f"{expression} never came into scope"  # until it has had an address
        self._is_global, self._line = False, place.line if place else NEVER
        self._unsettled: set[_Home] = set()
        self._starts = frozenset(
            program.code.line_starts(place.file, place.line)[1] if place else self._scope_starts()
        )
        program.break_at(self._starts)

    def on_stop(self, cause: Cause) -> list[Visit]:
        program, writes = self._program, []
        assert program.running is not None
        if cause is Cause.BREAKPOINT:
            while self._unsettled:
                self._update(self._unsettled.pop())
            if program.moment().code in self._starts:
                self._enter(program.running)
            program.break_at(self._starts)
        for home, (value, span, operands, has_descriptor) in [*self._instances.items()]:
            if not program.written.isdisjoint(operands):
                is_there = self._update(home)
                if is_there and has_descriptor:
                    self._look_again_soon(home)
            else:
                is_there = span in program.written and self._is_alive(home)
            if is_there and span in program.written and value is not None:
                writes.append((span, value))
        spans = {
            each for instance in self._instances.values() for each in (instance.span, *instance.operands)
        }
        program.stops.watch(spans - {range(0)})
        if writes and _FREES.search(program.code.callee_before(program.moment().code)):
            return []  # the allocator keeps its lists in what was freed
        return [*map(self._visit, dict(writes).values())]

    def finish(self) -> None:
        if self._obstacle:
            raise InputError(self._obstacle)

    def _scope_starts(self) -> list[int]:
        code = self._program.code
        is_fortran = any(unit.is_fortran for unit in code.units[:1])
        if not (names := names_in(parse(self._expression, is_fortran))):
            raise InputError(f"{self._expression} names no variable")
        if code.global_named(names[0], None):
            self._is_global = True
            return [code.body_start(each) for each in code.functions if code.statements_of(each)]
        owner, _, name = names[0].rpartition("::")
        found = [
            each for each in code.declarations(name) if not owner or each[0].name().partition(".")[0] == owner
        ]
        if not found:
            raise InputError(f"the program has no variable {names[0]}")
        originals = [
            each
            for each in found
            if not is_generated(each[0].linkage_name()) and At.LOCATION in each[1].forms
        ]
        return [address for _, _, starts in originals or found for address in starts]

    def _enter(self, thread: int) -> None:
        program = self._program
        if self._is_global:
            self._starts = frozenset()
            self._update(_Home(thread))
        elif frame := program.scope(thread).frame:
            home = _Home(thread, frame.context.function, frame.context.call_frame)
            for other in [*self._instances] if home not in self._instances else ():
                self._is_alive(other)
            self._update(home)

    def _scope(self, home: _Home) -> Scope | None:
        if home.function is None:
            return Scope(self._program, home.thread, None)
        for frame in self._program.stack(home.thread):
            if (frame.context.function, frame.context.call_frame) == home[1:]:
                return Scope(self._program, home.thread, frame, self._line)
        del self._instances[home]
        return None

    def _is_alive(self, home: _Home) -> bool:
        return self._scope(home) is not None

    def _update(self, home: _Home) -> bool:
        """Whether its frame is still there."""
        known = self._instances.setdefault(home, _Instance(None, range(0), []))
        if not (scope := self._scope(home)):
            return False
        evaluation, value, span = Evaluation(scope), None, range(0)
        try:
            span = span_of(value := evaluation.of(self._expression))
            self._obstacle = None
        except Absent:
            self._obstacle = None
        except LookupError:
            self._obstacle = (
                self._obstacle and f"{self._expression} was optimised out; build with -O0 to see its writes"
            )
            return True
        except InputError as error:
            self._obstacle = self._obstacle and f"{self._expression}: {error.message}"
            if isinstance(error, UnknownName):
                value, span = known.value, known.span
        is_writable = self._program.is_writable
        operands = [span_of(each) for each in evaluation.operands if each.storage.held is None]
        has_descriptor = any(each.type.is_descriptor for each in evaluation.operands)
        span = span if is_writable(span) else range(0)
        self._instances[home] = _Instance(value, span, [*filter(is_writable, operands)], has_descriptor)
        return True

    def _look_again_soon(self, home: _Home) -> None:
        """Only a descriptor's first word is watched, and its bounds may be written later."""
        program = self._program
        if program.running is not None and (frame := program.scope(program.running).frame):
            self._unsettled.add(home)
            program.break_at(
                [
                    *self._starts,
                    *(each.address for each in program.code.statements_of(frame.context.function)),
                ]
            )

    def _visit(self, value: Object) -> Visit:
        moment = self._program.moment()
        scope = self._program.scope(moment.thread)
        place = scope.place() if scope.frame else Location()
        return Visit(moment, place, (describe(self._expression, self._expression, lambda: value),))
