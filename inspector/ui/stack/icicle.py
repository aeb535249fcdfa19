"""Stack bytes by call path: each bar is as wide as its function's frames and all that they call."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from inspector.analysis.stack.usage import UsageNode
from inspector.trace.records import DepthUnit
from inspector.ui import theme
from inspector.ui.stack.labels import depth_text, function_colour, with_repeats
from inspector.ui.widgets.text import draw_elided
from inspector.ui.widgets.tooltips import Tooltips
from inspector.ui.workspace import Workspace

_NARROWEST = 1 / 2000  # of the whole width
_NARROWEST_LABEL = 24


class Icicle(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        # Each with its level, and its left edge and width from 0 to 1.
        self.bars: list[tuple[UsageNode, int, float, float]] = []
        self._workspace = workspace
        self._unit = DepthUnit.BYTES
        self.setAccessibleName("Stack bytes by function")
        self.setFont(theme.small_font())
        Tooltips(self, self._describe)

    def show_usage(self, root: UsageNode, unit: DepthUnit) -> None:
        self._unit, self.bars = unit, []
        pending = [(root, -1, 0.0)]
        while pending:
            parent, level, left = pending.pop()
            for node in sorted(parent.children.values(), key=lambda node: -node.total):
                width = node.total / max(root.total, 1)
                if width >= _NARROWEST:
                    self.bars.append((node, level + 1, left, width))
                    pending.append((node, level + 1, left))
                left += width
        levels = max((level + 1 for _, level, _, _ in self.bars), default=0)
        self.setMinimumHeight(levels * self._bar_height)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.base)
            painter.setPen(colours.text)
            for node, *place in self.bars:
                bar = self._rectangle(*place)
                painter.fillRect(bar, function_colour(node.function))
                if bar.width() > _NARROWEST_LABEL:
                    own = depth_text(self._unit, node.own)
                    label = f"{with_repeats(self._workspace.name_of(node.function), node.frames)}  {own}"
                    draw_elided(painter, bar.adjusted(4, 0, -2, 0), label)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if node := self._node_at(event.position()):
            self._workspace.show_function(node.function)

    @property
    def _bar_height(self) -> int:
        return self.fontMetrics().height() + 5

    def _rectangle(self, level: float, left: float, width: float) -> QRectF:
        span = self.width() - 2 * theme.MARGIN
        top = level * self._bar_height
        return QRectF(theme.MARGIN + left * span, top, max(width * span - 1, 1), self._bar_height - 1)

    def _node_at(self, point: QPointF) -> UsageNode | None:
        return next((node for node, *place in self.bars if self._rectangle(*place).contains(point)), None)

    def _describe(self, point: QPointF) -> str:
        if (node := self._node_at(point)) is None:
            return ""
        own, total = (depth_text(self._unit, size, exact=True) for size in (node.own, node.total))
        frames = depth_text(DepthUnit.FRAMES, node.frames)
        return f"{self._workspace.name_of(node.function)}\n{own} in {frames}\n{total} with what it calls"
