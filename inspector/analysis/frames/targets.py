"""Follows the target of an indirect call back through tables, variables and the callers' arguments."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.pointers import UNKNOWN, From, Pointers, Source, Sources
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.elf.file import STT_OBJECT, Symbol

_MOST_STEPS = 400  # of one search, after which it gives up
_WIDEST_REACH = 56  # of a vector store, beyond its first word
_SMALLEST_ADDRESS = 256  # smaller numbers are marks, such as a null pointer or SIG_IGN


@dataclass(slots=True)
class Reach:
    """All that a call may reach."""

    callees: dict[Callee, None] = field(default_factory=dict)
    places: dict[tuple[Function, Source], None] = field(default_factory=dict)  # memory, and what reads it
    is_unknown: bool = False
    is_foreign: bool = False  # code in other files passes it in


class Targets:
    def __init__(self, program: Program, frames: Mapping[Function, Frame]) -> None:
        self._program, self._frames = program, frames
        self.pointers = cache(self._trace)
        self.data = cache(self._data_of)

    def of(self, function: Function, sources: Sources) -> Reach:
        reach, pending = Reach(), [(function, source) for source in sorted(sources)]
        seen = set(pending)
        while pending and len(seen) < _MOST_STEPS:
            for owner, onward in self._follow(*pending.pop(), reach):
                fresh = [(owner, source) for source in sorted(onward) if (owner, source) not in seen]
                seen.update(fresh)
                pending += fresh
        reach.is_unknown |= bool(pending)
        return reach

    def _follow(self, function: Function, source: Source, reach: Reach) -> Iterator[tuple[Function, Sources]]:
        module, (kind, number) = function.module, source
        data = self.data(module)
        if kind is From.NUMBER:
            if callee := self._program.pointer_to(module, number):
                reach.callees[callee] = None
            elif module.is_code(number):
                around = self._program.callee_at(module, number)
                reach.callees |= {} if around is function else {around: None}  # or it is a computed goto
            else:
                reach.is_unknown |= abs(number) >= _SMALLEST_ADDRESS
        elif kind is From.ARGUMENT:
            reach.is_foreign |= self._program.is_open(function)
            is_exported = not module.image.elf.is_object and function.symbol.address in module.exported
            reach.is_unknown |= function in self._referred_to or (is_exported and self._program.is_whole)
            for caller, index in self._callers[function]:
                yield caller, self.pointers(caller).argument(index, number)
        elif kind is From.TABLE and (words := data.constant_table(number)) is not None:
            callees = (self._program.pointer_to(module, word) for word in words.values())
            reach.callees |= dict.fromkeys(filter(None, callees))
        elif kind is From.VARIABLE and data.is_private(number):
            yield from self.values_of(function, number)
        elif kind in (From.VARIABLE, From.TABLE, From.FIELD):
            reach.places[function, source] = None
        else:
            reach.is_unknown = True

    def values_of(self, function: Function, address: int) -> Iterator[tuple[Function, Sources]]:
        """What a variable starts with, and what is stored to it by its own address."""
        module = function.module
        yield function, frozenset({Source(From.NUMBER, module.image.integer(address) or 0)})
        for writer in self.data(module).writers.get(address, ()):
            stores = self.pointers(writer).stores.values()
            values = [
                each.value for each in stores if Source(From.NUMBER, address - each.offset) in each.base
            ]
            yield from ((writer, value) for value in values or [frozenset({UNKNOWN})])

    def _trace(self, function: Function) -> Pointers:
        return self._frames[function].pointers or function.pointers()

    def _data_of(self, module: Module) -> "Data":
        is_alone = len(self._program.modules) == 1 and self._program.is_whole and module.image.elf.is_object
        frames = {each: self._frames[each] for each in module.functions.values() if each in self._frames}
        return Data(module, frames, is_alone=is_alone)

    @cached_property
    def _referred_to(self) -> set[Callee | None]:
        """The functions that more than direct calls may enter."""
        modules = self._program.modules
        return {self._program.pointer_to(each, at) for each in modules for at in self.data(each).referred_to}

    @cached_property
    def _callers(self) -> defaultdict[Callee, list[tuple[Function, int]]]:
        callers = defaultdict[Callee, list[tuple[Function, int]]](list)
        for function, frame in self._frames.items():
            for call in frame.calls:
                if call.target is not None:
                    callers[self._program.callee_at(function.module, call.target)].append(
                        (function, call.index)
                    )
        return callers


class Data:
    """One file's variables and tables, and how its code refers to them."""

    def __init__(self, module: Module, frames: Mapping[Function, Frame], *, is_alone: bool) -> None:
        self._module, self._frames, self._is_alone = module, frames, is_alone

    @cached_property
    def writers(self) -> dict[int, list[Function]]:
        writers = defaultdict[int, list[Function]](list)
        for function, frame in self._frames.items():
            for address in frame.written:
                writers[address].append(function)
        return writers

    @cached_property
    def referred_to(self) -> list[int]:
        """The addresses that the code makes or the data holds, in order."""
        made = {address for frame in self._frames.values() for address in frame.mentioned}
        return sorted(made.union(self._module.stored_pointers.values()))

    def is_private(self, address: int) -> bool:
        """Whether the word there changes only by this file's stores to that very address."""
        if self._module.bolt and self._module.bolt.is_runtime(address):
            return True
        is_certain = self._symbol_around(address) and not self._module.machine.builds_addresses
        return bool(is_certain) and not self.may_change_unseen(address)

    def may_change_unseen(self, address: int) -> bool:
        """By another file, through a pointer to it, or by a wide store that starts before it."""
        start, end, referred = address - _WIDEST_REACH, address + 8, self.referred_to
        if symbol := self._symbol_around(address):
            start, end = symbol.address, symbol.address + symbol.size
        wider = any(at in self.writers for at in range(max(address - _WIDEST_REACH, start), address, 8))
        return wider or self._is_shared(address) or bisect_left(referred, start) < bisect_left(referred, end)

    def _is_shared(self, address: int) -> bool:
        """Whether other files can name the variable there."""
        if symbol := self._symbol_around(address):
            return symbol.address in self._module.exported and not self._is_alone
        return self._module.image.elf.is_object or not 0 < address < self._module.image.end

    def constant_table(self, address: int) -> dict[int, int] | None:
        section = self._module.image.section_at(address)
        return (
            self.table(address) if section and section.is_constant and self._symbol_around(address) else None
        )

    def table(self, address: int) -> dict[int, int]:
        """Its pointers, by their address. Without a symbol, it ends where the next thing is referred to."""
        if symbol := self._symbol_around(address):
            # A compiler may fold `table[i - 1]` or `table[i + 1]` into an address before it or at its end.
            start, end = symbol.address, symbol.address + symbol.size
            following = self._symbol_around(end) if address > start else None
            end += following.size if following else 0
        else:
            later = self.referred_to[bisect_right(self.referred_to, address + 64) :][:1]
            start, end = address, min([self._module.image.end, *later])
        places = self._places[bisect_left(self._places, start) : bisect_left(self._places, end)]
        return {place: self._module.stored_pointers[place] for place in places}

    def _symbol_around(self, address: int) -> Symbol | None:
        index = bisect_right(self._objects, address, key=lambda symbol: symbol.address)
        symbol = self._objects[index - 1] if index else None
        return symbol if symbol and address < symbol.address + symbol.size else None

    @cached_property
    def _places(self) -> list[int]:
        return sorted(self._module.stored_pointers)

    @cached_property
    def _objects(self) -> list[Symbol]:
        placed = self._module.image.placement.bases
        symbols = (
            each for each in self._module.image.symbols if each.type == STT_OBJECT and each.section in placed
        )
        return sorted(symbols, key=lambda symbol: (symbol.address, symbol.size))
