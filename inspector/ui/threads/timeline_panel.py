"""The timeline with its ruler, legend and stepping controls."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QToolButton, QWidget

from inspector.analysis.teams.activity import LateJoins, late_joins, neighbouring_time
from inspector.analysis.teams.columns import Rows
from inspector.analysis.teams.index import arrives
from inspector.analysis.teams.labels import STATE_NAMES
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.table import Column
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.threads.rows import TimelineRow, all_rows, state_rows
from inspector.ui.threads.timeline import Timeline
from inspector.ui.widgets.controls import described, flat_button, on_key
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.time_axis import TimeRuler
from inspector.ui.widgets.view import control_bar, stacked
from inspector.ui.workspace import Workspace

_SHORT_NAMES = {
    State.WORKING: "working",
    State.BARRIER: "barrier",
    State.LOCK: "lock",
    State.TASK_WAIT: "tasks",
    State.BLOCKED: "blocked",
    State.IDLE: "idle",
}
_SWATCH = 11
_FEW_THREADS = 8


class Legend(QWidget):
    """Uses short names when it is short of room."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(theme.small_font())
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setAccessibleName("Legend: " + ", ".join(STATE_NAMES[state] for state in _SHORT_NAMES))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        full = sum(self._width_of(STATE_NAMES[state]) for state in _SHORT_NAMES) <= self.width()
        x = 0
        with QPainter(self) as painter:
            painter.setPen(theme.colours().text)
            for state, short in _SHORT_NAMES.items():
                name = STATE_NAMES[state] if full else short
                painter.fillRect(
                    x, (self.height() - _SWATCH) // 2, _SWATCH, _SWATCH, theme.state_colour(state)
                )
                box = QRectF(x + _SWATCH + 5, 0, self.width(), self.height())
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, name)
                x += self._width_of(name)

    def _width_of(self, name: str) -> int:
        return _SWATCH + self.fontMetrics().horizontalAdvance(name) + 17


class TimelinePanel(Panel[tuple[list[TimelineRow], LateJoins]]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.timeline = Timeline(workspace)
        self.ruler = TimeRuler(workspace, self.timeline.margins)
        self.legend = Legend()
        self.order_note = plain_label("Order only: this file has no times", muted=True)
        self.calls = QCheckBox("Calls")
        self.calls.setToolTip("Show each thread's calls under it")
        self.squeeze = QCheckBox("Low rows")
        self.squeeze.setToolTip("Let rows become too low for text, so that more threads fit")
        self.squeeze.setChecked(True)
        self.runtime_fields = described(
            QCheckBox("libomp"), "libomp's fields", "Show libomp's own fields, such as t_pkfn and b_arrived"
        )
        self.previous_arrival = self._stepper("Previous arrival at a barrier", "[", forward=False)
        self.next_arrival = self._stepper("Next arrival at a barrier", "]", forward=True)
        self._drawn: Trace | None = None
        self._bar = control_bar(
            self.legend,
            self.order_note,
            self.calls,
            self.squeeze,
            self.runtime_fields,
            self.previous_arrival,
            self.next_arrival,
        )
        stacked(self._bar, self.ruler, self.timeline, into=self.body)
        on_key(self.timeline, ",", lambda: self._step(False, self._of_selected_thread))
        on_key(self.timeline, ".", lambda: self._step(True, self._of_selected_thread))
        self.calls.toggled.connect(self.ask)
        self.squeeze.toggled.connect(self.timeline.set_squeezed)
        self.timeline.verticalScrollBar().rangeChanged.connect(lambda: self.ruler.update())
        workspace.trace_changed.connect(self._forget_trace)

    def question(self, trace: Trace) -> Callable[[], tuple[list[TimelineRow], LateJoins]]:
        if trace is not self._drawn:  # the first picture does not wait for any index
            self.show_answer(trace, (state_rows(trace), {}))
        with_calls = self.calls.isChecked()

        def work() -> tuple[list[TimelineRow], LateJoins]:
            late = {} if trace.clock is Clock.TICKS else late_joins(trace)
            return all_rows(trace, late, with_calls), late

        return work

    def show_answer(self, trace: Trace, answer: tuple[list[TimelineRow], LateJoins]) -> None:
        self._drawn = trace
        self.timeline.set_rows(*answer)
        self.order_note.setVisible(trace.clock is Clock.ORDER)
        self.calls.setVisible(any(len(track.stack) for track in trace.tracks))
        self.squeeze.setVisible(len(trace.threads) > _FEW_THREADS)
        self._bar.setVisible(len(trace.events) > 0)
        self.ruler.update()
        self.show_body()

    def _stepper(self, purpose: str, key: str, forward: bool) -> QToolButton:
        button = flat_button(purpose, f"{purpose}: {key}")
        button.setArrowType(Qt.ArrowType.RightArrow if forward else Qt.ArrowType.LeftArrow)
        button.clicked.connect(lambda: self._step(forward, arrives))
        QShortcut(
            QKeySequence(key), self, button.click, context=Qt.ShortcutContext.WidgetWithChildrenShortcut
        )
        return button

    def _of_selected_thread(self, rows: Rows) -> Column:
        thread = self.workspace.thread_id
        return rows["kind"] > 0 if thread is None else rows["thread"] == thread

    def _step(self, forward: bool, chosen: Callable[[Rows], Column]) -> None:
        trace = self.workspace.trace
        time = neighbouring_time(trace, self.workspace.time, forward, chosen) if trace else None
        if time is not None:
            self.workspace.reveal_time(time)

    def _forget_trace(self) -> None:
        self._drawn = None
        self.timeline.set_rows([], {})
