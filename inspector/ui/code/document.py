"""The text of a code pane: its lines, their layouts, and searching."""

from bisect import bisect_left
from functools import cached_property

from pygments.lexer import Lexer
from PySide6.QtGui import QFont, QFontMetricsF, QTextLayout, QTextOption

from inspector.ui.code.colouring import BlockComments, coloured_formats
from inspector.ui.code.tidying import Tidying

LONGEST_LINE_SHOWN = 2000  # IR keeps a whole array on one line
_MOST_LAYOUTS_KEPT = 600
TAB_WIDTH = 8
_AS_IT_IS = Tidying()

Position = tuple[int, int]  # a line from 1, and a column from 0


class Document:
    def __init__(self, text: str, lexer: Lexer | None, font: QFont, tidying: Tidying = _AS_IT_IS) -> None:
        self.text = text
        self.lines = text.split("\n")
        if len(self.lines) > 1 and not self.lines[-1]:
            self.lines.pop()
        self.rows = tidying.shown(self.lines)  # the numbers of the lines that are shown
        self._rewrite = tidying.rewrite
        self.widest = 0.0  # of the lines laid out so far
        self.lexer = lexer
        self._font = font
        self._comments = BlockComments(text, lexer)
        self._layouts: dict[int, QTextLayout] = {}

    def layout(self, number: int) -> QTextLayout:
        if number not in self._layouts:
            if len(self._layouts) >= _MOST_LAYOUTS_KEPT:
                self._layouts.clear()
            self._layouts[number] = self._lay_out(number)
        return self._layouts[number]

    def row_of(self, line: int) -> int:
        """From 0. A hidden line has the row of the next."""
        return min(bisect_left(self.rows, line), len(self.rows) - 1)

    def line_at(self, row: int) -> int:
        return self.rows[min(max(row, 0), len(self.rows) - 1)]

    def shown(self, number: int) -> str:
        return self._rewrite(self.lines[number - 1])

    def restyle(self, font: QFont) -> None:
        self._font, self.widest = font, 0
        self._layouts.clear()

    def between(self, start: Position, end: Position) -> str:
        lines = [*map(self.shown, self.rows[self.row_of(start[0]) : self.row_of(end[0]) + 1])]
        if end[1] <= LONGEST_LINE_SHOWN:  # a selection that takes in the ellipsis takes all that it hides
            lines[-1] = lines[-1][: end[1]]
        lines[0] = lines[0][start[1] :]
        return "\n".join(lines)

    def find(self, wanted: str, line: int, backward: bool = False) -> Position | None:
        """The first match from the start of `line` on, or the last one before it. Wraps, and ignores case."""
        rows, wanted, start = self._lowered, wanted.lower(), bisect_left(self.rows, line)
        order = range(start - 1, start - 1 - len(rows), -1) if backward else range(start - len(rows), start)
        row = next((row for row in order if wanted in rows[row]), None)
        return None if row is None else (self.rows[row], rows[row].find(wanted))

    @cached_property
    def _lowered(self) -> list[str]:
        return [self.shown(number).lower() for number in self.rows]

    def _lay_out(self, number: int) -> QTextLayout:
        line = self.shown(number)
        if len(line) > LONGEST_LINE_SHOWN:
            line = line[:LONGEST_LINE_SHOWN] + "…"
        layout = QTextLayout(line, self._font)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.NoWrap)
        option.setTabStopDistance(TAB_WIDTH * QFontMetricsF(self._font).horizontalAdvance(" "))
        layout.setTextOption(option)
        layout.setCacheEnabled(True)
        layout.setFormats(coloured_formats(self.lexer, line, number in self._comments))
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        self.widest = max(self.widest, layout.lineAt(0).naturalTextWidth())
        return layout
