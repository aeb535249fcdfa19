"""Zooming, panning, selecting and the cursor, alike in everything that is drawn against time."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QWidget

from inspector.trace.times import format_tick
from inspector.ui import theme
from inspector.ui.workspace import Range, Workspace

ZOOM_STEP = 1.3
PAN_STEP = 0.1  # of the visible range
LABEL_SPACING = 110  # pixels, at least

Key = Qt.Key
Modifier = Qt.KeyboardModifier


class TimeNavigation(QObject):
    """Takes over a widget's mouse and keys, and repaints it when the workspace's times change.

    Wheel zooms at the pointer; a click sets the cursor; a drag selects; Shift or the middle button pans.
    The widget still gets hovers, presses, and the wheel outside the plot or with Alt, to scroll its rows.
    """

    def __init__(self, widget: QWidget, workspace: Workspace, plot_area: Callable[[], QRectF]) -> None:
        """`plot_area` is where time is drawn: in `widget`, or in its viewport if it has one."""
        super().__init__(widget)
        self._workspace, self._plot_area = workspace, plot_area
        self._surface = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
        self._press: tuple[float, Range, bool] | None = None  # x, the range then, whether it pans
        self._dragging = False
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(self)
        self._surface.installEventFilter(self)
        for signal in (
            workspace.time_changed,
            workspace.visible_range_changed,
            workspace.selected_range_changed,
            workspace.marks_changed,
        ):
            signal.connect(self._surface.update)

    def x_of(self, time: float) -> float:
        area, (start, end) = self._plot_area(), self._workspace.visible_range
        return area.left() + (time - start) / (end - start) * area.width()

    def time_at(self, x: float) -> int:
        area, (start, end) = self._plot_area(), self._workspace.visible_range
        return start + round(min(max((x - area.left()) / max(area.width(), 1), 0), 1) * (end - start))

    def paint_overlay(self, painter: QPainter) -> None:
        """Draws the selected range, the marks and the cursor. Call it last, in the widget's pixels."""
        workspace, colours, area = self._workspace, theme.colours(), self._plot_area()
        painter.save()
        painter.setClipRect(area.adjusted(-1, 0, 1, 0))
        for mark in workspace.marks:
            self._paint_span(painter, mark, colours.mark, 20)
        if workspace.selected_range:
            self._paint_span(painter, workspace.selected_range, colours.accent, 45)
        self._paint_span(painter, (workspace.time, workspace.time), colours.cursor, 0)
        painter.restore()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._press_key(event)
        if watched is self._surface:
            if isinstance(event, QWheelEvent):
                return self._turn_wheel(event)
            if isinstance(event, QMouseEvent):
                return self._use_mouse(event)
        return False

    def _paint_span(self, painter: QPainter, span: Range, colour: QColor, alpha: int) -> None:
        area = self._plot_area()
        left, right = (min(max(self.x_of(time), area.left() - 4), area.right() + 4) for time in span)
        fill = QColor(colour)
        fill.setAlpha(alpha if right - left < area.width() else 0)  # over everything, it only dulls colours
        painter.fillRect(QRectF(left, area.top(), right - left, area.height()), fill)
        painter.setPen(QPen(colour, 1))
        for x in {left, right}:
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))

    def _press_key(self, event: QKeyEvent) -> bool:
        pointer = QPointF(self._surface.mapFromGlobal(self._surface.cursor().pos()))
        over = self._surface.underMouse() and self._plot_area().contains(pointer)
        return press_key(self._workspace, event, self.time_at(pointer.x()) if over else None)

    def _turn_wheel(self, event: QWheelEvent) -> bool:
        if event.modifiers() & Modifier.AltModifier or event.position().x() < self._plot_area().left():
            return False
        across, down = event.angleDelta().x() / 120, event.angleDelta().y() / 120
        if abs(across) > abs(down) or event.modifiers() & Modifier.ShiftModifier:
            pan(self._workspace, -PAN_STEP * (across or down))
        else:
            zoom(self._workspace, ZOOM_STEP**-down, self.time_at(event.position().x()))
        event.accept()
        return True

    def _use_mouse(self, event: QMouseEvent) -> bool:
        x, workspace = event.position().x(), self._workspace
        if event.type() == QEvent.Type.MouseButtonPress:
            if event.button() != Qt.MouseButton.RightButton and self._plot_area().contains(event.position()):
                shift = bool(event.modifiers() & Modifier.ShiftModifier)
                pans = shift or event.button() == Qt.MouseButton.MiddleButton
                self._press, self._dragging = (x, workspace.visible_range, pans), False
            return False
        if self._press is None:
            return False
        origin, (start, end), pans = self._press
        if event.type() == QEvent.Type.MouseMove:
            self._dragging |= abs(x - origin) >= QApplication.startDragDistance()
            if self._dragging and pans:
                shifted = round((origin - x) / self._plot_area().width() * (end - start))
                workspace.set_visible_range((start + shifted, end + shifted))
            elif self._dragging:
                first, last = sorted((self.time_at(origin), self.time_at(x)))
                workspace.select_range((first, last) if first < last else None)
            return True
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._press = None
            if not self._dragging and not pans:
                workspace.set_time(self.time_at(x))
        return False


