"""What the program printed. Lines after the cursor are dimmed, and a click goes to a line's moment."""

from bisect import bisect_left, bisect_right

from PySide6.QtCore import QModelIndex, QTimer
from PySide6.QtGui import QColor

from inspector.trace.records import Output
from inspector.ui import theme
from inspector.ui.widgets.table import Column, RowModel, TableView
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Range, Workspace

PARTS_AT_ONCE = 2000
BYTES_AT_ONCE = 1 << 18
LONGEST_LINE = 4000  # characters shown; the export has them all
STANDARD_ERROR = 2


class OutputLines:
    """Output cut into lines as it arrives. Each stream continues its own unfinished line."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []
        self.times: list[int] = []
        self.streams: list[int] = []
        self.longest = 0
        self.parts_taken = 0
        self._unfinished: dict[int, int] = {}

    def take(self, parts: list[Output]) -> None:
        """Takes some of the parts that it has not seen: few enough not to stall the window."""
        size = 0
        for part in parts[self.parts_taken : self.parts_taken + PARTS_AT_ONCE]:
            self._add(part)
            self.parts_taken += 1
            if (size := size + len(part.data)) > BYTES_AT_ONCE:
                break

    def within(self, span: Range | None) -> range:
        times = self.times
        return range(bisect_left(times, span[0]), bisect_right(times, span[1])) if span else range(len(times))

    def _add(self, part: Output) -> None:
        lines = part.data.removesuffix(b"\n").split(b"\n")
        last = self._unfinished.pop(part.stream, None)
        if last is not None:
            self.texts[last] = (self.texts[last] + lines.pop(0))[: 4 * LONGEST_LINE]
            self.longest = max(self.longest, len(self.texts[last]))
        if lines:
            self.times += [max(part.time, *self.times[-1:], 0)] * len(lines)
            self.streams += [part.stream] * len(lines)
            self.texts += lines
            self.longest = max(self.longest, *map(len, lines))
            last = len(self.texts) - 1
        if last is not None and not part.data.endswith(b"\n"):
            self._unfinished[part.stream] = last


class OutputPanel(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._lines = OutputLines()
        self._model = RowModel([Column("", self._text, colour=self._colour, tooltip=lambda _: "")], self)
        self.table = TableView("Program output", self._model)
        self.table.setAlternatingRowColors(False)
        self.table.horizontalHeader().hide()
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.verticalHeader().setMinimumSectionSize(1)
        stacked(self.table, into=self.body)
        self._more = QTimer(self, singleShot=True, interval=1)
        self.table.clicked.connect(self._go_to_line)
        self.table.activated.connect(self._go_to_line)
        workspace.trace_changed.connect(self._start_over)
        workspace.time_changed.connect(self.table.viewport().update)
        self.refresh_on(
            self._refresh,
            workspace.trace_changed,
            workspace.trace_grew,
            workspace.selected_range_changed,
            self._more.timeout,
            theme.notifier().changed,
        )

    def has_content(self) -> bool:
        return bool(self.workspace.trace and self.workspace.trace.output)

    def _start_over(self) -> None:
        self._model.set_rows(range(0))
        self._lines = OutputLines()

    def _text(self, line: int) -> str:
        return self._lines.texts[line].decode(errors="replace")[:LONGEST_LINE].rstrip("\r").expandtabs()

    def _colour(self, line: int) -> QColor | None:
        if self._lines.times[line] > self.workspace.time:
            return theme.wash(theme.colours().muted, 0.7)
        return theme.colours().error if self._lines.streams[line] == STANDARD_ERROR else None

    def _refresh(self) -> None:
        trace, bar = self.workspace.trace, self.table.verticalScrollBar()
        self.table.setFont(theme.code_font())
        self.table.verticalHeader().setDefaultSectionSize(self.table.fontMetrics().height() + 2)
        at_end = bar.value() == bar.maximum()
        if trace:
            self._lines.take(trace.output)
            if self._lines.parts_taken < len(trace.output):
                self._more.start()
        shown, lines = self._model.shown, self._lines.within(self.workspace.selected_range)
        (self._model.grow_to if lines[: len(shown)] == shown else self._model.set_rows)(lines)
        characters = min(self._lines.longest, LONGEST_LINE) + 2
        width = characters * self.table.fontMetrics().horizontalAdvance("0")
        self.table.setColumnWidth(0, width)
        self.table.viewport().update()
        if self._model.shown:
            self.show_body()
            if at_end:
                self.table.scrollToBottom()
        elif self._lines.texts:
            self.show_hint("No output in the selected range", "Esc clears the range.")
        elif trace and not self.workspace.live and not self.workspace.can_run:
            self.show_hint("No output", "This trace holds none. Run or record the program to see it.")
        else:
            self.show_hint("No output", "What the program prints appears here.")

    def _go_to_line(self, index: QModelIndex) -> None:
        self.workspace.reveal_time(self._lines.times[self._model.shown[index.row()]])
