"""A barrier's gather and release trees, filling as threads arrive and leave."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from inspector.openmp.patterns import Pattern, Tree
from inspector.ui import theme

LARGEST_RADIUS, SMALLEST_NUMBERED, DOT_RADIUS = 13, 7, 2
TALLEST_LEVEL = 72


@dataclass(frozen=True)
class Filling:
    """One tree of a team. Everything is by thread number."""

    title: str
    tree: Tree
    threads: Mapping[int, int]  # their ids
    size: int
    fills: Mapping[int, QColor]  # others are hollow
    outlines: Mapping[int, QColor]
    signalled: frozenset[int]  # whose edge to its parent has been used
    signal_colour: QColor

    @property
    def caption(self) -> str:
        bits = "" if self.tree.pattern is Pattern.LINEAR else f", branch bits {self.tree.branch_bits}"
        return f"{self.title}: {self.tree.pattern}{bits}"

    def outline_of(self, number: int, default: QColor) -> QColor:
        return self.outlines.get(number, self.fills.get(number, default))

    first_thread: int  # of their process


class PatternDiagram(QWidget):
    thread_clicked = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.filling: Filling | None = None
        self.parents: dict[int, int] = {}
        self._places: dict[int, tuple[float, int]] = {}  # across, from 0 to 1; and the depth
        self._leaves = 1
        self.setAccessibleName(name)
        self.setFont(theme.small_font())

    def minimumSizeHint(self) -> QSize:
        return QSize(60, 60)

    def set_filling(self, filling: Filling) -> None:
        if not self.filling or (self.filling.tree, self.filling.size) != (filling.tree, filling.size):
            self._lay_out(filling.tree, filling.size)
        self.filling = filling
        self.setAccessibleDescription(f"{filling.caption}; {len(filling.fills)} of {filling.size} filled")
        self.update()

    def centres(self) -> dict[int, QPointF]:
        area, radius = self._area(), self._radius()
        levels = max((depth for _, depth in self._places.values()), default=0)
        step = min((area.height() - 2 * radius) / max(levels, 1), TALLEST_LEVEL)
        top = area.center().y() - step * levels / 2
        return {
            number: QPointF(area.left() + across * area.width(), top + depth * step)
            for number, (across, depth) in self._places.items()
        }

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, filling = theme.colours(), self.filling
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.base)
            if filling is None:
                return
            painter.setPen(colours.muted)
            painter.drawText(
                QRectF(0, 4, self.width(), self.height()),
                Qt.AlignmentFlag.AlignHCenter,
                filling.caption.replace(": ", "\n"),
            )
            centres, radius = self.centres(), self._radius()
            roomy = radius >= SMALLEST_NUMBERED
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, radius > DOT_RADIUS)
            for used, pen in (
                (False, QPen(colours.border, 1)),
                (True, QPen(filling.signal_colour, 2.5 if roomy else 1)),
            ):
                painter.setPen(pen)
                edges = [edge for edge in self.parents.items() if (edge[0] in filling.signalled) == used]
                painter.drawLines([QLineF(centres[child], centres[parent]) for child, parent in edges])
            # Those that stand out are drawn last, where dots overlap.
            numbers = sorted(centres, key=lambda number: number in filling.outlines)
            if radius > DOT_RADIUS:
                for number in numbers:
                    self._paint_node(painter, filling, number, centres[number], radius)
                return
            for colour, run in groupby(numbers, partial(filling.outline_of, default=colours.border)):
                painter.setPen(QPen(colour, 2 * radius))
                painter.drawPoints([centres[number] for number in run])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = {
            number: (centre - event.position()).manhattanLength() for number, centre in self.centres().items()
        }
        nearest = min(distances, key=distances.__getitem__, default=-1)
        if self.filling and nearest in self.filling.threads and distances[nearest] < 2 * LARGEST_RADIUS:
            self.thread_clicked.emit(self.filling.threads[nearest])

    def _paint_node(
        self, painter: QPainter, filling: Filling, number: int, centre: QPointF, radius: float
    ) -> None:
        colours = theme.colours()
        fill = filling.fills.get(number, colours.base)
        outline = filling.outline_of(number, colours.border)
        box = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        painter.setBrush(fill)
        painter.setPen(QPen(outline, 2 if radius >= SMALLEST_NUMBERED else 1))
        painter.drawEllipse(box)
        if radius >= SMALLEST_NUMBERED and number in filling.threads:
            painter.setPen(theme.text_on(fill))
            painter.drawText(
                box.adjusted(-9, 0, 9, 0),
                Qt.AlignmentFlag.AlignCenter,
                str(filling.threads[number] - filling.first_thread),
            )

    def _lay_out(self, tree: Tree, size: int) -> None:
        """Leaves stand side by side, and a parent above the middle of its children."""
        self.parents, self._leaves = {}, 0
        columns: dict[int, tuple[float, int]] = {}

        def place(number: int, depth: int) -> float:
            below = []
            for child in tree.children(number, size):
                self.parents[child] = number
                below.append(place(child, depth + 1))
            self._leaves += not below
            columns[number] = ((below[0] + below[-1]) / 2 if below else self._leaves - 0.5, depth)
            return columns[number][0]

        place(0, 0)
        self._places = {number: (column / self._leaves, depth) for number, (column, depth) in columns.items()}

    def _area(self) -> QRectF:
        area = QRectF(self.rect()).adjusted(
            theme.MARGIN, 2 * self.fontMetrics().height() + 10, -theme.MARGIN, -theme.MARGIN
        )
        spare = max(area.width() - self._leaves * TALLEST_LEVEL, 0) / 2
        return area.adjusted(spare, 0, -spare, 0)

    def _radius(self) -> float:
        area, levels = self._area(), 1 + max((depth for _, depth in self._places.values()), default=0)
        return max(
            min(area.width() / self._leaves / 2 - 1.5, area.height() / levels / 2 - 2, LARGEST_RADIUS),
            DOT_RADIUS,
        )