class TimeRuler(QWidget):
    """The labelled axis, to put above rows whose plot starts `margins()[0]` pixels from the left."""

    def __init__(self, workspace: Workspace, margins: Callable[[], tuple[float, float]]) -> None:
        super().__init__()
        self._workspace, self._margins = workspace, margins
        self.setAccessibleName("Time axis")
        self.setFont(theme.small_font())
        self.setFixedHeight(self.fontMetrics().height() + 8)
        self.navigation = TimeNavigation(self, workspace, self._plot_area)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # the rows below it take the same keys

    def paintEvent(self, event: QPaintEvent) -> None:
        trace, colours, area = self._workspace.trace, theme.colours(), self._plot_area()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.window)
            painter.setPen(colours.border)
            painter.drawLine(0, self.height() - 1, self.width(), self.height() - 1)
            if trace is None:
                return
            times = round_times(self._workspace.visible_range, area.width())
            baseline = self.fontMetrics().ascent() + 3
            for time in times:
                x, label = self.navigation.x_of(time), format_tick(trace.clock, time, times.step)
                painter.setPen(colours.border)
                painter.drawLine(QPointF(x, 3), QPointF(x, self.height()))
                painter.setPen(colours.muted)
                if x + 4 + self.fontMetrics().horizontalAdvance(label) < self.width():
                    painter.drawText(QPointF(x + 4, baseline), label)
            self.navigation.paint_overlay(painter)

    def _plot_area(self) -> QRectF:
        left, right = self._margins()
        return QRectF(left, 0, self.width() - left - right, self.height())


def round_times(span: Range, pixels: float) -> range:
    """The round times inside `span` at which an axis has labels and grid lines."""
    least = max((span[1] - span[0]) * LABEL_SPACING // max(int(pixels), 1), 1)
    power = 10 ** (len(str(least)) - 1)
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return range(-(-span[0] // step) * step, span[1] + 1, step)


def zoom(workspace: Workspace, factor: float, anchor: int | None = None) -> None:
    """`anchor` stays where it is drawn. The default is the cursor, or else the middle."""
    start, end = workspace.visible_range
    if anchor is None:
        anchor = workspace.time if start <= workspace.time <= end else (start + end) // 2
    width = round((end - start) * factor) + (factor > 1)
    first = anchor - round((anchor - start) / (end - start) * width)
    workspace.set_visible_range((first, first + width))


def pan(workspace: Workspace, fraction: float) -> None:
    start, end = workspace.visible_range
    shift = _share(workspace, fraction)
    workspace.set_visible_range((start + shift, end + shift))


def press_key(workspace: Workspace, event: QKeyEvent, anchor: int | None = None) -> bool:
    """As `navigate`. With Shift, the keys that move the cursor select what it passes."""
    if event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier):
        return False
    before, span = workspace.time, workspace.selected_range
    known = navigate(workspace, event.key(), anchor)
    if event.modifiers() & Modifier.ShiftModifier and workspace.time != before:
        fixed = sum(span) - before if span and before in span else before
        first, last = sorted((fixed, workspace.time))
        workspace.select_range((first, last) if first < last else None)
    return known


def navigate(workspace: Workspace, key: int, anchor: int | None = None) -> bool:
    """Does what `key` means on a time axis, and says whether it means anything."""
    actions: dict[int, Callable[[], None]] = {
        Key.Key_W: lambda: zoom(workspace, 1 / ZOOM_STEP, anchor),
        Key.Key_S: lambda: zoom(workspace, ZOOM_STEP, anchor),
        Key.Key_A: lambda: pan(workspace, -PAN_STEP),
        Key.Key_D: lambda: pan(workspace, PAN_STEP),
        Key.Key_F: lambda: fit(workspace),
        Key.Key_M: workspace.toggle_mark,
        Key.Key_Escape: lambda: workspace.select_range(None),
        Key.Key_Left: lambda: workspace.reveal_time(workspace.time + _share(workspace, -0.01)),
        Key.Key_Right: lambda: workspace.reveal_time(workspace.time + _share(workspace, 0.01)),
        Key.Key_Home: lambda: workspace.reveal_time(0),
        Key.Key_End: lambda: workspace.reveal_time(workspace.end_time),
    }
    if key in actions:
        actions[key]()
    return key in actions


def fit(workspace: Workspace) -> None:
    """Fits the selected range. When there is none, or it fits already, fits the whole trace."""
    fits = workspace.selected_range == workspace.visible_range
    workspace.set_visible_range(None if fits else workspace.selected_range)


def _share(workspace: Workspace, fraction: float) -> int:
    """A part of the visible range, but never nothing."""
    start, end = workspace.visible_range
    return round((end - start) * fraction) or (1 if fraction > 0 else -1)
