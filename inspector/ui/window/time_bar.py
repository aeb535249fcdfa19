"""The time cursor at the foot of the window: a slider, and playing."""

from PySide6.QtCore import QElapsedTimer, QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QSlider

from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.icons import icon
from inspector.ui.widgets.text import plain_label
from inspector.ui.workspace import Workspace

SLIDER_STEPS = 10_000
PLAY_SECONDS = 10  # for the visible range at speed 1, so zooming in slows it
PLAY_FRAME_MS = 33
SPEEDS = (0.1, 0.25, 0.5, 1, 2, 5, 10)


class TimeBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("time-bar")
        self._timer = QTimer(self, interval=PLAY_FRAME_MS)
        self._stopwatch = QElapsedTimer()
        self._owed = 0.0  # the part of a time unit that the last frame left over
        self.play = flat_button("Play", "Play (Ctrl+Space)")
        self.play.setCheckable(True)
        self.speed = described(QComboBox(), "Speed", f"At 1x, what is visible takes {PLAY_SECONDS} seconds")
        self.speed.addItems([f"{speed:g}x" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.slider = described(QSlider(Qt.Orientation.Horizontal), "Time")
        self.slider.setMaximum(SLIDER_STEPS)
        self.slider.setSingleStep(SLIDER_STEPS // 500)
        self.slider.setPageStep(SLIDER_STEPS // 20)
        self.position = plain_label()
        self.position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.MARGIN, 1, theme.MARGIN, 2)
        for widget in (self.play, self.speed, self.slider, self.position):
            layout.addWidget(widget)

        self.play.toggled.connect(self._play)
        self.slider.valueChanged.connect(self._slide)
        self._timer.timeout.connect(self._advance)
        workspace.trace_changed.connect(self._stop)
        for signal in (workspace.time_changed, workspace.trace_grew):
            signal.connect(self._show)
        theme.notifier().changed.connect(self._paint_icons)
        self._paint_icons()

    def _show(self) -> None:
        workspace, trace = self._workspace, self._workspace.trace
        self.setVisible(bool(trace and (trace.end_time or workspace.live)))
        if trace is None:
            return
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(workspace.time / max(workspace.end_time, 1) * SLIDER_STEPS))
        end = format_time(trace.clock, workspace.end_time)
        self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{end}0"))
        self.position.setText(format_time(trace.clock, workspace.time))

    def _paint_icons(self) -> None:
        self.play.setIcon(icon("pause" if self.play.isChecked() else "run"))

    def _slide(self, value: int) -> None:
        self._workspace.reveal_time(value * self._workspace.end_time // SLIDER_STEPS)

    def _span(self) -> tuple[int, int]:
        return self._workspace.selected_range or (0, self._workspace.end_time)

    def _play(self, playing: bool) -> None:
        self._paint_icons()
        self._timer.stop()
        if playing:
            start, end = self._span()
            if not start <= self._workspace.time < end:
                self._workspace.reveal_time(start)
            self._stopwatch.start()
            self._timer.start()

    def _stop(self) -> None:
        self.play.setChecked(False)

    def _advance(self) -> None:
        first, last = self._workspace.visible_range
        share = self._stopwatch.restart() / 1000 / PLAY_SECONDS * SPEEDS[self.speed.currentIndex()]
        whole, self._owed = divmod(self._owed + share * (last - first), 1)
        end = self._span()[1]
        self._workspace.reveal_time(min(self._workspace.time + int(whole), end))
        if self._workspace.time == end:
            self._stop()
