"""Tells the iterations of worksharing loops apart, where any two might have gone to different threads."""

from inspector.machine.probe_codes import Probe
from inspector.passes.race_probes.constructs import shared_work
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.loops import COPY, LoopMarker

LATER_ITERATIONS = 1 << 12


class IterationMarker(LoopMarker):
    def mark(self) -> None:
        """After the simd loops are marked. Those keep their lanes alone."""
        split = {work.loop.header for work in shared_work(self._stack) if work.loop}

        def is_split(loop: Loop) -> bool:
            is_simd = any(label.startswith(f"%{COPY}.") for label in (loop.header, *loop.entries))
            return not is_simd and loop.header in split

        for loop in self._outermost(is_split):
            budget = self._budget(LATER_ITERATIONS)
            marker = self._calls.call("__inspector_iteration", budget)
            self._copy(loop, [], marker, budget, Probe.ITERATIONS_END, lambda instruction, lines: lines)
