"""The wait-for graph: an arrow leads from threads that wait to those they wait for."""

from itertools import combinations
from math import cos, hypot, pi, sin

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from inspector.analysis.teams.outline import describe_thread
from inspector.analysis.teams.processes import name_own_threads, title
from inspector.analysis.teams.wait_graph import Edge, WaitGraph
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.widgets.tooltips import Tooltips

MOST_NODES = 12
WIDEST_NODE = 250
BEND = 34
ARROW = 9
_STEPS = 60


class WaitDiagram(QWidget):
    thread_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.graph = WaitGraph([], [])
        self._texts: list[tuple[str, str]] = []
        self.setAccessibleName("Wait-for graph")
        self.setFont(theme.small_font())
        Tooltips(self, self._describe)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 80)

    def set_graph(self, trace: Trace, graph: WaitGraph) -> None:
        self.graph = graph
        self._texts = [
            (title(name_own_threads(trace, node.threads)), describe_thread(trace, node.first))
            for node in graph.nodes[:MOST_NODES]
        ]
        self.setAccessibleDescription("; ".join(f"{name}: {state}" for name, state in self._texts))
        self.update()

    def boxes(self) -> list[QRectF]:
        return self._arranged(self._detailed())

    def paintEvent(self, event: QPaintEvent) -> None:
        detailed, colours = self._detailed(), theme.colours()
        boxes = self._arranged(detailed)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.base)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for edge in self.graph.edges:
                if max(edge.waiter, edge.awaited) < len(boxes):
                    self._paint_edge(painter, edge, boxes[edge.waiter], boxes[edge.awaited])
            for number, box in enumerate(boxes):
                self._paint_node(painter, number, box, detailed)
            if hidden := len(self.graph.nodes) - len(boxes):
                painter.setPen(colours.muted)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, f"and {hidden:,} more")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for node, box in zip(self.graph.nodes, self.boxes(), strict=False):
            if box.contains(event.position()):
                self.thread_clicked.emit(node.threads[0])

    def _describe(self, point: QPointF) -> str:
        nodes = zip(self._texts, self.boxes(), strict=True)
        return next((": ".join(texts) for texts, box in nodes if box.contains(point)), "")

    def _detailed(self) -> bool:
        """Whether there is room to say what each waits for. If not, a node shows only its threads' ids."""
        return not any(one.intersects(other) for one, other in combinations(self._arranged(True), 2))

    def _arranged(self, detailed: bool) -> list[QRectF]:
        """Round an ellipse, starting at the left."""
        count, metrics = len(self._texts), self.fontMetrics()
        texts = [text for pair in self._texts for text in (pair if detailed else [_ids(pair[0])])]
        widest = max(map(metrics.horizontalAdvance, texts), default=0) + 3 * theme.MARGIN
        room = min(self.width() * (0.8 if count == 1 else 0.4 if count <= 4 else 0.3), WIDEST_NODE)
        lines = 2 + (widest > room) if detailed else 1
        size = QSizeF(min(widest, room), metrics.height() * lines + 10)
        across = min((self.width() - size.width()) / 2 - theme.MARGIN, 1.2 * WIDEST_NODE) * (count > 1)
        down = (self.height() - size.height()) / 2 - theme.MARGIN
        boxes = []
        for number in range(count):
            angle = pi + 2 * pi * number / count
            boxes.append(QRectF(QPointF(), size))
            boxes[-1].moveCenter(
                QRectF(self.rect()).center() + QPointF(across * cos(angle), down * sin(angle))
            )
        return boxes

    def _paint_node(self, painter: QPainter, number: int, box: QRectF, detailed: bool) -> None:
        node, (name, state), colours = self.graph.nodes[number], self._texts[number], theme.colours()
        colour = theme.state_colour(node.first.state)
        painter.setBrush(theme.wash(colour))
        painter.setPen(QPen(colours.error if node.stuck else colour, 1.5))
        painter.drawRoundedRect(box, 5, 5)
        inner = box.adjusted(5, 5, -5, -3)
        painter.setPen(colours.text)
        painter.setFont(theme.heading_font(0.9))
        name = painter.fontMetrics().elidedText(
            name if detailed else _ids(name), Qt.TextElideMode.ElideRight, int(inner.width())
        )
        painter.drawText(inner, Qt.AlignmentFlag.AlignHCenter, name)
        painter.setFont(self.font())
        if detailed:
            inner.setTop(inner.top() + self.fontMetrics().height())
            painter.drawText(inner, Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap, state)

    def _paint_edge(self, painter: QPainter, edge: Edge, source: QRectF, target: QRectF) -> None:
        curve = _curve(source, target)
        points = [curve.pointAtPercent(step / _STEPS) for step in range(_STEPS + 1)]
        halo = target.adjusted(-2, -2, 2, 2)
        points = [point for point in points if not source.contains(point) and not halo.contains(point)]
        if len(points) < 2:
            return
        stuck = edge.on_cycle and self.graph.nodes[edge.waiter].stuck
        colour = theme.colours().error if stuck else theme.colours().muted
        painter.setPen(QPen(colour, 2 if stuck else 1.2))
        painter.drawPolyline(QPolygonF(points))
        _paint_arrow_head(painter, points[-2], points[-1], colour)


def _ids(name: str) -> str:
    return name.partition(" ")[2]


def _curve(source: QRectF, target: QRectF) -> QPainterPath:
    """Bent to one side, so that the arrows of two threads that await each other stay apart."""
    start, end = source.center(), target.center()
    curve = QPainterPath(start)
    if source == target:
        rise = source.height() + BEND
        curve.cubicTo(start + QPointF(-4 * BEND, -rise), start + QPointF(4 * BEND, -rise), end)
    else:
        line = end - start
        aside = QPointF(line.y(), -line.x()) * (2 * BEND / max(hypot(line.x(), line.y()), 240))
        curve.quadTo((start + end) / 2 + aside, end)
    return curve


def _paint_arrow_head(painter: QPainter, before: QPointF, tip: QPointF, colour: QColor) -> None:
    line = tip - before
    along = line * (ARROW / (hypot(line.x(), line.y()) or 1))
    side = QPointF(along.y(), -along.x()) * 0.4
    painter.setBrush(colour)
    painter.drawPolygon(QPolygonF([tip, tip - along + side, tip - along - side]))
