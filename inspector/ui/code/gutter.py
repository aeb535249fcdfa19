"""The strip beside code, alike in a pane and in the editor."""

from collections.abc import Callable
from math import log1p
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QIcon, QPainter, QPolygonF

from inspector.ui import theme

PADDING = 6
_FAINTEST = 0.12
_MARK_WIDTH = 14
_POINTER_WIDTH = 9
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class LineStyle(NamedTuple):
    background: QColor | None = None
    mark: str = ""  # one character, after the line's number
    icon: QIcon | None = None  # in the mark's place
    pointer: QColor | None = None  # an arrow at the line's text
    note: str = ""  # in a column of its own, such as a count
    note_background: QColor | None = None
    label: str = ""  # after the line's text
    tick: QColor | None = None  # on the scroll bar
    tooltip: str = ""
    action: Callable[[], object] | None = None  # for a click in the gutter
    number: str | None = None  # in place of the line's own

    def over(self, other: "LineStyle") -> "LineStyle":
        """Takes from `other` what it leaves unset, and both tooltips."""
        both = LineStyle._make(own or others for own, others in zip(self, other, strict=True))
        return both._replace(tooltip="\n".join(filter(None, (self.tooltip, other.tooltip))))


def heat(strength: float) -> QColor:
    """`strength` is from 0 to 1."""
    return theme.wash(theme.colours().heat, _FAINTEST + (1 - _FAINTEST) * strength)


def count_style(count: int | None, most: int) -> LineStyle:
    if not count:
        return LineStyle(note="" if count is None else "0")
    return LineStyle(note=f"{count:,}", note_background=heat(log1p(max(count, 0)) / log1p(most)))


class Gutter:
    def __init__(self, metrics: QFontMetrics, line_count: int, note_characters: int) -> None:
        character = metrics.horizontalAdvance("0")
        self._notes = note_characters and note_characters * character + PADDING
        self._numbers_end = self._notes + PADDING // 2 + max(len(str(line_count)), 2) * character
        self.width = self._numbers_end + _MARK_WIDTH + _POINTER_WIDTH

    def paint(self, painter: QPainter, row: QRectF, line: int, style: LineStyle, is_current: bool) -> None:
        colours, top, height = theme.colours(), row.top(), row.height()
        if style.note_background:
            painter.fillRect(QRectF(0, top, self._notes, height), style.note_background)
        if style.note:
            painter.setPen(colours.text)
            painter.drawText(QRectF(0, top, self._notes - PADDING / 2, height), _RIGHT, style.note)
        painter.setPen(colours.text if is_current else colours.muted)
        painter.drawText(
            QRectF(0, top, self._numbers_end, height),
            _RIGHT,
            str(line) if style.number is None else style.number,
        )
        box = QRect(self._numbers_end + 2, int(top), _MARK_WIDTH - 1, int(height))
        if style.icon:
            style.icon.paint(painter, box)
        elif style.mark:
            painter.setPen(colours.good if style.mark == "+" else colours.accent)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, style.mark)
        if style.pointer:
            tip = QPointF(self.width, row.center().y())
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.pointer)
            painter.drawPolygon(
                QPolygonF([tip, tip - QPointF(_POINTER_WIDTH - 1, 6), tip - QPointF(_POINTER_WIDTH - 1, -6)])
            )
            painter.restore()
