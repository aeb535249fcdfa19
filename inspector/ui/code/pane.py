"""Read-only code, of any length: only the lines in sight are lexed and laid out."""

from collections.abc import Callable, Sequence
from math import ceil

from pygments.lexer import Lexer
from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from inspector.ui import theme
from inspector.ui.code.document import Document, Position
from inspector.ui.code.gutter import PADDING, Gutter, LineStyle
from inspector.ui.code.tidying import Tidying
from inspector.ui.widgets.controls import add_to_menu
from inspector.ui.widgets.tooltips import Tooltips


def zoom_by_wheel(event: QWheelEvent) -> bool:
    """Whether the turn was for that."""
    if wanted := bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier and event.angleDelta().y()):
        theme.set_zoom(theme.notifier().zoom + (1 if event.angleDelta().y() > 0 else -1))
    return wanted


class CodePane(QAbstractScrollArea):
    """Lines count from 1. The owner may set `style_of`, `tooltip_of` and `note_width`."""

    line_selected = Signal(int)  # only by the user

    def __init__(self, name: str) -> None:
        super().__init__()
        self.style_of: Callable[[int], LineStyle] = lambda line: LineStyle()
        self.tooltip_of: Callable[[int], str] = lambda line: ""
        self.note_width = 0  # in characters
        self.last_number = 0  # if styles give the lines other numbers
        self.current_line = 0  # 0 is none
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.document = Document("", None, self.font())
        self._anchor: Position = (1, 0)
        self._head: Position = (1, 0)
        self._highlighted = ""
        self._tidying = Tidying()
        self._restyle()
        add_to_menu(self, "Copy", QKeySequence.StandardKey.Copy, self.copy)
        add_to_menu(self, "Select All", QKeySequence.StandardKey.SelectAll, self.select_all)
        Tooltips(self.viewport(), lambda point: self.tooltip_of(self._position_at(point.toPoint())[0]))
        theme.notifier().changed.connect(self._restyle)

    def set_text(self, text: str, lexer: Lexer | None) -> None:
        self.document = Document(text, lexer, self.font(), self._tidying)
        self.current_line = 0
        self._anchor = self._head = (1, 0)
        self._fit_scroll_bars()
        self.verticalScrollBar().setValue(0)
        self.horizontalScrollBar().setValue(0)
        self.viewport().update()

    def set_tidying(self, tidying: Tidying) -> None:
        """Keeps the selected line, or else the top one, where it is."""
        line, self._tidying = self.current_line, tidying
        level = line if line in self.visible_lines else self.visible_lines[0]
        row = self.row_on_screen(level)
        self.set_text(self.document.text, self.document.lexer)
        self.select_line(line)
        self.scroll_to(level, row)

    def size_for(self, columns: int, lines: int) -> QSize:
        """With room for both scroll bars."""
        bar = self.verticalScrollBar().sizeHint().width()
        text = QFontMetricsF(self.font()).horizontalAdvance("0" * columns)
        return QSize(self._gutter.width + PADDING + ceil(text) + bar, lines * self._line_height + bar)

    @property
    def current_text(self) -> str:
        return self.document.lines[self.current_line - 1] if self.current_line else ""

    @property
    def visible_lines(self) -> Sequence[int]:
        first = min(self.verticalScrollBar().value(), len(self.document.rows) - 1)
        return self.document.rows[first : first + self._rows + 1]

    def row_on_screen(self, line: int) -> int:
        return self.document.row_of(line) - self.verticalScrollBar().value()

    def scroll_to(self, line: int, rows_above: int | None = None) -> None:
        """Only if the line is out of sight, or to leave `rows_above`."""
        if rows_above is not None or not 0 <= self.row_on_screen(line) < self._rows:
            above = self._rows // 3 if rows_above is None else rows_above
            self.verticalScrollBar().setValue(self.document.row_of(line) - above)

    def select_line(self, line: int, rows_above: int | None = None) -> None:
        """Without a signal; 0 selects none. It scrolls as `scroll_to` does."""
        self.current_line = line = line and self.document.line_at(self.document.row_of(line))
        self._anchor = self._head = (max(line, 1), 0)
        if line:
            self.scroll_to(line, rows_above)
        self.viewport().update()

    def point_of(self, line: int) -> QPoint:
        """In the viewport: the start of the line's text."""
        return QPoint(self._gutter.width + PADDING, int(self._row_rect(line, 0, 0).center().y()))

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
            right = self._x_of(self._head) + self._gutter.width + 4 * PADDING
            self._fit_scroll_bars()
            self.horizontalScrollBar().setValue(round(right) - self.viewport().width())
            self.line_selected.emit(found[0])
        return found is not None

    def select_all(self) -> None:
        self._anchor, self._head = (1, 0), (last := self.document.rows[-1], len(self.document.shown(last)))
        self.viewport().update()

    def copy(self) -> None:
        """The selected text, or else the current line."""
        selected = self.document.between(*sorted((self._anchor, self._head)))
        QGuiApplication.clipboard().setText(
            selected or (self.document.shown(self.current_line) if self.current_line else "")
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), colours.base)
            styles = {line: self.style_of(line) for line in self.visible_lines}
            for line, style in styles.items():
                self._paint_text(painter, line, style)
            gutter = self._gutter
            painter.fillRect(0, 0, gutter.width, self.viewport().height(), colours.window)
            for line, style in styles.items():
                gutter.paint(painter, self._row_rect(line, 0, 0), line, style, line == self.current_line)
        self._fit_scroll_bars()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bars()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_to(self._position_at(event.position().toPoint()), extend)
            if event.position().x() < self._gutter.width and (act := self.style_of(self.current_line).action):
                act()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not zoom_by_wheel(event):
            super().wheelEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._head = self._position_at(event.position().toPoint())
            self._keep_in_sight(self._head[0])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.document.row_of(self.current_line or self.visible_lines[0]) - (not self.current_line)
        targets: dict[int, int] = {
            Qt.Key.Key_Up: row - 1,
            Qt.Key.Key_Down: row + 1,
            Qt.Key.Key_PageUp: row - self._rows,
            Qt.Key.Key_PageDown: row + self._rows,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: len(self.document.rows),
        }
        if event.key() in targets:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_to((self.document.line_at(targets[event.key()]), 0), extend)
        else:
            super().keyPressEvent(event)

    @property
    def _rows(self) -> int:
        return max(self.viewport().height() // self._line_height, 1)

    @property
    def _gutter(self) -> Gutter:
        return Gutter(self.fontMetrics(), max(len(self.document.lines), self.last_number), self.note_width)

    def _restyle(self) -> None:
        self.setFont(theme.code_font())
        self._line_height = self.fontMetrics().height() + 2
        self.horizontalScrollBar().setSingleStep(self.fontMetrics().horizontalAdvance("0000"))
        self.document.restyle(self.font())
        self.viewport().update()

    def _fit_scroll_bars(self) -> None:
        self.verticalScrollBar().setRange(0, max(len(self.document.rows) - self._rows, 0))
        self.verticalScrollBar().setPageStep(self._rows)
        room = self.viewport().width() - self._gutter.width - 2 * PADDING
        self.horizontalScrollBar().setRange(0, max(round(self.document.widest) - room, 0))
        self.horizontalScrollBar().setPageStep(room)

    def _move_to(self, position: Position, extend: bool) -> None:
        self._head, self.current_line = position, position[0]
        if not extend:
            self._anchor = position
        self._keep_in_sight(position[0])
        self.line_selected.emit(position[0])

    def _keep_in_sight(self, line: int) -> None:
        bar, row = self.verticalScrollBar(), self.document.row_of(line)
        bar.setValue(min(max(bar.value(), row + 1 - self._rows), row))
        self.viewport().update()

    @property
    def _text_left(self) -> int:
        return self._gutter.width + PADDING - self.horizontalScrollBar().value()

    def _position_at(self, point: QPoint) -> Position:
        line = self.document.line_at(self.verticalScrollBar().value() + point.y() // self._line_height)
        return line, self.document.layout(line).lineAt(0).xToCursor(point.x() - self._text_left)

    def _x_of(self, position: Position) -> float:
        layout = self.document.layout(position[0])
        return float(layout.lineAt(0).cursorToX(min(position[1], len(layout.text())))[0])  # type: ignore[index]

    def _row_rect(self, line: int, left: float, width: float) -> QRectF:
        return QRectF(left, self.row_on_screen(line) * self._line_height, width, self._line_height)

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
        if style.label:
            self._paint_label(painter, line, style)

    def _paint_label(self, painter: QPainter, line: int, style: LineStyle) -> None:
        """Only where it hides no code. The tooltip says the same."""
        painter.setFont(theme.small_font())
        left = self._text_left + self.document.layout(line).lineAt(0).naturalTextWidth() + 3 * PADDING
        box = self._row_rect(line, left, painter.fontMetrics().horizontalAdvance(style.label) + 2 * PADDING)
        if box.right() <= self.viewport().width():
            painter.fillRect(
                box.adjusted(0, 1, 0, -1), theme.wash(style.pointer or theme.colours().muted, 0.3)
            )
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, style.label)
        painter.setFont(self.font())
