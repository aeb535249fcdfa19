"""Read-only code, of any length: only the lines in sight are lexed and laid out."""

from collections.abc import Callable
from typing import NamedTuple

from pygments.lexer import Lexer
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from inspector.ui import theme
from inspector.ui.code.document import Document, Position
from inspector.ui.widgets.controls import add_to_menu
from inspector.ui.widgets.tooltips import Tooltips

_MARK_WIDTH = 14
_PADDING = 6


class LineStyle(NamedTuple):
    background: QColor | None = None
    mark: str = ""  # one character, between the line's number and its text
    note: str = ""  # in a column of its own, such as a count
    note_background: QColor | None = None


class CodePane(QAbstractScrollArea):
    """Lines count from 1. The owner may set `style_of`, `tooltip_of` and `note_width`."""

    line_selected = Signal(int)  # only by the user

    def __init__(self, name: str) -> None:
        super().__init__()
        self.style_of: Callable[[int], LineStyle] = lambda line: LineStyle()
        self.tooltip_of: Callable[[int], str] = lambda line: ""
        self.note_width = 0  # in characters
        self.current_line = 0  # 0 is none
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.code_font())
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.document = Document("", None, self.font())
        self._anchor: Position = (1, 0)
        self._head: Position = (1, 0)
        self._highlighted = ""
        self._line_height = self.fontMetrics().height() + 2
        self._character_width = self.fontMetrics().horizontalAdvance("0")
        self.horizontalScrollBar().setSingleStep(4 * self._character_width)
        add_to_menu(self, "Copy", QKeySequence.StandardKey.Copy, self.copy)
        add_to_menu(self, "Select All", QKeySequence.StandardKey.SelectAll, self.select_all)
        Tooltips(self.viewport(), lambda point: self.tooltip_of(self._position_at(point.toPoint())[0]))
        theme.notifier().changed.connect(self._recolour)

    def set_text(self, text: str, lexer: Lexer | None) -> None:
        self.document = Document(text, lexer, self.font())
        self.current_line = 0
        self._anchor = self._head = (1, 0)
        self._fit_scroll_bars()
        self.verticalScrollBar().setValue(0)
        self.horizontalScrollBar().setValue(0)
        self.viewport().update()

    @property
    def current_text(self) -> str:
        return self.document.lines[self.current_line - 1] if self.current_line else ""

    @property
    def visible_lines(self) -> range:
        first = self.verticalScrollBar().value() + 1
        return range(first, min(first + self._rows + 1, len(self.document.lines) + 1))

    def select_line(self, line: int, rows_above: int | None = None) -> None:
        """Without a signal; 0 selects none. Scrolls if the line is out of sight, or to leave `rows_above`."""
        self.current_line = line = min(line, len(self.document.lines))
        self._anchor = self._head = (max(line, 1), 0)
        if line and (rows_above is not None or not 0 < line - self.verticalScrollBar().value() <= self._rows):
            self.verticalScrollBar().setValue(
                line - 1 - (self._rows // 3 if rows_above is None else rows_above)
            )
        self.viewport().update()

    def point_of(self, line: int) -> QPoint:
        """In the viewport: the start of the line's text."""
        row = line - 1 - self.verticalScrollBar().value()
        return QPoint(self._gutter_width + _PADDING, row * self._line_height + self._line_height // 2)

    def highlight(self, text: str) -> None:
        self._highlighted = text.lower()
        self.viewport().update()

    def find_text(self, text: str, step: int) -> bool:
        """Goes to the next line that holds `text` (`step` 1), the previous (-1), or stays if it can (0)."""
        start = self.current_line or self.visible_lines[0]
        found = self.document.find(text, start + (step > 0 and self.current_line > 0), backward=step < 0)
        if found:
            self.select_line(found[0])
            self._anchor, self._head = found, (found[0], found[1] + len(text))
            right = self._x_of(self._head) + self._gutter_width + 4 * _PADDING
            self._fit_scroll_bars()
            self.horizontalScrollBar().setValue(round(right) - self.viewport().width())
            self.line_selected.emit(found[0])
        return found is not None

    def select_all(self) -> None:
        self._anchor, self._head = (1, 0), (len(self.document.lines), len(self.document.lines[-1]))
        self.viewport().update()

    def copy(self) -> None:
        """The selected text, or else the current line."""
        selected = self.document.between(*sorted((self._anchor, self._head)))
        QGuiApplication.clipboard().setText(selected or self.current_text)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), colours.base)
            styles = {line: self.style_of(line) for line in self.visible_lines}
            for line, style in styles.items():
                self._paint_text(painter, line, style)
            painter.fillRect(0, 0, self._gutter_width, self.viewport().height(), colours.window)
            for line, style in styles.items():
                self._paint_gutter(painter, line, style)
        self._fit_scroll_bars()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bars()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_to(self._position_at(event.position().toPoint()), extend)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._head = self._position_at(event.position().toPoint())
            self._keep_in_sight(self._head[0])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line, last = self.current_line or self.visible_lines[0] - 1, len(self.document.lines)
        targets: dict[int, int] = {
            Qt.Key.Key_Up: line - 1,
            Qt.Key.Key_Down: line + 1,
            Qt.Key.Key_PageUp: line - self._rows,
            Qt.Key.Key_PageDown: line + self._rows,
            Qt.Key.Key_Home: 1,
            Qt.Key.Key_End: last,
        }
        if event.key() in targets:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_to((min(max(targets[event.key()], 1), last), 0), extend)
        else:
            super().keyPressEvent(event)

    @property
    def _rows(self) -> int:
        return max(self.viewport().height() // self._line_height, 1)

    @property
    def _notes_width(self) -> int:
        return self.note_width and self.note_width * self._character_width + _PADDING

    @property
    def _gutter_width(self) -> int:
        digits = len(str(len(self.document.lines)))
        return self._notes_width + _PADDING + max(digits, 2) * self._character_width + _MARK_WIDTH

    def _recolour(self) -> None:
        self.document.forget_colours()
        self.viewport().update()

    def _fit_scroll_bars(self) -> None:
        self.verticalScrollBar().setRange(0, max(len(self.document.lines) - self._rows, 0))
        self.verticalScrollBar().setPageStep(self._rows)
        room = self.viewport().width() - self._gutter_width - 2 * _PADDING
        self.horizontalScrollBar().setRange(0, max(round(self.document.widest) - room, 0))
        self.horizontalScrollBar().setPageStep(room)

    def _move_to(self, position: Position, extend: bool) -> None:
        self._head, self.current_line = position, position[0]
        if not extend:
            self._anchor = position
        self._keep_in_sight(position[0])
        self.line_selected.emit(position[0])

    def _keep_in_sight(self, line: int) -> None:
        bar = self.verticalScrollBar()
        bar.setValue(min(max(bar.value(), line - self._rows), line - 1))
        self.viewport().update()

    @property
    def _text_left(self) -> int:
        return self._gutter_width + _PADDING - self.horizontalScrollBar().value()

    def _position_at(self, point: QPoint) -> Position:
        line = self.verticalScrollBar().value() + 1 + point.y() // self._line_height
        line = min(max(line, 1), len(self.document.lines))
        return line, self.document.layout(line).lineAt(0).xToCursor(point.x() - self._text_left)

    def _x_of(self, position: Position) -> float:
        layout = self.document.layout(position[0])
        return float(layout.lineAt(0).cursorToX(min(position[1], len(layout.text())))[0])  # type: ignore[index]

    def _row_rect(self, line: int, left: float, width: float) -> QRectF:
        return QRectF(
            left, (line - 1 - self.verticalScrollBar().value()) * self._line_height, width, self._line_height
        )

    def _paint_text(self, painter: QPainter, line: int, style: LineStyle) -> None:
        colours, layout = theme.colours(), self.document.layout(line)
        row = self._row_rect(line, 0, self.viewport().width())
        if background := colours.selection if line == self.current_line else style.background:
            painter.fillRect(row, background)

        def fill(start: int, end: int, colour: QColor) -> None:
            left, right = self._x_of((line, start)), self._x_of((line, end))
            painter.fillRect(self._row_rect(line, self._text_left + left, right - left), colour)

        start, end = sorted((self._anchor, self._head))
        if start != end and start[0] <= line <= end[0]:
            columns = start[1] * (line == start[0]), end[1] if line == end[0] else len(layout.text())
            fill(*columns, theme.wash(colours.accent, 0.35))
        text, column = layout.text().lower(), -1
        while self._highlighted and (column := text.find(self._highlighted, column + 1)) >= 0:
            fill(column, column + len(self._highlighted), colours.match)
        painter.setPen(colours.text)
        layout.draw(painter, QPointF(self._text_left, row.top() + 1))

    def _paint_gutter(self, painter: QPainter, line: int, style: LineStyle) -> None:
        colours = theme.colours()
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        mark_left = self._gutter_width - _MARK_WIDTH
        if style.note_background:
            painter.fillRect(self._row_rect(line, 0, self._notes_width), style.note_background)
        if style.note:
            painter.setPen(colours.text)
            painter.drawText(self._row_rect(line, 0, self._notes_width - _PADDING / 2), right, style.note)
        painter.setPen(colours.text if line == self.current_line else colours.muted)
        painter.drawText(self._row_rect(line, 0, mark_left), right, str(line))
        if style.mark:
            painter.setPen(colours.good if style.mark == "+" else colours.accent)
            painter.drawText(
                self._row_rect(line, mark_left, _MARK_WIDTH), Qt.AlignmentFlag.AlignCenter, style.mark
            )
