"""Depth against time."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from inspector.analysis.stack.depth import Depths, TraceDepths, slice_edges
from inspector.analysis.stack.usage import shares
from inspector.trace.records import DepthUnit
from inspector.trace.table import Column
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.stack.labels import depth_text, stack_text
from inspector.ui.widgets.text import plain_tooltip
from inspector.ui.widgets.time_axis import TimeNavigation
from inspector.ui.workspace import Workspace
from inspector.wording import format_size

AXIS_WIDTH = 72
MOST_CURVES = 12
_MOST_LIMITS = 4
_HEADROOM = 1.15
_NEAR_LIMIT = 3  # a limit within this many peaks is drawn to scale
_HOVER_PIXELS = 3


class DepthPlot(pg.PlotWidget):  # type: ignore[misc]
    """One curve a thread, with a point for each pixel. The thread in focus is filled."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(enableMenu=False)
        self.curves: dict[int, Any] = {}  # by thread
        self.baseline_curves: dict[int, Any] = {}
        self.limit_lines: dict[int, Any] = {}  # by limit
        self.top = 1
        self._workspace = workspace
        self._depths: TraceDepths | None = None
        self._baseline: TraceDepths | None = None
        self._focus = 0
        self.setAccessibleName("Stack depth against time")
        self.setMinimumHeight(90)
        plot = self.getPlotItem()
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.hideAxis("bottom")
        plot.disableAutoRange()
        plot.layout.setContentsMargins(0, 0, 0, 8)
        plot.getAxis("left").setWidth(AXIS_WIDTH)
        plot.getAxis("left").setTickFont(theme.small_font())
        self._floor, self._baseline_curve = self._new_curve(), self._new_curve()
        self._curve_pool = [self._new_curve() for _ in range(MOST_CURVES)]
        self._line_pool = [self._new_limit_line() for _ in range(_MOST_LIMITS)]
        self.navigation = TimeNavigation(self, workspace, self._plot_area)
        workspace.visible_range_changed.connect(self._draw_curves)

    def drop_depths(self) -> None:
        self._depths = self._baseline = None

    def show_depths(
        self, depths: TraceDepths, baseline: TraceDepths | None, focus: int, to_limit: bool
    ) -> None:
        self._depths, self._baseline, self._focus = depths, baseline, focus
        peaks, earlier = depths.peaks(), baseline.peaks() if baseline else {}
        threads = list(dict.fromkeys([focus, *peaks]))[:MOST_CURVES]
        self.curves = _assign(self._curve_pool, threads)
        self.baseline_curves = _assign([self._baseline_curve], [focus] if focus in earlier else list(earlier))
        deepest = max((peak.depth for each in (peaks, earlier) for peak in each.values()), default=0)
        in_bytes = depths.trace.depth_unit is DepthUnit.BYTES
        # Real threads' limits differ by a few bytes; the lowest stands for those that read alike.
        exact = {depths.trace.threads[thread].stack_limit for thread in threads if in_bytes} - {0}
        limits = set({format_size(limit): limit for limit in sorted(exact, reverse=True)}.values())
        to_scale = [limit for limit in limits if to_limit or limit <= _NEAR_LIMIT * deepest]
        self.top = int(max(deepest, *to_scale, 1) * _HEADROOM) + 1
        self._style()
        self._draw_limits(limits)
        self._draw_curves()

    def describe(self, point: QPointF) -> str:
        """The stack of the nearest curve, at its deepest near the point: a spike is hard to hit exactly."""
        if self._depths is None or not self._plot_area().contains(point):
            return ""
        trace, time_at = self._depths.trace, self.navigation.time_at
        near = (time_at(point.x() - _HOVER_PIXELS), time_at(point.x() + _HOVER_PIXELS))
        peaks = [(thread, self._depths.threads[thread].peak_in(near)) for thread in self.curves]
        present = [(thread, peak) for thread, peak in peaks if peak and peak.depth]
        if not present:
            return ""
        pointed = self.getViewBox().mapSceneToView(point).y()
        thread, peak = min(present, key=lambda each: abs(each[1].depth - pointed))
        depth = depth_text(trace.depth_unit, peak.depth, exact=True)
        title = f"{trace.threads[thread].name} at {format_time(trace.clock, peak.time)}: {depth}"
        frames = stack_text(trace.depth_unit, shares(trace, thread, peak.row), self._workspace.name_of)
        return f"{title}\n{frames}"

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        text = self.describe(event.position())
        QToolTip.showText(event.globalPosition().toPoint(), plain_tooltip(text), self)

    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            self.navigation.paint_overlay(painter)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph also calls this while it is being constructed
            self._draw_curves()

    def _plot_area(self) -> QRectF:
        return QRectF(self.viewport().rect()).adjusted(AXIS_WIDTH, 0, 0, 0)

    def _new_curve(self) -> Any:
        self.addItem(curve := pg.PlotCurveItem())
        return curve

    def _new_limit_line(self) -> Any:
        label = {"position": 0.005, "anchors": [(0, 0), (0, 0)]}
        self.addItem(line := pg.InfiniteLine(0, 0, label=" ", labelOpts=label))
        line.label.setFont(theme.small_font())
        line.setZValue(4)
        return line

    def _style(self) -> None:
        assert self._depths
        colours, unit, axis = theme.colours(), self._depths.trace.depth_unit, self.getAxis("left")
        self.setBackground(colours.base)
        axis.setPen(colours.border)
        axis.setTextPen(colours.muted)
        axis.setGrid(110)
        axis.setZValue(-10)
        step = 1 << (self.top // 6).bit_length()
        axis.setTicks([[(depth, depth_text(unit, depth)) for depth in range(0, self.top, step)]])
        self.setYRange(0, self.top, padding=0)
        for thread, curve in self.curves.items():
            curve.setPen(theme.series_colour(thread))
            curve.setZValue(2 if thread == self._focus else 1)
            curve.setFillLevel(0 if thread == self._focus else None)
            curve.setBrush(_translucent(theme.series_colour(thread), 45))
        self._floor.setPen(_translucent(theme.series_colour(self._focus), 110))
        for curve in self.baseline_curves.values():
            curve.setPen(colours.text)
            curve.setZValue(3)

    def _draw_limits(self, limits: set[int]) -> None:
        """Limits far above the curves share one line at the top, so that the curves keep their detail."""
        colour, beyond = theme.colours().error, sorted(limit for limit in limits if limit >= self.top)
        places = {limit: (limit, f"stack limit {format_size(limit)}") for limit in limits if limit < self.top}
        if beyond:
            sizes = " and ".join(map(format_size, beyond))
            places[beyond[0]] = (self.top * 99 // 100, f"stack limit {sizes} \N{UPWARDS ARROW} off the scale")
        self.limit_lines = _assign(self._line_pool, sorted(places))
        for limit, line in self.limit_lines.items():
            depth, text = places[limit]
            line.setPen(colour, style=Qt.PenStyle.DashLine if depth == limit else Qt.PenStyle.DotLine)
            line.setValue(depth)
            line.label.fill = pg.mkBrush(_translucent(QColor(theme.colours().base), 215))
            line.label.setColor(colour)
            line.label.setFormat(text)

    def _draw_curves(self) -> None:
        if self._depths is None or not self.isVisible():
            return
        start, end = self._workspace.visible_range
        edges = slice_edges((start, end), max(min(int(self._plot_area().width()), end - start), 1))
        # Times are drawn from the left edge, since Qt's transforms lose a small range far from zero.
        self.setXRange(0, end - start, padding=0)
        for source, curves in ((self._depths, self.curves), (self._baseline, self.baseline_curves)):
            for thread, curve in curves.items():
                assert source
                depths: Depths = source.threads[thread]
                _set_steps(
                    curve, edges, np.where(edges[:-1] > source.trace.end_time, 0, depths.highest(edges))
                )
        _set_steps(self._floor, edges, self._depths.threads[self._focus].lowest(edges))


def _assign(pool: list[Any], keys: list[int]) -> dict[int, Any]:
    """Items are reused, because adding one to a pyqtgraph scene is slow."""
    for position, item in enumerate(pool):
        item.setVisible(position < len(keys))
    return dict(zip(keys, pool, strict=False))


def _set_steps(curve: Any, edges: Column, values: Column) -> None:
    changes = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    times = np.append(edges[changes], edges[-1]) - edges[0]
    curve.setData(times.astype(float), values[changes].astype(float), stepMode="center")


def _translucent(colour: QColor, alpha: int) -> QColor:
    colour.setAlpha(alpha)
    return colour
