"""A scroll bar that shows where in the whole file the marks are."""

from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollBar

_TICK_HEIGHT = 3


class Overview(QScrollBar):
    def __init__(self) -> None:
        super().__init__()
        self.ticks: dict[int, QColor] = {}  # by line
        self._line_count = 1

    def show_ticks(self, ticks: dict[int, QColor], line_count: int) -> None:
        self.ticks, self._line_count = ticks, max(line_count, 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for line, colour in self.ticks.items():
                top = (self.height() - _TICK_HEIGHT) * line // self._line_count
                painter.fillRect(1, top, self.width() - 2, _TICK_HEIGHT, colour)
