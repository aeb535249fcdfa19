"""A picture of a function's frame, with the highest address at the top."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from inspector.systemz.prologue import UNUSED, Slot
from inspector.systemz.roles import Role
from inspector.ui import theme
from inspector.ui.prologue.colours import role_colour
from inspector.ui.widgets.tooltips import Tooltips
from inspector.ui.widgets.view import scrolled

_POINTER_WIDTH = 52
_NARROWEST = 235
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
_WRAPPED = _LEFT | Qt.TextFlag.TextWordWrap


def _size(slot: Slot) -> str:
    return f"{slot.size:,} B" if slot.size > 8 else ""


class FrameDiagram(QWidget):
    """Each box stands on its offset from the incoming %r15. It is not to scale."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.slots: list[Slot] = []
        self.values: dict[int, str] = {}  # by offset
        self.marked: set[int] = set()
        self.stack_pointer = 0
        self._dynamic = False
        self._offset_width = 0
        self._boxes: list[tuple[QRectF, Slot]] = []  # as last painted
        self.setAccessibleName(name)
        self.setFont(theme.small_font())
        Tooltips(self, self._describe)

    def show_frame(self, slots: list[Slot], stack_pointer: int, dynamic: bool) -> None:
        self.slots, self._dynamic = slots, dynamic
        offsets = (self.fontMetrics().horizontalAdvance(f"{slot.offset:+,}") for slot in slots)
        self._offset_width = max(offsets, default=0) + 10
        self.show_state(stack_pointer, {}, set())

    def show_state(self, stack_pointer: int, values: dict[int, str], marked: set[int]) -> None:
        self.stack_pointer, self.values, self.marked = stack_pointer, values, marked
        self.setAccessibleDescription(
            "; ".join(f"{slot.offset:+}: {self._text(slot)}" for slot in self.slots)
        )
        self._fit_height()
        self.update()

    def in_scroll_area(self) -> QScrollArea:
        area = scrolled(self)
        area.setMinimumWidth(_NARROWEST)
        return area

    def sizeHint(self) -> QSize:
        return QSize(300, self.minimumHeight())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, self._boxes = theme.colours(), []
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.base)
            top = self._paint_caption(painter, "The caller's save area", 2)
            for slot in self.slots:
                if slot.offset + slot.size == 0:
                    top = self._paint_caption(painter, f"This frame: {-self.slots[-1].offset:,} bytes", top)
                top = self._paint_slot(painter, slot, top)
            if self._dynamic:
                box = self._box(top, self._line)
                painter.setPen(QPen(colours.muted, 1, Qt.PenStyle.DashLine))
                painter.drawRect(box)
                painter.drawText(box.adjusted(6, 0, 0, 0), _LEFT, "grows at run time")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def _fit_height(self) -> None:
        self.setMinimumHeight(int(sum(map(self._height, self.slots))) + (4 + self._dynamic) * self._line)

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + 4

    def _height(self, slot: Slot) -> float:
        text = self.fontMetrics().boundingRect(
            self._text_box(slot, self._box(0, 0)).toRect(), _WRAPPED, self._text(slot)
        )
        return max(self._line * (1.5 if slot.size > 8 and slot.offset < 0 else 1), text.height() + 4)

    def _text_box(self, slot: Slot, box: QRectF) -> QRectF:
        return box.adjusted(6, 0, -10 - self.fontMetrics().horizontalAdvance(_size(slot)), 0)

    def _box(self, top: float, height: float) -> QRectF:
        return QRectF(self._offset_width, top, self.width() - self._offset_width - _POINTER_WIDTH, height)

    def _text(self, slot: Slot) -> str:
        return self.values.get(slot.offset) or slot.content

    def _describe(self, point: QPointF) -> str:
        return next((self._text(slot) for box, slot in self._boxes if box.contains(point)), "")

    def _fill(self, slot: Slot) -> QColor:
        colours = theme.colours()
        if slot.role is Role.MCOUNT_CALL:
            return colours.faulty
        if slot.role:
            return theme.wash(role_colour(slot.role))
        return theme.wash(role_colour(Role.ALLOCATE), 0.12) if slot.content != UNUSED else colours.stripe

    def _paint_caption(self, painter: QPainter, text: str, top: float) -> float:
        painter.setFont(theme.heading_font(0.9))
        painter.setPen(theme.colours().text)
        painter.drawText(self._box(top + 2, self._line).adjusted(0, 0, _POINTER_WIDTH, 0), _LEFT, text)
        painter.setFont(self.font())
        return top + self._line + 2

    def _paint_slot(self, painter: QPainter, slot: Slot, top: float) -> float:
        colours, box = theme.colours(), self._box(top, self._height(slot))
        self._boxes.append((box, slot))
        painter.fillRect(box, self._fill(slot))
        painter.setPen(colours.border)
        painter.drawRect(box)
        if slot.offset in self.marked:
            painter.setPen(QPen(colours.accent, 2))
            painter.drawRect(box.adjusted(1, 1, -1, -1))
        painter.setPen(colours.muted if slot.content == UNUSED else colours.text)
        painter.drawText(self._text_box(slot, box), _WRAPPED, self._text(slot))
        painter.setPen(colours.muted)
        painter.drawText(box.adjusted(0, 0, -6, 0), _RIGHT, _size(slot))
        foot = box.bottom() - self._line
        painter.drawText(
            QRectF(0, foot, self._offset_width - 5, self._line),
            _RIGHT,
            f"{slot.offset:+,}" if slot.offset else "0",
        )
        is_lowest = slot is self.slots[-1] and self.stack_pointer < slot.offset
        if slot.offset <= self.stack_pointer < slot.offset + slot.size or is_lowest:
            painter.setPen(colours.accent)
            arrow = "\N{DOWNWARDS ARROW}" if is_lowest else "\N{LEFTWARDS ARROW}"
            painter.drawText(
                QRectF(box.right() + 4, foot, _POINTER_WIDTH, self._line), _LEFT, f"{arrow} %r15"
            )
        return box.bottom()
