"""A flame graph: each function is as wide as its time, under its caller."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from inspector.analysis.profile.costs import WAITS, FoldedStack
from inspector.trace.events import State
from inspector.ui import theme
from inspector.ui.widgets.text import draw_elided, plain_tooltip

_NARROWEST = 0.001  # of the width
_WAIT_STATES = dict(zip(WAITS, (State.BARRIER, State.LOCK, State.IDLE), strict=True))


class Box(NamedTuple):
    frames: tuple[str, ...]  # down to its own
    left: float  # as shares of the width
    width: float
    time: int


class FlameGraph(QWidget):
    """A double click zooms to a box, and Backspace one level out."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Flame graph")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.boxes: list[Box] = []
        self._stacks: Sequence[FoldedStack] = ()
        self._root: tuple[str, ...] = ()

    def show_stacks(self, stacks: Sequence[FoldedStack]) -> None:
        """They are sorted by their frames."""
        self._stacks = stacks
        self.zoom(())

    def zoom(self, root: tuple[str, ...]) -> None:
        self._root = root
        inside = [each for each in self._stacks if each.frames[: len(root)] == root]
        self.boxes = [*_boxes(inside, 0, 0, sum(each.time for each in inside))]
        self.setMinimumHeight(self._row_height() * max((len(box.frames) for box in self.boxes), default=0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colours().base)
            for box in self.boxes:
                area, fill = self._area(box), _colour(box.frames[-1])
                painter.fillRect(area.adjusted(0, 0, -min(1, area.width() / 2), -1), fill)
                if area.width() > 24:
                    painter.setPen(theme.colours().text)
                    draw_elided(painter, area.adjusted(3, 0, -3, 0), box.frames[-1])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        box, whole = self._box_at(event.position()), sum(each.time for each in self._stacks)
        text = plain_tooltip(f"{box.frames[-1]}\n{box.time / whole:.1%} of all threads' time") if box else ""
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if box := self._box_at(event.position()):
            self.chosen.emit(box.frames[-1])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        box = self._box_at(event.position())
        self.zoom(box.frames if box else ())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Backspace and self._root:
            self.zoom(self._root[:-1])
        else:
            super().keyPressEvent(event)

    def _row_height(self) -> int:
        return self.fontMetrics().height() + 6

    def _area(self, box: Box) -> QRectF:
        height = self._row_height()
        return QRectF(
            box.left * self.width(), (len(box.frames) - 1) * height, box.width * self.width(), height
        )

    def _box_at(self, position: QPointF) -> Box | None:
        return next((box for box in self.boxes if self._area(box).contains(position)), None)


def _boxes(stacks: Sequence[FoldedStack], depth: int, start: int, whole: int) -> Iterator[Box]:
    deeper = (each for each in stacks if len(each.frames) > depth)
    for frames, group in groupby(deeper, lambda each: each.frames[: depth + 1]):
        inside = [*group]
        time = sum(each.time for each in inside)
        if time >= whole * _NARROWEST:
            yield Box(frames, start / whole, time / whole, time)
            yield from _boxes(inside, depth + 1, start, whole)
        start += time


def _colour(name: str) -> QColor:
    if name in _WAIT_STATES:
        return theme.wash(theme.state_colour(_WAIT_STATES[name]), 0.6)
    return theme.wash(theme.state_colour(State.WORKING), 0.55 if " at " in name else 0.3)
