"""The source lines of calls that a line table places wrongly.

Where the optimiser made one call of several, Clang gives it line 0, and GCC the line of any one of them. The
others are then lost calls: the source of the function has them, and its code does not.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from inspector.elf.dwarf.debug_info import DAMAGE, DebugInfo
from inspector.elf.dwarf.units import Entry, Unit
from inspector.elf.file import Elf
from inspector.elf.machine_calls import MachineCall, MachineCalls
from inspector.elf.placement import Placement
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.toolchain.written_calls import WrittenCalls

_OPTIMISING_GCC = re.compile(r"GNU .* -O(?![0g])\S*(?!.* -O[0g])")
_RUNTIME = re.compile(r"__kmpc_|GOMP_|omp_")
# GCC gives these calls no line. Their first argument is the construct's outlined function, which has one.
_TAKES_OUTLINED = re.compile(r"GOMP_(?:parallel(?!_end)\w*|task|taskloop\w*|teams_reg)")
_PROBE = "__inspector_"


class CallPlaces(DebugInfo):
    """Debug information of a linked program, which knows better at the last byte of a call."""

    def __init__(self, elf: Elf, look_elsewhere: bool = True) -> None:
        super().__init__(Placement(elf, look_elsewhere))
        self._calls = MachineCalls(elf)
        self._written = cache(lambda file: WrittenCalls(Path(file)))
        self._calls_by_line = cache(self._find_calls)
        self._addresses_by_line = cache(self._find_addresses)

    def frames_at(self, address: int) -> tuple[Location, ...]:
        frames = super().frames_at(address)
        with suppress(*DAMAGE):
            if frames[0].line and (call := self._calls.ending_at(address + 1)):
                return self._frames_of(call, frames)
        return frames

    def runtime_call_at(self, end: int) -> Location:
        """For a return address that the runtime saw. After a tail call it lies in the caller's caller."""
        with suppress(*DAMAGE):
            call = self._calls.ending_at(end)
            if call and not _RUNTIME.match(call.callee) and (function := self.function_at(call.target)):
                ranges = function.ranges()
                leaving = [
                    each
                    for each in self._calls_of(function)
                    if each.is_tail_call and not any(low <= each.target < high for low, high in ranges)
                ]
                places = [self.locate(each.end - 1) for each in leaving if _RUNTIME.match(each.callee)]
                if len(places) == len(leaving) and len({place.file for place in places}) == 1:
                    return _at_any(places[0], {each.line for place in places for each in place.candidates()})
        return self.locate(end - 1)

    def _frames_of(self, call: MachineCall, frames: tuple[Location, ...]) -> tuple[Location, ...]:
        found, function = self._unit_ranges.find(call.end - 1), self.function_at(call.end - 1)
        if not (found and function):
            return frames
        if _TAKES_OUTLINED.fullmatch(call.callee) and (construct := self._construct_of(call, function)):
            # The call may also seem to lie in a function that was inlined just before it.
            ours = [frame for frame in frames if construct.function.startswith(f"{frame.function}.")]
            inner, *outer = frames[frames.index(ours[0]) if ours else 0 :]
            return (replace(construct, function=inner.function), *outer)
        if lines := self._merged_lines(call, found[1], function, frames[0]):
            return (_at_any(frames[0], lines), *frames[1:])
        return frames

    def _construct_of(self, call: MachineCall, function: Entry) -> Location | None:
        low = next(low for low, high in function.ranges() if low < call.end <= high)
        for address in self._calls.functions_passed(low, call.end):
            if is_outlined((place := super().frames_at(address)[-1]).function):
                return place if place.line else None
        return None

    def _merged_lines(self, call: MachineCall, unit: Unit, function: Entry, place: Location) -> set[int]:
        """Empty if `place` is right as it is."""
        has_line = self._has_line(unit, call)
        if has_line and not _OPTIMISING_GCC.match(self.producer_at(call.end - 1)):
            return set()
        source = self._written(place.file)
        written = source.calls_of(call.callee, place.function, implied=not has_line)
        if has_line and len(written) < 2:
            return set()
        ranges, addresses = function.ranges(), self._addresses_by_line(unit, place.file)
        with_code = sorted(addresses)

        def is_ours(line: int) -> bool:
            """Its function is that of the nearest code above. A parallel region is a function too."""
            nearest = with_code[bisect_right(with_code, line) - 1]
            inside = any(low <= each < high for each in addresses[nearest] for low, high in ranges)
            return nearest <= line and inside and source.is_compiled(line, with_code)

        ours = [(line, column) for line, column in written if is_ours(line)]
        made = self._calls_by_line(unit, function, place.file)
        lost = {
            line
            for line, column in ours
            if not any(at == column for _, at in made[line])
            and sum(name == call.callee for name, _ in made[line]) < sum(other == line for other, _ in ours)
        }
        if has_line:
            return {place.line, *lost} if lost - {place.line} else set()
        # One copy of a duplicated call may have been merged while another kept its line.
        return lost if len(lost) > 1 else {line for line, _ in ours}

    def _has_line(self, unit: Unit, call: MachineCall) -> bool:
        rows = self._lines(unit).rows
        return rows[bisect_right(rows, call.end - 1, key=lambda row: row[0]) - 1][2] != 0

    def _calls_of(self, function: Entry) -> list[MachineCall]:
        calls = (call for low, high in function.ranges() for call in self._calls.within(low, high))
        return [call for call in calls if not call.callee.startswith(_PROBE)]

    def _find_addresses(self, unit: Unit, file: str) -> dict[int, list[int]]:
        table, addresses = self._lines(unit), defaultdict(list)
        for address, index, line, _, _ in table.rows:
            if line and table.file(index) == file:
                addresses[line].append(address)
        return addresses

    def _find_calls(self, unit: Unit, function: Entry, file: str) -> dict[int, set[tuple[str, int]]]:
        """The callee and column of each call, by its line."""
        calls = defaultdict[int, set[tuple[str, int]]](set)
        for call in self._calls_of(function):
            for frame in super().frames_at(call.end - 1) if self._has_line(unit, call) else ():
                if frame.file == file:
                    calls[frame.line].add((call.callee, frame.column))
        return calls


def _at_any(place: Location, lines: set[int]) -> Location:
    first, *others = sorted(lines)
    return replace(place, line=first, column=0, other_lines=tuple(others))
