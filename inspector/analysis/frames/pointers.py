"""Where one function's pointers come from: the targets of its indirect calls, and what it stores and passes.

Unlike the walk, this goes round loops until nothing changes, so a value's sources hold on every path.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, InstructionSet, Step
from inspector.analysis.frames.walk import Walk
from inspector.elf.image import Image

_MOST_SOURCES = 16
_WIDEST_STORE = 64
_MOST_CASES = 4096
_REMEMBERED = 1 << 14


class From(IntEnum):
    NUMBER = 0  # such as a function's address
    ARGUMENT = 1  # by its position
    VARIABLE = 2  # the word at an address
    TABLE = 3  # a word of the array at an address
    FIELD = 4  # the word at an offset from some pointer
    UNKNOWN = 5
    ELEMENT = 6  # an address in the array at an address
    DISPLACED = 7  # some pointer plus something, from which offsets mean nothing
    STACK = 8  # an offset from the caller's stack pointer


class Source(NamedTuple):
    kind: From
    number: int = 0


Sources = frozenset[Source]
_State = dict[str | int, Sources]  # by register, and by the offset of a slot on the stack

UNKNOWN, _DISPLACED = Source(From.UNKNOWN), Source(From.DISPLACED)
_ANYTHING, _ZERO = frozenset({UNKNOWN}), frozenset({Source(From.NUMBER)})
_EVERYTHING = frozenset({_DISPLACED})


class Store(NamedTuple):
    base: Sources
    offset: int
    value: Sources


class Pointers(NamedTuple):
    """By the instruction's index. One that is missing could not be followed."""

    targets: dict[int, Sources]
    arguments: dict[int, list[Sources]]
    stores: dict[tuple[int, int], Store]  # and by the offset
    structures: dict[int, set[Source]]  # by an offset that a call goes through: the pointers that it is from

    def target(self, index: int) -> Sources:
        return self.targets.get(index, _ANYTHING)

    def argument(self, index: int, position: int) -> Sources:
        return self.arguments[index][position] if index in self.arguments else _ANYTHING


def trace_pointers(walk: Walk, machine: InstructionSet, image: Image) -> Pointers:
    return _Tracer(walk, machine, image).found


