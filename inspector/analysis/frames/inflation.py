"""Finds the buffers that make a frame large though only a cold path uses them."""

import re
from collections.abc import Iterator
from functools import cached_property

from inspector.algorithms.graphs import reachable
from inspector.analysis.frames.layout import Layout, Slot
from inspector.analysis.frames.program import Function
from inspector.analysis.frames.report import Inflation, PartKind
from inspector.analysis.frames.steps import USUALLY
from inspector.analysis.frames.walk import Walk
from inspector.ir.names import short_name
from inspector.model.location import Location

_SMALLEST_BYTES = 1024
_SMALLEST_SHARE = 0.25
_NEVER_RETURNS = re.compile(
    r"abort|_?_?exit|_Exit|quick_exit|v?errx?|_?_?(sig)?longjmp(_chk)?|pthread_exit|_Unwind_Resume|__assert\w*"
    r"|__stack_chk_fail|__cxa_(re)?throw|_ZSt\d+__throw_\w+|_ZSt9terminatev|_gfortran_(error_)?stop_\w+"
)
_REPORTS_ERRORS = re.compile(r"stderr(@GOT)?|perror|v?warnx?|v?syslog|strerror(_r)?|_ZSt4cerr(@GOT)?")
_NAMED_FOR_ERRORS = re.compile(
    r"(?<![a-z])(assert|err(or)?|fail(ed|ure)?|fatal|panic|warn(ing)?|die|debug|cold|diagnos\w+)s?(?![a-z])"
)


def find_inflations(
    function: Function, walk: Walk, layout: Layout, callee_names: dict[int, str]
) -> Iterator[Inflation]:
    """`callee_names` are by the index of the call."""
    if layout.size < _SMALLEST_BYTES:
        return
    paths = _Paths(function, walk, callee_names)
    suspects = [
        slot
        for slot in layout.slots
        if slot.end - slot.start >= _SMALLEST_BYTES and _may_be_inlined(slot, function)
    ]
    cold = [(slot, reason) for slot in suspects if (reason := paths.why_cold(slot))]
    hot = [slot for slot in layout.slots if slot.variable and all(slot is not each for each, _ in cold)]
    for slot, reason in sorted(cold, key=lambda each: each[0].start - each[0].end):
        # Bytes that it shares with a variable of a hot path would be needed anyway.
        size = slot.end - slot.start - max((_shared(slot, other) for other in hot), default=0)
        callee = slot.variable.inlined_from[-1] if slot.variable else ""
        if size >= max(_SMALLEST_BYTES, _SMALLEST_SHARE * layout.size):
            place = function.module.debug_info.declared(slot.variable.entry) if slot.variable else Location()
            name = slot.variable.name if slot.variable else ""
            yield Inflation(
                function.name, callee, name, size, reason, Location(place.file, place.line, callee)
            )


def _may_be_inlined(slot: Slot, function: Function) -> bool:
    if slot.variable:
        return bool(slot.variable.inlined_from)
    has_debug_information = function.module.debug_info.producer_at(function.symbol.address)
    return slot.kind is PartKind.UNNAMED and not has_debug_information


def _shared(slot: Slot, other: Slot) -> int:
    return max(min(slot.end, other.end) - max(slot.start, other.start), 0)


class _Paths:
    def __init__(self, function: Function, walk: Walk, callee_names: dict[int, str]) -> None:
        self._function, self._walk, self._callee_names = function, walk, callee_names
        self._fatal = {index for index, name in callee_names.items() if _NEVER_RETURNS.fullmatch(name)}

    def why_cold(self, slot: Slot) -> str:
        """Empty unless the function can return without the slot, and something says that it mostly does."""
        uses = {use.index for use in self._walk.uses if slot.start <= use.offset < slot.end}
        without = reachable([0], self._successors, avoiding=uses)
        if not uses or not without & self._exits:
            return ""
        if not uses & self._returning:
            return "on a path that never returns"
        if slot.variable is None:
            return ""
        callees = (short_name(name).rpartition("::")[2] for name in slot.variable.inlined_from)
        is_named_so = any(
            _NAMED_FOR_ERRORS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) for name in callees
        )
        if is_named_so or self._reports_errors(reachable(uses, self._successors, avoiding=without)):
            return "on a path that reports an error"
        if self._is_laid_aside(uses):
            return "on a path that the compiler takes to be unlikely"
        return "when a value is negative, or equals one special value" if self._is_special_case(uses) else ""

    def _reports_errors(self, region: set[int]) -> bool:
        walk, names = self._walk, self._function.module.image.names
        mentioned = (names.get(address, "") for index, address in walk.mentions if index in region)
        called = (name for index, name in self._callee_names.items() if index in region)
        return any(map(_REPORTS_ERRORS.fullmatch, (*mentioned, *called)))

    def _is_laid_aside(self, uses: set[int]) -> bool:
        """Compilers let likely code fall through, and otherwise keep the order of the source."""
        walk, first = self._walk, min(uses)
        main_line = reachable([0], self._falls_to, avoiding=set())
        if not main_line & self._exits:  # a loop is left sideways, and its likely end is a branch back
            shortcuts = (index for index, target in walk.jumps.items() if target < index < first)
            return any(index in main_line and index not in walk.ends for index in shortcuts)
        if walk.switches or main_line & uses:
            return False
        aside = reachable([first], self._falls_to, avoiding=main_line)
        rejoins = [after for index in aside for after in self._falls_to(index) if after in main_line]
        if rejoins:
            return max(rejoins) < first
        epilogue = {self._place(index) for index in main_line & self._exits}
        overtook = {self._place(index) for index in main_line if index < first} - epilogue
        return self._place(first) < max(overtook, default=(0, 0))

    def _is_special_case(self, uses: set[int]) -> bool:
        """As in `if (x < 0) ...;` with more work after it. A check that only leaves the function has none."""
        walk = self._walk
        for index, target in walk.jumps.items():
            is_usual = any(step.register == USUALLY for step in walk.steps[index])
            if is_usual and index < min(uses) and max(uses) < target:
                rest = reachable([target], self._falls_to, avoiding=set())
                is_rejoined = target in reachable([max(uses)], self._falls_to, avoiding=set())
                epilogue = {self._place(each) for each in rest & self._exits}
                later = {place for place in map(self._place, rest) if place > self._place(max(uses))}
                if is_rejoined and later - epilogue:
                    return True
        return False

    def _place(self, index: int) -> tuple[int, int]:
        outermost = self._function.module.debug_info.frames_at(self._walk.addresses[index])[-1]
        return outermost.line, outermost.column

    def _falls_to(self, index: int) -> list[int]:
        return self._successors(index)[:1]

    @cached_property
    def _exits(self) -> set[int]:
        return self._walk.exits - self._fatal

    @cached_property
    def _returning(self) -> set[int]:
        predecessors: dict[int, list[int]] = {}
        for index in range(len(self._walk.steps)):
            for successor in self._successors(index):
                predecessors.setdefault(successor, []).append(index)
        return reachable(self._exits, lambda index: predecessors.get(index, []), avoiding=set())

    def _successors(self, index: int) -> list[int]:
        walk = self._walk
        goes_on = index not in walk.ends and index not in self._fatal and index + 1 < len(walk.steps)
        jumps = [walk.jumps[index]] if index in walk.jumps else walk.orphans if index in walk.switches else []
        return [*([index + 1] if goes_on else []), *jumps]
