"""Tells the iterations of worksharing loops apart, where any two might have gone to different threads."""

import re
from collections.abc import Iterator

from inspector.ir.instructions import parse_call
from inspector.machine.probe_codes import Probe
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.loops import COPY, LoopMarker

_LATER_ITERATIONS = 1 << 12
_LOOP_ENTRY = re.compile(r"@__kmpc_(for_static_init|dispatch_init|dispatch_next)_[48]u?\(")
# libomp's numbers for static without a chunk size, guided, runtime and auto; the same if ordered; distribute.
_FREE_SCHEDULES = (34, 36, 37, 38, 66, 68, 69, 70, 92)
_SCHEDULE_MASK = 0xFF


class IterationMarker(LoopMarker):
    def mark(self) -> None:
        """After the simd loops are marked. Those keep their lanes alone."""
        bounds = set(self._free_bounds())

        def is_split(loop: Loop) -> bool:
            is_simd = any(label.startswith(f"%{COPY}.") for label in (loop.header, *loop.entries))
            return not is_simd and not bounds.isdisjoint(self._stack.pointers([loop.header], "load"))

        for loop in self._outermost(is_split) if bounds else ():
            budget = self._budget(_LATER_ITERATIONS)
            marker = self._calls.call("__inspector_iteration", budget)
            self._copy(loop, [], marker, budget, Probe.ITERATIONS_END, lambda instruction, lines: lines)

    def _free_bounds(self) -> Iterator[str]:
        """The variables that hold the end of a thread's share, where a share may end at any iteration."""
        is_free = False
        for instruction in self._function.instructions:
            if instruction.opcode == "call" and (entry := _LOOP_ENTRY.search(instruction.operands)):
                given = [argument.value for argument in parse_call(instruction).arguments]
                if entry[1] != "dispatch_next":
                    is_free = given[2].isdecimal() and int(given[2]) & _SCHEDULE_MASK in _FREE_SCHEDULES
                if is_free and entry[1] != "dispatch_init":
                    yield given[4 if entry[1] == "dispatch_next" else 5]
