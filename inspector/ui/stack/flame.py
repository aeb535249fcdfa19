"""Calls over time: a row for each call level of each thread."""

from bisect import bisect_right
from itertools import accumulate, pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from inspector.analysis.stack.calls import DEEPEST_LEVEL, Call, Calls, Samples
from inspector.analysis.stack.depth import slice_edges
from inspector.model.location import Location
from inspector.trace.arguments import describe_arguments
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.stack.labels import function_colour
from inspector.ui.widgets.time_axis import TimeNavigation
from inspector.ui.widgets.tooltips import Tooltips
from inspector.ui.workspace import Workspace

GUTTER = 110
_NARROWEST_LABEL = 28
_NARROWEST_OUTLINED = 4


class FlameChart(QAbstractScrollArea):
    """Each pixel shows the calls at its middle, and in grey how deep shorter calls inside it went."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._trace: Trace | None = None
        self._threads: list[tuple[int, Calls]] = []
        self._first_rows = [0]  # of each of `_threads`, and then the end
        self._colours: dict[int, int] = {}  # by site
        self._revealed: int | None = None
        self.setAccessibleName("Calls over time")
        self.setFont(theme.small_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.navigation = TimeNavigation(self, workspace, self._plot_area)
        Tooltips(self.viewport(), self.describe)

    def show_calls(self, trace: Trace, calls: list[Calls]) -> None:
        self._trace, self._colours = trace, {}
        self._threads = [(thread, each) for thread, each in enumerate(calls) if each.height]
        self._first_rows = [0, *accumulate(each.height + 1 for _, each in self._threads)]
        self._fit_scroll_bar()
        self._reveal_selected_thread()
        self.viewport().update()

    def drop_calls(self) -> None:
        self._trace, self._threads, self._first_rows = None, [], [0]

    def margins(self) -> tuple[float, float]:
        return GUTTER, self.width() - self.viewport().width()

    def describe(self, point: QPointF) -> str:
        call, place, trace = self._call_at(point), self._place(point.y()), self._trace
        if call is None or place is None or trace is None:
            return ""
        length = format_time(trace.clock, (trace.end_time if call.end is None else call.end) - call.start)
        state = " so far" * (call.end is None)
        name = self._workspace.name_of(self._function(call.site))
        when = f"{length}{state}, from {format_time(trace.clock, call.start)}"
        return "\n".join([name, when, *describe_arguments(trace, place[0], call.row)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), theme.colours().base)
            edges = slice_edges(self._workspace.visible_range, max(int(self._plot_area().width()), 1))
            first = self.verticalScrollBar().value()
            last = first + self.viewport().height() // self._row_height + 1
            for (thread, calls), (start, end) in zip(self._threads, pairwise(self._first_rows), strict=True):
                if end > first and start < last:
                    samples = calls.sample(edges)
                    for row in range(max(start, first), min(end - 1, last)):
                        self._paint_level(painter, calls, samples, row - start + 1, row - first)
                    self._paint_name(painter, thread, calls, max(start - first, 0), end - first)
            self.navigation.paint_overlay(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if place := self._place(event.position().y()):
            self._workspace.select_thread(place[0])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if call := self._call_at(event.position()):
            end = self._workspace.end_time if call.end is None else call.end
            self._workspace.set_visible_range((call.start, end))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    @property
    def _row_height(self) -> int:
        return self.fontMetrics().height() + 3

    def _plot_area(self) -> QRectF:
        return QRectF(self.viewport().rect()).adjusted(GUTTER, 0, 0, 0)

    def _fit_scroll_bar(self) -> None:
        visible = self.viewport().height() // self._row_height
        self.verticalScrollBar().setRange(0, max(self._first_rows[-1] - visible, 0))
        self.verticalScrollBar().setPageStep(visible)

    def _reveal_selected_thread(self) -> None:
        """Once for each selection, so that a live trace does not keep pulling the view back."""
        bar, selected = self.verticalScrollBar(), self._workspace.thread_id
        for (thread, _), (start, end) in zip(self._threads, pairwise(self._first_rows), strict=True):
            if thread == selected != self._revealed and not start - bar.pageStep() < bar.value() < end:
                bar.setValue(start)
        self._revealed = selected

    def _function(self, site: int) -> Location:
        assert self._trace
        return self._trace.sites[site].location

    def _place(self, y: float) -> tuple[int, Calls, int] | None:
        """The thread, its calls and the level."""
        row = self.verticalScrollBar().value() + int(y) // self._row_height
        index = bisect_right(self._first_rows, row) - 1
        if not 0 <= index < len(self._threads):
            return None
        return *self._threads[index], row - self._first_rows[index] + 1

    def _call_at(self, point: QPointF) -> Call | None:
        place = self._place(point.y())
        if place is None or point.x() < GUTTER:
            return None
        return place[1].call_at(self.navigation.time_at(point.x()), place[2])

    def _paint_name(self, painter: QPainter, thread: int, calls: Calls, top: int, end: int) -> None:
        assert self._trace
        colours, height = theme.colours(), self._row_height
        fill = colours.selection if thread == self._workspace.thread_id else colours.window
        painter.fillRect(0, top * height, GUTTER - 1, (end - top) * height, fill)
        painter.setPen(colours.border)
        painter.drawLine(0, end * height - 1, self.viewport().width(), end * height - 1)
        painter.setPen(colours.text)
        self._paint_label(painter, self._trace.threads[thread].name, 4, GUTTER - 4, top)
        if calls.levels.peak and calls.levels.peak.depth > DEEPEST_LEVEL:
            note = f"Levels {DEEPEST_LEVEL + 1} to {calls.levels.peak.depth:,} are left out here"
            self._paint_label(painter, note, GUTTER, self.viewport().width() - GUTTER, end - 1)

    def _paint_level(self, painter: QPainter, calls: Calls, samples: Samples, level: int, row: int) -> None:
        colours = theme.colours()
        sites, identities = calls.functions(samples, level)
        distinct, members = np.unique(sites, return_inverse=True)
        pixels = np.array([self._colour(site) for site in distinct.tolist()], np.uint32)[members]
        pixels[sites < 0] = colours.base.rgb()
        pixels[(sites < 0) & (samples.deepest >= level)] = colours.border.rgb()
        starts = np.flatnonzero(np.append(True, (np.diff(sites) != 0) | (np.diff(identities) != 0)))
        widths = np.diff(starts, append=len(sites))
        pixels[(starts + widths - 1)[(widths >= _NARROWEST_OUTLINED) & (sites[starts] >= 0)]] = (
            colours.base.rgb()
        )
        strip = QImage(pixels.data, len(pixels), 1, QImage.Format.Format_RGB32)
        painter.drawImage(QRectF(GUTTER, row * self._row_height, len(pixels), self._row_height - 1), strip)
        painter.setPen(colours.text)
        labelled = (widths >= _NARROWEST_LABEL) & (sites[starts] >= 0)
        for start, width in zip(starts[labelled].tolist(), widths[labelled].tolist(), strict=True):
            self._paint_label(
                painter, self._workspace.name_of(self._function(sites[start])), GUTTER + start, width, row
            )

    def _colour(self, site: int) -> int:
        if site not in self._colours:
            self._colours[site] = function_colour(self._function(max(site, 0))).rgb()
        return self._colours[site]

    def _paint_label(self, painter: QPainter, text: str, left: int, width: int, row: int) -> None:
        metrics = self.fontMetrics()
        label = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width - 6)
        painter.drawText(left + 3, row * self._row_height + metrics.ascent() + 1, label)
