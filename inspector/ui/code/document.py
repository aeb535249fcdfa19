"""The text of a code pane: its lines, their layouts, and searching."""

from functools import cached_property

from pygments.lexer import Lexer
from PySide6.QtGui import QFont, QFontMetricsF, QTextCharFormat, QTextLayout, QTextOption

from inspector.ui.code.colouring import BlockComments, coloured_runs

LONGEST_LINE_SHOWN = 2000  # IR keeps a whole array on one line
_MOST_LAYOUTS_KEPT = 600
_TAB_WIDTH = 8

Position = tuple[int, int]  # a line from 1, and a column from 0


class Document:
    def __init__(self, text: str, lexer: Lexer | None, font: QFont) -> None:
        self.text = text
        self.lines = text.split("\n")
        if len(self.lines) > 1 and not self.lines[-1]:
            self.lines.pop()
        self.widest = 0.0  # of the lines laid out so far
        self._lexer = lexer
        self._font = font
        self._comments = BlockComments(text, lexer)
        self._layouts: dict[int, QTextLayout] = {}

    def layout(self, number: int) -> QTextLayout:
        if number not in self._layouts:
            if len(self._layouts) >= _MOST_LAYOUTS_KEPT:
                self._layouts.clear()
            self._layouts[number] = self._lay_out(number)
        return self._layouts[number]

    def forget_colours(self) -> None:
        self._layouts.clear()

    def between(self, start: Position, end: Position) -> str:
        lines = self.lines[start[0] - 1 : end[0]]
        if end[1] <= LONGEST_LINE_SHOWN:  # a selection that takes in the ellipsis takes all that it hides
            lines[-1] = lines[-1][: end[1]]
        lines[0] = lines[0][start[1] :]
        return "\n".join(lines)

    def find(self, wanted: str, line: int, backward: bool = False) -> Position | None:
        """The first match from the start of `line` on, or the last one before it. Wraps, and ignores case."""
        text, wanted = self._lowered, wanted.lower()
        start = sum(map(len, self.lines[: line - 1])) + line - 1
        position = text.rfind(wanted, 0, start) if backward else text.find(wanted, start)
        if position < 0:
            position = text.rfind(wanted, start) if backward else text.find(wanted, 0, start + len(wanted))
        if position < 0:
            return None
        return text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position) - 1

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    def _lay_out(self, number: int) -> QTextLayout:
        line = self.lines[number - 1]
        if len(line) > LONGEST_LINE_SHOWN:
            line = line[:LONGEST_LINE_SHOWN] + "…"
        layout = QTextLayout(line, self._font)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.NoWrap)
        option.setTabStopDistance(_TAB_WIDTH * QFontMetricsF(self._font).horizontalAdvance(" "))
        layout.setTextOption(option)
        layout.setCacheEnabled(True)
        formats = []
        for start, length, colour in (
            coloured_runs(self._lexer, line, number in self._comments) if self._lexer else ()
        ):
            run = QTextLayout.FormatRange()
            run.start, run.length, run.format = start, length, QTextCharFormat()
            run.format.setForeground(colour)
            formats.append(run)
        layout.setFormats(formats)
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        self.widest = max(self.widest, layout.lineAt(0).naturalTextWidth())
        return layout
