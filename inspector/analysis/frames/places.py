"""Which functions the program puts in each place: at an offset in a structure, in a variable or in a table.

A pointer may be copied from one place to another unseen, so this proves no bound. It tells a library's
callbacks from its own pointers, and gives a likely path where there is no bound.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from inspector.algorithms.graphs import reachable
from inspector.analysis.frames.frame import Frame, is_short_and_open
from inspector.analysis.frames.pointers import From, Source
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.analysis.frames.targets import Reach, Targets


class _Uses(NamedTuple):
    """What one function does with a pointer."""

    offsets: set[int]  # at which it stores it
    onward: list[tuple[Function, Source]]


class Places:
    def __init__(self, program: Program, targets: Targets, frames: Mapping[Function, Frame]) -> None:
        """`frames` are of the code that may put them there."""
        self._program, self._targets, self._frames = program, targets, frames
        self._fields = defaultdict[int, dict[Callee, None]](dict)
        self._given: set[int] = set()  # the offsets at which an outside caller's argument is stored
        self._filled: set[int] = set()  # the offsets at which the code stores a function
        self._uses = cache(self._find_uses)
        for module in dict.fromkeys(function.module for function in frames):
            self._place_data(module)
        for function, frame in frames.items():
            for address in dict.fromkeys(frame.mentioned):
                if callee := program.pointer_to(function.module, address):
                    self._place(callee, function, address)

    def at(self, function: Function, source: Source) -> Reach:
        module, (kind, number) = function.module, source
        if kind is From.FIELD:
            is_set = number in self._given or number in self._set_by_callers
            return Reach(self._fields[number], is_foreign=is_set or self._is_in_users_table(function, number))
        data, section = self._targets.data(module), module.image.section_at(number)
        if kind is From.TABLE:
            callees = (self._program.pointer_to(module, each) for each in data.table(number).values())
            return Reach(
                dict.fromkeys(filter(None, callees)), is_unknown=not (section and section.is_constant)
            )
        reach = Reach(is_unknown=data.may_change_unseen(number))
        for owner, sources in self._targets.values_of(function, number):
            found = self._targets.of(owner, sources)
            reach.callees |= found.callees
            reach.is_foreign |= found.is_foreign
            reach.is_unknown |= found.is_unknown or bool(found.places)
        return reach

    def _is_in_users_table(self, function: Function, offset: int) -> bool:
        """Whether the structure may be a table of functions that a library's user made, as for a subclass."""
        if self._program.is_whole:
            return False
        tables = self._targets.pointers(function).structures.get(offset, set())
        if Source(From.FIELD, 0) in tables and function.module.has_classes:
            return True
        if offset in self._filled:
            return False
        reach = self._targets.of(function, frozenset(tables))
        return reach.is_foreign or any(
            place.number in self._set_by_callers
            if place.kind is From.FIELD
            else _is_settable(self.at(reader, place))
            for reader, place in reach.places
            if place.kind is not From.TABLE
        )

    def _place_data(self, module: Module) -> None:
        starts = self._targets.data(module).referred_to
        for address, word in module.stored_pointers.items():
            if (callee := self._program.pointer_to(module, word)) and (
                index := bisect_right(starts, address)
            ):
                self._fields[address - starts[index - 1]][callee] = None

    def _place(self, callee: Callee, function: Function, address: int) -> None:
        """Follows a function's address from where it is made, into the functions that it is passed to."""
        start = function, Source(From.NUMBER, address)
        for each in reachable([start], lambda each: self._uses(*each).onward, set()):
            for offset in self._uses(*each).offsets:
                self._fields[offset][callee] = None
                self._filled.add(offset)

    def _find_uses(self, function: Function, source: Source) -> _Uses:
        pointers, uses = self._targets.pointers(function), _Uses(set(), [])
        for base, offset, value in pointers.stores.values():
            if source in value and any(each.kind is not From.NUMBER for each in base):
                uses.offsets.add(offset)
                has_argument = source.kind is From.NUMBER and any(
                    each.kind is From.ARGUMENT for each in value
                )
                if has_argument and self._program.is_open(function):
                    self._given.add(offset)
        for call in self._frames[function].calls:
            passed = [at for at, each in enumerate(pointers.arguments.get(call.index, ())) if source in each]
            if passed and call.target is not None:
                receiver = self._program.callee_at(function.module, call.target)
                if isinstance(receiver, Function) and receiver in self._frames:
                    uses.onward.extend((receiver, Source(From.ARGUMENT, position)) for position in passed)
        return uses

    @cached_property
    def _set_by_callers(self) -> set[int]:
        """The offsets that a short exported function sets to one of its arguments."""
        return {
            offset
            for function, frame in self._frames.items()
            if frame.pointers and is_short_and_open(self._program, function)
            for _, offset, value in frame.pointers.stores.values()
            if any(each.kind is From.ARGUMENT for each in value)
        }


def _is_settable(variable: Reach) -> bool:
    return variable.is_foreign or variable.is_unknown
