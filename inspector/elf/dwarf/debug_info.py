"""From an address in an ELF file to the source, with the calls that were inlined there."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from inspector.elf.debug_files import has_debug_info, linked_name, shared_name
from inspector.elf.dwarf.expressions import is_static
from inspector.elf.dwarf.lines import LineTable
from inspector.elf.dwarf.sections import Sections
from inspector.elf.dwarf.split import SplitFiles
from inspector.elf.dwarf.units import At, Entry, Range, Tag, Unit, Units
from inspector.elf.file import STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, Elf
from inspector.elf.placement import Placement
from inspector.model.location import Location

# What reading damaged debug information raises. It then counts as missing.
DAMAGE = (LookupError, struct.error, OverflowError, ValueError, ZeroDivisionError, RecursionError)

_Item = TypeVar("_Item")


class RangeIndex(Generic[_Item]):
    """Finds the item whose range holds an address. Ranges at 0 are of code that the linker dropped."""

    def __init__(self, items: Iterable[tuple[int, int, _Item]]) -> None:
        self._items = sorted((item for item in items if 0 < item[0] < item[1]), key=lambda item: item[0])
        self._starts = [item[0] for item in self._items]

    def find(self, address: int) -> tuple[int, _Item] | None:
        """The start of the range, and the item."""
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._items[index][1]:
            return None
        return self._items[index][0], self._items[index][2]


def _calls_in(scope: Entry) -> Iterator[Entry]:
    """Those that were inlined directly into it."""
    for child in scope.children():
        if child.tag == Tag.INLINED:
            yield child
        elif child.has_children:
            yield from _calls_in(child)


def _address_index(sections: Sections) -> Iterator[tuple[int, list[Range]]]:
    """By a unit's offset. It spares reading each of a C library's thousands of units."""
    cursor = sections.cursor("aranges", 0)
    while (start := cursor.at) < len(cursor.data):
        end = cursor.unit_end()
        cursor.at += 2
        unit = cursor.integer(cursor.offset_bytes)
        cursor.at += 2 + (start - cursor.at - 2) % 16
        spans = [(cursor.integer(8), cursor.integer(8)) for _ in range((end - cursor.at) // 16)]
        yield unit, [(low, low + size) for low, size in spans]
        cursor.at = end


class DebugInfo:
    """Addresses are those of the linker, or for an object file those of its `Placement`."""

    def __init__(self, elf: Elf | Placement) -> None:
        self._placement = elf if isinstance(elf, Placement) else Placement(elf)
        self.name = self._placement.elf.name
        self._tables: dict[Unit, LineTable] = {}
        self._functions: dict[Unit, RangeIndex[Entry]] = {}
        self._inlined: dict[Entry, RangeIndex[Entry]] = {}

    def frames_at(self, address: int) -> tuple[Location, ...]:
        """Innermost first, and never empty. For a return address, ask about the byte before it."""
        symbol = self._code_symbols.find(address)
        name = symbol[1] if symbol else ""
        with suppress(*DAMAGE):
            if unit := self._unit_ranges.find(address):
                return self._frames_in(unit[1], address, name)
        return (Location(function=name),)

    def locate(self, address: int) -> Location:
        return self.frames_at(address)[0]

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        """The global variable or function that holds `address`, and the offset into it."""
        found = self._data_symbols.find(address) or self._code_symbols.find(address)
        return found and (found[1], address - found[0])

    def function_at(self, address: int) -> Entry | None:
        with suppress(*DAMAGE):
            if unit := self._unit_ranges.find(address):
                return self._function_in(unit[1], address)
        return None

    def functions_at(self, address: int) -> list[Entry]:
        """The entry of each frame that `frames_at` gives, or none at all."""
        with suppress(*DAMAGE):
            if function := self.function_at(address):
                return [*self._inlined_at(function, address), function]
        return []

    @cached_property
    def static_variables(self) -> list[Entry]:
        """Those with an address of their own: globals, and the static variables of functions."""
        with suppress(*DAMAGE):
            located = (entry for unit in self._units for entry in unit.entries({Tag.VARIABLE}, {At.LOCATION}))
            return [entry for entry in located if is_static(entry)]
        return []

    def producer_at(self, address: int) -> str:
        unit = self._unit_ranges.find(address)
        with suppress(*DAMAGE):
            return unit[1].full.root.text(At.PRODUCER) if unit else ""
        return ""

    def missing(self) -> list[str]:
        """Why all or part of it cannot be read. An object may well have none."""
        elf = self._sections.elf
        if not has_debug_info(elf):
            if name := linked_name(elf):
                return [f"{name} is not found, or is of another build"]
            if elf.section(".note.bolt_info"):
                return ["llvm-bolt drops it, unless it is given -update-debug-sections"]
            return [] if elf.is_object else ["it was built without -g, or stripped"]
        try:
            units = self._units
            lost = [unit.split_file for unit in units if unit.split_file and unit.full is unit]
            if units and units[0].siblings.shared is None:
                lost += filter(None, [shared_name(elf)])
            faults = self._sections.faults or ([] if units else ["it is damaged"])
            return [*faults, *(f"{name} is not found, or is of another build" for name in lost)]
        except DAMAGE:
            return self._sections.faults or ["it is damaged"]

    def declared(self, entry: Entry) -> Location:
        """Where a function or variable is declared."""
        with suppress(*DAMAGE):
            holder = entry.holder(At.DECLARED_FILE)
            file = self._lines(holder.unit).file(holder.number(At.DECLARED_FILE, -1))
            return Location(file, entry.holder(At.DECLARED_LINE).number(At.DECLARED_LINE))
        return Location()

    def files(self) -> list[str]:
        with suppress(*DAMAGE):
            units = (unit for unit in self._units if At.LINES in unit.root.forms)
            return list(dict.fromkeys(file for unit in units for file in self._lines(unit).files))
        return []

    def _frames_in(self, unit: Unit, address: int, symbol: str) -> tuple[Location, ...]:
        table, function = self._lines(unit), self._function_in(unit, address)
        file, line, column = table.place(address)
        if function is None:
            return (Location(file, line, symbol, column),)
        frames = []
        for call in self._inlined_at(function, address):
            frames.append(Location(file, line, call.linkage_name(), column))
            file = table.file(call.number(At.CALL_FILE, -1))
            line, column = call.number(At.CALL_LINE), call.number(At.CALL_COLUMN)
        return (*frames, Location(file, line, symbol or function.linkage_name(), column))

    def _inlined_at(self, function: Entry, address: int) -> list[Entry]:
        """Innermost first. Only the calls on the way there are decoded."""
        if function not in self._inlined:
            calls = _calls_in(function)
            self._inlined[function] = RangeIndex((*each, call) for call in calls for each in call.ranges())
        found = self._inlined[function].find(address)
        return [*self._inlined_at(found[1], address), found[1]] if found else []

    def _function_in(self, unit: Unit, address: int) -> Entry | None:
        if unit not in self._functions:
            ranges = ((low, high, entry) for entry in unit.functions() for low, high in entry.ranges())
            self._functions[unit] = RangeIndex(ranges)
        found = self._functions[unit].find(address)
        return found[1] if found else None

    def _lines(self, unit: Unit) -> LineTable:
        unit = unit.skeleton
        if unit not in self._tables:
            self._tables[unit] = LineTable(unit)
        return self._tables[unit]

    @cached_property
    def _sections(self) -> Sections:
        separate = self._placement.debug_file
        return Sections(Placement(separate) if separate else self._placement)

    @cached_property
    def _units(self) -> list[Unit]:
        with suppress(*DAMAGE):
            return Units(self._sections, SplitFiles(Path(self.name)))
        return []

    @cached_property
    def _unit_ranges(self) -> RangeIndex[Unit]:
        ranges: list[tuple[int, int, Unit]] = []
        indexed: dict[int, list[Range]] = {}
        with suppress(*DAMAGE):
            indexed = dict(_address_index(self._sections))
        for unit in self._units:
            with suppress(*DAMAGE):
                ranges += ((low, high, unit) for low, high in indexed.get(unit.start) or unit.root.ranges())
        return RangeIndex(ranges)

    @cached_property
    def _code_symbols(self) -> RangeIndex[str]:
        return self._symbols(STT_FUNC, STT_GNU_IFUNC)

    @cached_property
    def _data_symbols(self) -> RangeIndex[str]:
        return self._symbols(STT_OBJECT)

    def _symbols(self, *types: int) -> RangeIndex[str]:
        """Of several names for one address, a global one wins, then the shortest."""
        symbols = [symbol for symbol in self._placement.symbols if symbol.type in types and symbol.section]
        symbols.sort(key=lambda symbol: (symbol.binding != STB_LOCAL, -len(symbol.name)))
        placed = ((self._placement.address_of(symbol), symbol) for symbol in symbols)
        return RangeIndex((address, address + symbol.size, symbol.name) for address, symbol in placed)
