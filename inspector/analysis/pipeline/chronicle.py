"""Turns a function's successive forms into stages, and keeps track of the pass that brought in each line."""

from collections.abc import Callable, Sequence

from inspector.analysis.pipeline.frames import Frame
from inspector.analysis.pipeline.matching import NEW, match, match_printed, match_selected
from inspector.analysis.pipeline.result import CodeLine, Form, Inlining, PassStage
from inspector.analysis.pipeline.rows import Row

# Takes the rows before a pass, those after it, and the new ones among these.
FindInlinings = Callable[[Sequence[Row], Sequence[Row], Sequence[Row]], list[Inlining]]


class Chronicle:
    def __init__(self, function: str) -> None:
        self.stages: list[PassStage] = []
        self.rows: Sequence[Row] = []
        self._function = function
        self._lines: list[CodeLine] = []
        self._form = Form.IR

    def restate(self, rows: Sequence[Row]) -> None:
        """The same IR as another program prints it, which is no stage."""
        same = match(self.rows, rows, is_ir=True).same
        self._lines, self.rows = self._followed(rows, same, max(len(self.stages) - 1, 0)), rows

    def add(
        self,
        name: str,
        rows: Sequence[Row],
        frame: Frame,
        form: Form = Form.IR,
        loop: str = "",
        find_inlinings: FindInlinings | None = None,
    ) -> None:
        """Makes a stage of it if the pass changed anything."""
        if rows == self.rows:
            return
        before = self._lines
        if form is self._form:
            same, kept = match(self.rows, rows, is_ir=form is Form.IR)
        else:
            same = (match_selected if self._form is Form.IR else match_printed)(self.rows, rows)
            before, kept = [], [NEW] * len(rows)
            if (self._form, form) == (Form.IR, Form.ASSEMBLY):
                same = kept
        lines = self._followed(rows, same, len(self.stages))
        last = self.stages[-1].frame_bytes if self.stages else None
        if NEW in kept or len(kept) != len(before):
            new_rows = [row for row, old in zip(rows, same, strict=True) if old == NEW]
            stage = PassStage(
                pass_name=name,
                function=self._function,
                loop=loop,
                form=form,
                frame_bytes=frame.size,
                frame_change=0 if frame.size is None or last is None else frame.size - last,
                is_dynamic=frame.is_dynamic,
                inlinings=find_inlinings(self.rows, rows, new_rows) if find_inlinings else [],
                lines=lines,
                before=before,
                kept=kept,
            )
            self.stages.append(stage)
        self.rows, self._lines, self._form = rows, lines, form

    def _followed(self, rows: Sequence[Row], same: Sequence[int], origin: int) -> list[CodeLine]:
        """Stages share the lines that stay as they are."""
        lines = []
        for number, (row, old) in enumerate(zip(rows, same, strict=True)):
            if old != NEW and self.rows[old] is row:
                lines.append(self._lines[old])
            else:
                born = (origin, number) if old == NEW else (self._lines[old].origin, self._lines[old].birth)
                lines.append(CodeLine(row.text, born[0], row.is_instruction, row.file, row.line, born[1]))
        return lines