class _Tracer:
    def __init__(self, walk: Walk, machine: InstructionSet, image: Image) -> None:
        self.found = Pointers({}, {}, {}, {})
        self._walk, self._machine, self._image = walk, machine, image
        self._cases = set(self._table_entries()) if walk.switches else set()
        self._leaders = {*walk.jumps.values(), *self._cases, *walk.orphans}
        self._escaped = min(self._objects(), default=1 << 32)
        self._entered: dict[int, _State] = {}
        self._pending: set[int] = set()
        self._kept = machine.preserved | {NONE, STACK_POINTER}
        self._structures = defaultdict[int, set[Source]](set)
        if not walk.steps or (walk.switches and not self._cases):
            return
        start: _State = {
            name: frozenset({Source(From.ARGUMENT, position)})
            for position, name in enumerate(machine.arguments)
        }
        top = frozenset({Source(From.STACK, -machine.return_address_bytes)})
        start[STACK_POINTER] = _EVERYTHING if walk.is_dynamic else top
        self._settle(0, start)
        for orphan in walk.orphans:
            if orphan not in self._entered:
                self._settle(orphan, {STACK_POINTER: _EVERYTHING})
        called = (each for sources in self.found.targets.values() for each in sources)
        self.found.structures.update((at, self._structures[at]) for kind, at in called if kind is From.FIELD)

    def _table_entries(self) -> Iterator[int]:
        """Where its switches lead. An entry is an address, or a distance from the table."""
        walk = self._walk
        indices = {address: index for index, address in enumerate(walk.addresses)}
        for table in {address for _, address in walk.mentions} - indices.keys():
            for size, base in ((4, table), (8, table), (8, 0)):
                for at in range(table, table + size * _MOST_CASES, size):
                    entry = self._image.integer(at, size)
                    if entry is None or base + entry not in indices:
                        break
                    yield indices[base + entry]

    def _objects(self) -> Iterator[int]:
        """The offsets whose address is made. Others may write to what lies above."""
        walk, own = self._walk, (STACK_POINTER, SCRATCH, self._machine.frame_pointer)
        yield from (use.offset for use in walk.uses if use.is_object)
        yield from (offset for register, offset in walk.addresses_made if register not in own)

    def _settle(self, index: int, state: _State) -> None:
        self._enter(index, state)
        while self._pending:
            self._pending.remove(index := min(self._pending))
            self._follow(index, dict(self._entered[index]))

    def _enter(self, index: int, state: _State) -> None:
        known = self._entered.get(index)
        if known is None:
            self._entered[index] = dict(state)
            self._pending.add(index)
            return
        for key in {key for key, _ in known.items() ^ state.items()}:
            old = known.get(key, _ANYTHING)
            if (joined := self._union(old, state.get(key, _ANYTHING))) != old:
                known[key] = joined
                self._pending.add(index)

    def _union(self, first: Sources, second: Sources) -> Sources:
        """Only the addresses of functions stay exact, or a counter would gain a number on each round."""
        if second <= first or first == _EVERYTHING:
            return first
        both = frozenset(map(self._widened, first | second))
        return _EVERYTHING if _DISPLACED in both or len(both) > _MOST_SOURCES else both

    def _widened(self, source: Source) -> Source:
        kind, number = source
        if kind is From.NUMBER and number and number not in self._image.names:
            section = self._image.section_at(number)
            if not section or not section.executable:
                return Source(From.ELEMENT, number) if self._is_data(number) else _DISPLACED
        return _DISPLACED if kind is From.STACK else source

    def _follow(self, start: int, state: _State) -> None:
        walk = self._walk
        state[NONE] = _ZERO
        for index in range(start, len(walk.steps)):
            if index != start and index in self._leaders:
                self._enter(index, state)
                return
            for step in walk.steps[index]:
                kind = step.kind
                if kind == do.FORGET and not step.first:
                    state.pop(step.register, None)
                elif kind <= do.LOAD:
                    state[step.register] = self._value(step, state)
                elif kind <= do.TOUCH:
                    self._store(index, step, state)
                elif kind == do.GO and index in walk.jumps:
                    self._enter(walk.jumps[index], state)
                elif kind == do.SWITCH and index in walk.switches:
                    for case in self._cases:
                        self._enter(case, state)
                elif kind in (do.CALL, do.GO, do.SWITCH):
                    self._call(index, step, state)
            if index in walk.ends:
                return

    def _value(self, step: Step, state: _State) -> Sources:
        first = state.get(step.first, _ANYTHING)
        if step.kind == do.FORGET and step.second == step.register:
            return self._union(first, state.get(step.second, _ANYTHING))
        if step.kind == do.ADD:
            return self._address(step, state)
        if step.kind == do.LOAD:
            loaded = [self._loaded(base, step, state) for base in self._base(step, state)]
            return loaded[0] if len(loaded) == 1 else frozenset().union(*loaded)
        return _EVERYTHING

    def _address(self, step: Step, state: _State) -> Sources:
        bases = self._base(step, state)
        return _all_moved(bases, step.number) if step.number else bases

    def _base(self, step: Step, state: _State) -> Sources:
        """With the index added, but not yet the number."""
        first = state.get(step.first, _ANYTHING)
        if not step.second:
            return first
        if not step.first:  # code for a fixed address has the table in the number
            return frozenset({Source(From.ELEMENT) if self._is_data(step.number) else _DISPLACED})
        for each in (first, state.get(step.second, _ANYTHING)):
            if all(kind in (From.NUMBER, From.ELEMENT) and self._is_data(at) for kind, at in each):
                return frozenset(Source(From.ELEMENT, at) for _, at in each)
        return _EVERYTHING

    def _is_data(self, address: int) -> bool:
        section = self._image.section_at(address)
        return section is not None and section.has_pointers and not section.executable

    def _loaded(self, base: Source, step: Step, state: _State) -> Sources:
        at = base.number + step.number
        if base.kind is From.STACK:
            return state.get(at, _ANYTHING)
        if base.kind is From.NUMBER:
            value = self._image.constant_at(at)
            return frozenset({Source(From.VARIABLE, at) if value is None else Source(From.NUMBER, value)})
        if base.kind is From.ELEMENT:
            return frozenset({Source(From.TABLE, base.number or at)})
        if base.kind is From.DISPLACED or step.number < 0:
            return _ANYTHING
        self._structures[step.number].add(base)
        return _field(step.number)

    def _store(self, index: int, step: Step, state: _State) -> None:
        if step.register == do.ONLY_READS:
            return
        bases = self._base(step, state)
        value = state.get(step.register, _ANYTHING) if step.kind == do.STORE else _ANYTHING
        slots = [base.number + step.number for base in bases if base.kind is From.STACK]
        if not slots and step.first == STACK_POINTER:
            slots = [key for key in state if isinstance(key, int)]
        for slot in slots:
            width = 8 if step.kind == do.STORE else _WIDEST_STORE
            for key in state.keys() & range(slot - 7, slot + width):
                del state[key]
        if len(bases) == len(slots) == 1 and bases is not _EVERYTHING and slots[0] < self._escaped:
            if step.kind == do.STORE:
                state[slots[0]] = value
        elif any(each.kind <= From.ARGUMENT for each in value) or any(
            each.kind is From.NUMBER for each in bases
        ):
            self.found.stores[index, step.number] = Store(bases, step.number, value)

    def _call(self, index: int, step: Step, state: _State) -> None:
        self.found.targets[index] = self._address(step, state)
        self.found.arguments[index] = [state.get(name, _ANYTHING) for name in self._machine.arguments]
        if step.kind == do.CALL:
            for key in state.keys() - self._kept:
                if isinstance(key, str):
                    del state[key]


@lru_cache(_REMEMBERED)
def _field(offset: int) -> Sources:
    return frozenset({Source(From.FIELD, offset)})


@lru_cache(_REMEMBERED)
def _all_moved(bases: Sources, distance: int) -> Sources:
    return frozenset(_moved(base, distance) for base in bases)


def _moved(base: Source, distance: int) -> Source:
    if base.kind in (From.NUMBER, From.STACK):
        return Source(base.kind, base.number + distance)
    return Source(From.ELEMENT, base.number or distance) if base.kind is From.ELEMENT else _DISPLACED
