"""Colours the panes by how often each line ran."""

import re
from collections.abc import Callable

from inspector.analysis.code_maps import Place
from inspector.model.build import Stage, Unit
from inspector.passes.counters.lines import count_at
from inspector.trace.records import LineCounts
from inspector.trace.trace import Trace
from inspector.ui.code.gutter import LineStyle, count_style
from inspector.ui.code.mapped_pane import MappedPane
from inspector.ui.code.stage_pane import StagePane

_RUNS = re.compile(r"define |  [%a-z]")


def counts_of(unit: Unit, trace: Trace | None) -> LineCounts | None:
    """Counts belong to the build that ran, which a later rebuild may have replaced."""
    if not (trace and trace.build and unit.stages):
        return None
    ran = trace.build.units
    return next((c for c in trace.line_counts if ran[c.unit].stages[-1].ir == unit.stages[-1].ir), None)


class Heat:
    def __init__(self, ir: StagePane, assembly: MappedPane, spell_file: Callable[[str], str]) -> None:
        self._ir, self._assembly, self._spell_file = ir, assembly, spell_file
        self._counts: LineCounts | None = None
        self._stages: list[Stage] = []
        self._by_place: dict[Place, int] = {}
        self._most = 0
        ir.count_style = self._ir_style
        assembly.count_style = self._assembly_style

    def show(self, counts: LineCounts | None, stages: list[Stage]) -> None:
        self._counts, self._stages = counts, stages
        source = counts.source if counts else []
        self._by_place = {(self._spell_file(file), line): count for file, line, count in source}
        self._most = max([1, *self._by_place.values(), *(counts.counts if counts else ())])
        self._ir.note_width = len(f"{self._most:,}") + 1 if counts else 0
        self._assembly.note_width = 1 if counts else 0
        for pane in (self._ir, self._assembly):
            pane.viewport().update()

    def _ir_style(self, line: int) -> LineStyle:
        ir = self._ir
        if not self._counts or not _RUNS.match(ir.document.lines[line - 1]):
            return LineStyle()
        return self._style(count_at(self._counts, self._stages, len(ir.stages) - 1, line))

    def _assembly_style(self, line: int) -> LineStyle:
        """Instructions are not counted one by one, so they get their source line's colour and no figure."""
        place = self._assembly.map.place_at(line)
        return self._style(self._by_place.get(place) if place else None)._replace(note="")

    def _style(self, count: int | None) -> LineStyle:
        return count_style(count, self._most)
