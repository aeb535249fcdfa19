"""Paints a laid-out graph. Only what is in sight is painted, and text only while it can be read."""

from math import log1p

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView

from inspector.analysis.pipeline.layout import CHARACTER_WIDTH, LINE_HEIGHT, PADDING, Drawing, Route
from inspector.ui import theme
from inspector.ui.code.gutter import heat
from inspector.ui.widgets.tooltips import Tooltips

_MARGIN = 12
_LEAST_READABLE, _LARGEST = 0.45, 3.0
_STEP = 1.25
_LINES_IN_TOOLTIP = 25


class Canvas(QGraphicsView):
    block_selected = Signal(int)  # only by the user

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Control-flow graph")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setScene(QGraphicsScene(self))
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.drawing: Drawing | None = None
        self.current: int | None = None
        self._box_bounds = self._route_bounds = np.zeros((0, 4))
        self._paths: dict[int, QPainterPath] = {}
        self._most = 1
        Tooltips(self.viewport(), self._code_at)
        theme.notifier().changed.connect(self.viewport().update)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def show_drawing(self, drawing: Drawing | None) -> None:
        """Keeps the zoom and the place if it is the same function again."""
        old, self.drawing, self.current, self._paths = self.drawing, drawing, None, {}
        if drawing is None:
            return
        boxes = [(box.left, box.top, box.left + box.width, box.top + box.height) for box in drawing.boxes]
        self._box_bounds = np.array(boxes)
        self._route_bounds = np.array([*map(_bounds, drawing.routes)])
        self._most = max(1, *(block.count or 0 for block in drawing.graph.blocks))
        self.setSceneRect(-_MARGIN, -_MARGIN, drawing.width + 2 * _MARGIN, drawing.height + 2 * _MARGIN)
        if old is None or old.graph.function != drawing.graph.function:
            self.set_zoom(min(max(self.viewport().width() / self.sceneRect().width(), 0.8), 1))
            self.centerOn(self._rect(0).center())
        self.viewport().update()

    def select(self, block: int | None) -> None:
        """Without a signal."""
        self.current = block
        if block is not None:
            self.ensureVisible(self._rect(block), 30, 30)
        self.viewport().update()

    def set_zoom(self, zoom: float) -> None:
        zoom = min(max(zoom, min(self._fitting_zoom, _LEAST_READABLE)), _LARGEST)
        self.setTransform(QTransform.fromScale(zoom, zoom))

    def zoom_by(self, steps: float) -> None:
        self.set_zoom(self.zoom * _STEP**steps)

    def fit(self) -> None:
        """All of it; or if that is so already, the selected block at full size."""
        whole = min(self._fitting_zoom, 1)
        self.set_zoom(1 if abs(self.zoom - whole) < 0.01 * whole else whole)
        if self.drawing:
            self.centerOn(self._rect(self.current or 0).center())

    def centre_of(self, block: int) -> QPointF:
        """In the viewport."""
        return QPointF(self.mapFromScene(self._rect(block).center()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
            self.zoom_by(event.angleDelta().y() / 120)
            self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)
        else:
            super().wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            block = self._block_at(event.position())
            self._choose(self._named_at(event.position()) if block is None else block)
        super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Down and Up follow an edge, the busiest if there are counts. Left and Right go along the row."""
        key, here = event.key(), self.current
        if key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(-1 if key == Qt.Key.Key_Minus else 1)
        elif self.drawing and key in (Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._choose(0 if here is None else self._neighbour(self.drawing, here, key))
        else:
            super().keyPressEvent(event)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, theme.colours().base)
        if not (drawing := self.drawing):
            return
        font = theme.code_font()
        font.setPixelSize(12)
        font.setPixelSize(min(12, int(12.01 * CHARACTER_WIDTH / QFontMetricsF(font).horizontalAdvance("0"))))
        painter.setFont(font)
        is_readable = self.zoom >= _LEAST_READABLE
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_readable)
        for number in _within(self._route_bounds, QRectF(rect)):
            self._paint_edge(painter, drawing, number, is_readable)
        for number in _within(self._box_bounds, QRectF(rect)):
            self._paint_block(painter, drawing, number, is_readable)

    @property
    def _fitting_zoom(self) -> float:
        room, whole = self.maximumViewportSize(), self.sceneRect()
        return min((room.width() - 4) / max(whole.width(), 1), (room.height() - 4) / max(whole.height(), 1))

    def _rect(self, block: int) -> QRectF:
        left, top, right, bottom = map(float, self._box_bounds[block])
        return QRectF(left, top, right - left, bottom - top)

    def _block_at(self, point: QPointF) -> int | None:
        place = self.mapToScene(point.toPoint())
        return next(iter(_within(self._box_bounds, QRectF(place, place))), None) if self.drawing else None

    def _named_at(self, point: QPointF) -> int | None:
        """The target of an edge that was cut short, if this is on its caption."""
        place, drawing = self.mapToScene(point.toPoint()), self.drawing
        for edge, route in zip(drawing.graph.edges, drawing.routes, strict=True) if drawing else ():
            if route.is_cut and _caption_box(route).contains(place):
                return edge.target
        return None

    def _code_at(self, point: QPointF) -> str:
        block = self._block_at(point)
        code = self.drawing.graph.blocks[block].code if self.drawing and block is not None else []
        lines = [line.strip()[:120] for line in code[:_LINES_IN_TOOLTIP]]
        return "\n".join(lines) + "\n…" * (len(code) > len(lines))

    def _choose(self, block: int | None) -> None:
        if block is not None:
            self.select(block)
            self.block_selected.emit(block)

    def _neighbour(self, drawing: Drawing, here: int, key: int) -> int | None:
        x, y = ((self._box_bounds[:, axis] + self._box_bounds[:, axis + 2]) / 2 for axis in (0, 1))
        sign = 1 if key in (Qt.Key.Key_Down, Qt.Key.Key_Right) else -1
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            row = np.flatnonzero((abs(y - y[here]) < 1) & (sign * (x - x[here]) > 0)).tolist()
            return min(row, key=lambda block: abs(x[block] - x[here]), default=None)
        ways = [
            (edge.count or 0, other)
            for edge in drawing.graph.edges
            for start, other in [(edge.source, edge.target)[::sign]]
            if start == here and other is not None and sign * (y[other] - y[here]) > 0
        ]
        return max(ways, key=lambda way: way[0])[1] if ways else None

    def _paint_edge(self, painter: QPainter, drawing: Drawing, number: int, is_readable: bool) -> None:
        edge, route, colours = drawing.graph.edges[number], drawing.routes[number], theme.colours()
        is_near = self.current is not None and self.current in (edge.source, edge.target)
        colour = ink = colours.accent if edge.has_counter else colours.text if is_near else colours.muted
        pen = QPen(colour, 2 if is_readable and edge.has_counter else 1)
        pen.setCosmetic(True)
        if edge.count == 0 and is_readable:
            pen.setColor(colour := theme.wash(colour, 0.45))
        if number not in self._paths:
            self._paths[number] = _path(route)
        painter.strokePath(self._paths[number], pen)
        if not is_readable:
            return
        end, tip = QPointF(*route.curve[-1]), QPointF(*route.tip)
        across = QPointF(end.y() - tip.y(), tip.x() - end.x()) / 2
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([tip, end + across, end - across]))
        if edge.source is None or edge.target is None:
            painter.drawEllipse(QPointF(*route.curve[0]) if edge.source is None else tip, 3, 3)
        painter.setPen(ink)
        painter.drawText(_caption_box(route), Qt.AlignmentFlag.AlignCenter, route.caption)

    def _paint_block(self, painter: QPainter, drawing: Drawing, number: int, is_readable: bool) -> None:
        count, colours, rect = drawing.graph.blocks[number].count, theme.colours(), self._rect(number)
        is_current = number == self.current
        pen = QPen(colours.text if is_current else colours.muted, 3 if is_current else 1)
        pen.setCosmetic(True)
        painter.setPen(pen)
        plain = colours.base if count == 0 else colours.selection if is_current else colours.window
        painter.setBrush(heat(log1p(count) / log1p(self._most)) if count and count > 0 else plain)
        painter.drawRect(rect)
        for row, line in enumerate(drawing.boxes[number].lines if is_readable else ()):
            painter.setPen(colours.muted if count == 0 else colours.text)
            painter.drawText(rect.topLeft() + QPointF(PADDING, PADDING + (row + 0.78) * LINE_HEIGHT), line)


def _caption_box(route: Route) -> QRectF:
    (x, y), width = route.caption_centre, (len(route.caption) + 1) * CHARACTER_WIDTH
    return QRectF(x - width / 2 + 3, y - LINE_HEIGHT, width, 2 * LINE_HEIGHT)


def _bounds(route: Route) -> tuple[float, float, float, float]:
    box = _caption_box(route)
    xs, ys = zip(*route.curve, route.tip, (box.left(), box.top()), (box.right(), box.bottom()), strict=True)
    return min(xs) - PADDING, min(ys) - PADDING, max(xs) + PADDING, max(ys) + PADDING


def _within(bounds: np.ndarray, rect: QRectF) -> list[int]:
    left, top, right, bottom = bounds.T
    meets = (left <= rect.right()) & (right >= rect.left()) & (top <= rect.bottom()) & (bottom >= rect.top())
    return [*map(int, np.flatnonzero(meets))]


def _path(route: Route) -> QPainterPath:
    start, *rest = (QPointF(*point) for point in route.curve)
    path = QPainterPath(start)
    for index in range(0, len(rest) - 2, 3):
        path.cubicTo(*rest[index : index + 3])
    return path
