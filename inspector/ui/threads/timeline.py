"""One row for each thread, against time."""

from collections import defaultdict
from itertools import groupby

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QMouseEvent,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from inspector.analysis.teams.activity import LateJoins
from inspector.model.finding import Evidence
from inspector.ui import theme
from inspector.ui.threads.raster import paint_outlook, paint_rows
from inspector.ui.threads.rows import CallRow, TimelineRow
from inspector.ui.widgets.text import plain_tooltip, unquoted
from inspector.ui.widgets.time_axis import TimeNavigation
from inspector.ui.workspace import Workspace

TALLEST_ROW, LOWEST_ROW = 40, 2
WIDEST_GUTTER = 180
TOP_MARGIN, RIGHT_MARGIN = 4, 20
MARK_RADIUS = 8


class Timeline(QAbstractScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.rows: list[TimelineRow] = []
        self._workspace = workspace
        self._late: LateJoins = {}
        self._squeeze = True
        self._gutter = 0
        self._has_calls = False
        self._picture: tuple[object, QPixmap] | None = None
        self.setAccessibleName("Timeline of threads")
        self.setAccessibleDescription("Up and Down choose a thread, Enter shows its source at the cursor.")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.small_font())
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setMouseTracking(True)
        self.navigation = TimeNavigation(self, workspace, self.plot_area)
        workspace.thread_changed.connect(self._reveal_thread)
        workspace.finding_changed.connect(self.viewport().update)
        workspace.critical_path_changed.connect(self.viewport().update)

    def set_rows(self, rows: list[TimelineRow], late: LateJoins) -> None:
        self.rows, self._late, self._picture = rows, late, None
        self._has_calls = any(isinstance(row, CallRow) for row in rows)
        longest = max((row.label for row in rows), key=len, default="")
        self._gutter = min(self.fontMetrics().horizontalAdvance(longest) + 3 * theme.MARGIN, WIDEST_GUTTER)
        self._arrange()

    def set_squeezed(self, squeeze: bool) -> None:
        """Whether rows may become too low for text, so that more of them fit."""
        self._squeeze = squeeze
        self._arrange()
        self._reveal_thread()

    def margins(self) -> tuple[float, float]:
        return self._gutter, self.width() - self.plot_area().right()

    def plot_area(self) -> QRectF:
        size = self.viewport().size()
        return QRectF(self._gutter, 0, max(size.width() - self._gutter - RIGHT_MARGIN, 1), size.height())

    def row_area(self, number: int) -> QRectF:
        """Of a row, from the gutter to the right edge. It may be scrolled out of sight."""
        height = self._row_height()
        top = TOP_MARGIN + (number - self.verticalScrollBar().value()) * height
        return QRectF(0, top, self.viewport().width(), height)

    def evidence_marks(self) -> list[tuple[QPointF, Evidence]]:
        """Where the selected finding's moments are drawn, in order. No mark hides another."""
        finding, numbers = self._workspace.finding, self._first_rows()
        marks, taken = [], defaultdict[int, list[float]](list)
        for each in finding.evidence if finding else ():
            if each.time is not None and each.thread in numbers:
                x = self.navigation.x_of(each.time)
                step = (2 if x < self.plot_area().center().x() else -2) * MARK_RADIUS
                for other in sorted(taken[each.thread], reverse=step < 0):
                    if abs(x - other) < 2 * MARK_RADIUS:
                        x = other + step
                taken[each.thread].append(x)
                marks.append((QPointF(x, self._mark_height(numbers[each.thread])), each))
        return marks

    def tooltip_at(self, point: QPointF) -> str:
        marks, reach = self.evidence_marks(), 1.5 * MARK_RADIUS
        near = [unquoted(str(each)) for centre, each in marks if (centre - point).manhattanLength() < reach]
        row = self._row_at(point)
        if near or row is None:
            return "\n".join(near)
        if point.x() < self._gutter:
            return row.label if row.thread is None else row.trace.threads[row.thread].name
        time = self.navigation.time_at(point.x())
        return row.tooltip(time, self.navigation.time_at(point.x() + 4) - time)

    def paintEvent(self, event: QPaintEvent) -> None:
        rows = self._shown(), self._row_height()
        key = self._workspace.visible_range, self.viewport().size(), rows, theme.colours().dark
        if self._picture is None or self._picture[0] != key:
            self._picture = key, self._draw_picture()
        with QPainter(self.viewport()) as painter:
            if painter.paintEngine().type() == QPaintEngine.Type.SVG:
                self._paint_rows(painter)  # so that an export's text stays text
            else:
                painter.drawPixmap(0, 0, self._picture[1])
            self._paint_selected_thread(painter)
            self._paint_critical_path(painter)
            self.navigation.paint_overlay(painter)
            self._paint_evidence(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def viewportEvent(self, event: QEvent) -> bool:
        return event.type() == QEvent.Type.ToolTip or super().viewportEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        QToolTip.showText(
            event.globalPosition().toPoint(), plain_tooltip(self.tooltip_at(event.position())), self
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position())
        if row and event.button() == Qt.MouseButton.LeftButton:
            self._workspace.select_thread(row.thread)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event.position()):
            self._workspace.show_source(row.location(self.navigation.time_at(event.position().x())))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        numbers, thread = self._first_rows(), self._workspace.thread_id
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and numbers:
            threads = list(numbers)
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            position = threads.index(thread) + step if thread in numbers else 0
            self._workspace.select_thread(threads[min(max(position, 0), len(threads) - 1)])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and thread in numbers:
            self._workspace.show_source(self.rows[numbers[thread]].location(self._workspace.time))
        else:
            super().keyPressEvent(event)

    def _draw_picture(self) -> QPixmap:
        picture = QPixmap(self.viewport().size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        with QPainter(picture) as painter:
            self._paint_rows(painter)
        return picture

    def _paint_rows(self, painter: QPainter) -> None:
        painter.fillRect(self.viewport().rect(), theme.colours().base)
        if shown := self._shown():
            painter.setFont(self.font())
            area = self.plot_area()
            area.setTop(TOP_MARGIN)
            area.setHeight(len(shown) * self._row_height())
            rows, span = self.rows[shown.start : shown.stop], self._workspace.visible_range
            paint_rows(painter, area, rows, span, self._late)
            if span[1] >= self._workspace.end_time:
                margin = QRectF(area.right(), area.top(), RIGHT_MARGIN - 2, area.height())
                paint_outlook(painter, margin, rows, self._late)
            self._paint_labels(painter, shown)

    def _paint_labels(self, painter: QPainter, shown: range) -> None:
        """Low rows have room for only some of theirs."""
        line = self.fontMetrics().height()
        every = 1 << ((line - 2) // self._row_height()).bit_length()
        headings = [number for number in shown if self.rows[number].is_heading]
        colours, bold, last = theme.colours(), QFont(self.font()), -every
        bold.setBold(True)
        painter.setPen(colours.text)
        for number in headings:
            band = self.row_area(number)
            painter.fillRect(QRectF(0, band.top(), self._gutter, band.height() - 1), colours.window)
            painter.fillRect(QRectF(0, band.top() - 1, band.width(), 1), colours.muted)
        for number in headings if headings and every > 1 else shown:
            row = self.rows[number]
            # Without headings, the first thread is in the second row.
            if number - last >= every if headings else (number - 1) % every == 0:
                indent = theme.MARGIN * (2 if headings and not row.is_heading else 1)
                band, width, last = self.row_area(number), self._gutter - indent - theme.MARGIN // 2, number
                box = QRectF(
                    indent, max(band.center().y() - 1 - line / 2, row.is_heading * band.top()), width, line
                )
                painter.setFont(bold if row.is_heading else self.font())
                text = painter.fontMetrics().elidedText(row.label, Qt.TextElideMode.ElideMiddle, width)
                painter.drawText(box, Qt.TextFlag.TextSingleLine, text)

    def _paint_selected_thread(self, painter: QPainter) -> None:
        thread = self._workspace.thread_id
        for number in self._shown():
            if thread is not None and self.rows[number].thread == thread:
                band, tint = self.row_area(number), theme.colours().accent.toRgb()
                painter.fillRect(QRectF(0, band.top(), 3, max(band.height() - 1, 3)), tint)
                tint.setAlpha(45)
                painter.fillRect(QRectF(0, band.top(), self._gutter, band.height() - 1), tint)

    def _paint_critical_path(self, painter: QPainter) -> None:
        """A line that follows it from thread to thread."""
        numbers, (first, last), area = self._first_rows(), self._workspace.visible_range, self.plot_area()
        corners = (
            (
                round(area.left() + area.width() * (min(max(time, first), last) - first) / (last - first)),
                thread,
            )
            for thread, start, end in self._workspace.critical_path
            if thread in numbers and end >= first and start <= last
            for time in (start, end)
        )
        points = [
            QPointF(x, self.row_area(numbers[thread]).center().y()) for (x, thread), _ in groupby(corners)
        ]
        if points:
            painter.setPen(QPen(theme.colours().text, 2))
            painter.drawPolyline(points)

    def _paint_evidence(self, painter: QPainter) -> None:
        finding, marks = self._workspace.finding, self.evidence_marks()
        if finding is None or not marks:
            return
        centres = [centre for centre, _ in marks]
        numbers = {id(each): number for number, each in enumerate(finding.evidence, 1)}  # as in its panel
        colours = theme.colours()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setClipRect(self.plot_area().adjusted(-MARK_RADIUS, 0, RIGHT_MARGIN, 0))
        if len(centres) == 2:
            painter.setPen(QPen(colours.text, 1.5))
            painter.drawLine(*centres)
        painter.setFont(theme.heading_font(0.8))
        painter.setBrush(colours.text)
        painter.setPen(QPen(colours.base, 1.5))
        for centre, evidence in marks:
            box = QRectF(centre.x() - MARK_RADIUS, centre.y() - MARK_RADIUS, 2 * MARK_RADIUS, 2 * MARK_RADIUS)
            painter.drawEllipse(box)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(numbers[id(evidence)]))

    def _mark_height(self, number: int) -> float:
        """At the top of a row, clear of its caption."""
        band = self.row_area(number)
        return min(band.top() + MARK_RADIUS / 2, band.center().y())

    def _row_height(self) -> int:
        readable = self.fontMetrics().height() + 4
        if self._has_calls:
            return readable
        fitting = (self.viewport().height() - TOP_MARGIN) // max(len(self.rows), 1)
        return min(max(fitting, LOWEST_ROW if self._squeeze else readable), TALLEST_ROW)

    def _shown(self) -> range:
        first = self.verticalScrollBar().value()
        return range(first, min(first + self.viewport().height() // self._row_height() + 1, len(self.rows)))

    def _first_rows(self) -> dict[int, int]:
        numbers: dict[int, int] = {}
        for number, row in enumerate(self.rows):
            if row.thread is not None:
                numbers.setdefault(row.thread, number)
        return numbers

    def _row_at(self, point: QPointF) -> TimelineRow | None:
        number = self.verticalScrollBar().value() + int((point.y() - TOP_MARGIN) // self._row_height())
        return self.rows[number] if number in self._shown() else None

    def _arrange(self) -> None:
        fitting = max((self.viewport().height() - TOP_MARGIN) // self._row_height(), 1)
        self.verticalScrollBar().setRange(0, max(len(self.rows) - fitting, 0))
        self.verticalScrollBar().setPageStep(fitting)
        self.viewport().update()

    def _reveal_thread(self) -> None:
        bar, thread = self.verticalScrollBar(), self._workspace.thread_id
        number = None if thread is None else self._first_rows().get(thread)
        if number is not None and not 0 <= number - bar.value() < bar.pageStep():
            bar.setValue(number - bar.pageStep() // 2)
        self.viewport().update()
