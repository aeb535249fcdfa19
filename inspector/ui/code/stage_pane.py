"""The IR after one pass."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal

from inspector.analysis.code_maps import LAST_STAGE, CodeMap, map_ir
from inspector.model.build import Stage
from inspector.passes.history import explain, follow, is_inserted, remarks_on
from inspector.ui.code.lexers import ir_lexer
from inspector.ui.code.mapped_pane import MappedPane, Selection
from inspector.ui.code.remarks_panel import describe
from inspector.ui.tasks import Jobs, JobSlot

LARGEST_MAPPED_AT_ONCE = 500_000  # characters; a few milliseconds' work


class StagePane(MappedPane):
    """Shows the text at once. For a large module, the links to functions and source follow."""

    mapped = Signal()

    def __init__(self, name: str, jobs: Jobs, spell_file: Callable[[str], str]) -> None:
        super().__init__(name)
        self.stages: Sequence[Stage] = ()  # up to the one shown
        self._all_stages: Sequence[Stage] = ()
        self._job = JobSlot(jobs)
        self._spell_file = spell_file
        self.is_inserted = lambda line: bool(self.stages) and is_inserted(self.stages[-1], line)
        self.has_remark = lambda line: bool(remarks_on(self.stages, line))
        self.tooltip_of = self._explain

    def show_stage(self, all_stages: Sequence[Stage], count: int) -> None:
        """Shows the last of the first `count`. Keeps the selected line, and its height, where it can."""
        old, stages = self.stages, all_stages[:count]
        self.stages, self._all_stages = stages, all_stages
        if old and stages and old[-1] is stages[-1]:
            return
        row = self.row_on_screen(self.current_line)
        related = old and stages and old[0] is stages[0] and self.current_line
        line = related and follow(max(old, stages, key=len), self.current_line, len(old) - 1, len(stages) - 1)
        ir = stages[-1].ir if stages else ""
        self._job.cancel()
        self.set_text(ir, ir_lexer())
        if line:
            self.select_line(line, row if row in range(len(self.visible_lines)) else None)
        self.set_map(CodeMap())
        if len(ir) <= LARGEST_MAPPED_AT_ONCE:
            self._take_map(map_ir(ir))
        else:
            self._job.in_process(map_ir, ir, done=self._take_map)

    def selection_at(self, line: int) -> Selection:
        """A line that comes from no source line is its own place."""
        function, place = super().selection_at(line)
        if function and not place:
            last = follow(self._all_stages, line, len(self.stages) - 1, len(self._all_stages) - 1)
            place = (LAST_STAGE, last) if last else None
        return Selection(function, place)

    def reveal(self, selection: Selection) -> None:
        place, stages = selection.place, self._all_stages
        own = self.stages and place and place[0] == LAST_STAGE and place[1]
        if line := own and follow(stages, own, len(stages) - 1, len(self.stages) - 1):
            self.select_line(line)
        else:
            super().reveal(selection)

    def _take_map(self, code_map: CodeMap) -> None:
        self.set_map(code_map, self._spell_file)
        self.mapped.emit()

    def _explain(self, line: int) -> str:
        span = self.map.function_at(line)
        remarks = (
            explain(self.stages, self.document.lines, line, span.first if span else 0) if self.stages else []
        )
        return f"{describe(remarks)}\n{self.readable_names(line)}".strip()
