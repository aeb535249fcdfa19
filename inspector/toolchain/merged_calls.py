"""Names every source line that a call may stand for, where the optimiser made one call of several.

Clang gives such a call line 0, and GCC the line of any one of them. The others are then lost calls: the
source of the function has them, and its code does not.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from inspector.model.location import Location
from inspector.toolchain.dwarf.debug_info import DAMAGE, DebugInfo
from inspector.toolchain.dwarf.units import Unit
from inspector.toolchain.elf import SHF_EXECINSTR, SHT_RELA, Elf
from inspector.toolchain.written_calls import WrittenCalls

# The opcodes of calls and tail calls. Four bytes of distance follow each.
_CALL_OPCODES = {"x86_64": rb"(?=(\xe8|\xe9|\xff\x15|\xff\x25))", "s390x": rb"(?=(\xc0\xe5|\xc0\xf4))"}
_PLT_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)
_OPTIMISING_GCC = re.compile(r"GNU .* -O(?![0g])\S*(?!.* -O[0g])")
_LONGEST_CALL = 6


class CallPlaces(DebugInfo):
    """Debug information of a linked program, in which the last byte of a merged call has `other_lines`."""

    def __init__(self, elf: Elf) -> None:
        super().__init__(elf)
        self._elf = elf
        self._written = cache(lambda file: WrittenCalls(Path(file)))
        self._calls_in = cache(self._find_calls)
        self._addresses = cache(self._addresses_by_line)

    def frames_at(self, address: int) -> tuple[Location, ...]:
        frames = super().frames_at(address)
        with suppress(*DAMAGE):
            if frames[0].line and (lines := self._lines_of_call(address + 1, frames[0])):
                return (
                    replace(frames[0], line=lines[0], column=0, other_lines=tuple(lines[1:])),
                    *frames[1:],
                )
        return frames

    def _lines_of_call(self, end: int, place: Location) -> list[int]:
        """Empty if the debug information is right as it is."""
        found, entry = self._unit_ranges.find(end - 1), self.function_at(end - 1)
        if not (found and entry):
            return []
        unit, rows = found[1], self._lines(found[1])._rows
        has_line = rows[bisect_right(rows, end - 1, key=lambda row: row[0]) - 1][2] != 0
        if has_line and not _OPTIMISING_GCC.match(self.producer_at(end - 1)):
            return []
        callee = next((name for at, name in self._scan(end - _LONGEST_CALL, end) if at == end), None)
        if callee is None:
            return []
        source = self._written(place.file)
        written = source.calls_of(callee, place.function, implied=not has_line)
        if has_line and len(written) < 2:
            return []
        ranges, addresses = tuple(entry.ranges()), self._addresses(unit, place.file)
        with_code = sorted(addresses)

        def is_ours(line: int) -> bool:
            """Its function is that of the nearest code above. A parallel region is a function too."""
            nearest = with_code[bisect_right(with_code, line) - 1]
            inside = any(low <= each < high for each in addresses[nearest] for low, high in ranges)
            return nearest <= line and inside and source.is_compiled(line, with_code)

        ours = [(line, column) for line, column in written if is_ours(line)]
        made = self._calls_in(ranges, place.file)
        lost = {
            line
            for line, column in ours
            if not any(at == column for _, at in made[line])
            and sum(name == callee for name, _ in made[line]) < sum(other == line for other, _ in ours)
        }
        if has_line:
            return sorted({place.line, *lost}) if lost - {place.line} else []
        # One copy of a duplicated call may have been merged while another kept its line.
        return sorted(lost if len(lost) > 1 else {line for line, _ in ours})

    def _addresses_by_line(self, unit: Unit, file: str) -> dict[int, list[int]]:
        table, addresses = self._lines(unit), defaultdict(list)
        for address, index, line, _ in table._rows:
            if line and table.file(index) == file:
                addresses[line].append(address)
        return addresses

    def _find_calls(self, ranges: tuple[tuple[int, int], ...], file: str) -> dict[int, set[tuple[str, int]]]:
        """The callee and column of the calls in this code, by their line."""
        calls = defaultdict[int, set[tuple[str, int]]](set)
        for end, callee in (call for low, high in ranges for call in self._scan(low, high)):
            found = self._unit_ranges.find(end - 1)
            rows = self._lines(found[1])._rows if found else []
            if rows[bisect_right(rows, end - 1, key=lambda row: row[0]) - 1][2]:
                for frame in super().frames_at(end - 1):
                    if frame.file == file:
                        calls[frame.line].add((callee, frame.column))
        return calls

    def _scan(self, low: int, high: int) -> Iterator[tuple[int, str]]:
        """The end and the callee of each direct call. Other bytes hardly ever point at a function's start."""
        code, elf = self._code(low, high), self._elf
        for found in re.finditer(_CALL_OPCODES.get(elf.architecture, b"(?!)"), code):
            end = found.end(1) + 4
            distance = int.from_bytes(code[end - 4 : end], elf.byte_order, signed=True)
            target = low + (found.start() + 2 * distance if elf.architecture == "s390x" else end + distance)
            if end <= len(code) and (callee := self._callee_at(target)) and "__inspector_" not in callee:
                yield low + end, callee

    def _callee_at(self, address: int) -> str | None:
        if (symbol := self._code_symbols.find(address)) and symbol[0] == address:
            return symbol[1]
        if jump := _PLT_JUMP.match(self._code(address, address + 16)):
            address += jump.end() + int.from_bytes(jump[1], "little", signed=True)
        elif self._code(address, address + 1) and not symbol:
            return self._entries.get(address)
        return self._imports.get(address)

    def _code(self, low: int, high: int) -> bytes:
        for section in self._elf.sections:
            if section.flags & SHF_EXECINSTR and section.address <= low < section.address + section.size:
                start = section.offset + low - section.address
                return self._elf.data[start : start + high - low]
        return b""

    @cached_property
    def _entries(self) -> dict[int, str]:
        """Functions of no stated size, such as the simulated runtime's."""
        return {
            symbol.address: symbol.name for symbol in self._elf.symbols if symbol.section and not symbol.size
        }

    @cached_property
    def _imports(self) -> dict[int, str]:
        """By the address of their slot in the GOT."""
        elf, names = self._elf, dict[int, str]()
        for table in (section for section in elf.sections if section.type == SHT_RELA and section.address):
            symbols = elf.symbols_of(elf.linked(table)) if table.link else []
            names |= {
                each.offset: symbols[each.symbol].name for each in elf.relocations(table) if each.symbol
            }
        return names
