"""The IR after one pass."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal

from inspector.jobs.code_maps import CodeMap, map_ir
from inspector.model.build import Stage
from inspector.passes.history import explain, follow, is_inserted, remarks_on
from inspector.ui.code.lexers import ir_lexer
from inspector.ui.code.mapped_pane import MappedPane
from inspector.ui.code.remarks_panel import describe
from inspector.ui.tasks import Jobs, JobSlot

LARGEST_MAPPED_AT_ONCE = 500_000  # characters; a few milliseconds' work


class StagePane(MappedPane):
    """Shows the text at once. For a large module, the links to functions and source follow."""

    mapped = Signal()

    def __init__(self, name: str, jobs: Jobs, spell_file: Callable[[str], str]) -> None:
        super().__init__(name)
        self.stages: Sequence[Stage] = ()  # up to the one shown
        self._job = JobSlot(jobs)
        self._spell_file = spell_file
        self.is_inserted = lambda line: bool(self.stages) and is_inserted(self.stages[-1], line)
        self.has_remark = lambda line: bool(remarks_on(self.stages, line))
        self.tooltip_of = self._explain

    def show_stage(self, stages: Sequence[Stage]) -> None:
        """Keeps the selected line, and its height in the pane, if it can be followed to the new stage."""
        old, self.stages = self.stages, stages
        if old and stages and old[-1] is stages[-1]:
            return
        row = self.current_line - self.visible_lines[0]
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
            self._job.in_process("inspector.jobs.code_maps:map_ir", ir, done=self._take_map)

    def _take_map(self, code_map: CodeMap) -> None:
        self.set_map(code_map, self._spell_file)
        self.mapped.emit()

    def _explain(self, line: int) -> str:
        span = self.map.function_at(line)
        remarks = (
            explain(self.stages, self.document.lines, line, span.first if span else 0) if self.stages else []
        )
        return f"{describe(remarks)}\n{self.readable_names(line)}".strip()
