"""Drives one live run or recording from a worker thread."""

from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtCore import QObject, QTimer, Signal

from inspector.model.errors import InputError
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    from inspector.jobs.command import CommandRun
    from inspector.jobs.record import Recording
    from inspector.jobs.run import Run

Execution: TypeAlias = "Run | Recording | CommandRun"
FRAME_MS = 100


class Runner(QObject):
    changed = Signal()
    failed = Signal(object)
    finished = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.execution: Execution | None = None
        self._workspace = workspace
        self._extent: tuple[int, ...] = ()
        self._job = JobSlot(workspace.jobs, "Starting")
        self._job.cancelling.connect(self.stop)
        self._job.busy_changed.connect(self._note_busy)
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._look)

    @property
    def paused(self) -> bool:
        return self._workspace.paused

    def start(self, execution: Execution) -> None:
        self.abandon()
        self._job.in_thread(execution.execute, failed=self._fail)
        self.execution, self._extent = execution, ()
        self._workspace.set_trace(execution.trace, live=True)
        self._timer.start()
        self.changed.emit()

    def toggle_pause(self) -> None:
        if self.execution and hasattr(self.execution, "pause") and hasattr(self.execution, "resume"):
            (self.execution.resume if self.execution.paused else self.execution.pause)()
            self._workspace.set_time(self._workspace.end_time)
            self._look()

    def stop(self) -> None:
        """The trace so far is kept."""
        if self.execution:
            self.execution.stop()

    def finish(self) -> None:
        """Stops, and returns once the trace is complete."""
        self.stop()
        self._job.wait()

    def abandon(self) -> None:
        """Stops, and tells nobody how the run ended."""
        self._job.cancel()
        self._let_go()

    def _look(self) -> None:
        if not self.execution:
            return
        trace, paused = self.execution.trace, self.execution.paused
        extent = (trace.end_time, len(trace.events), len(trace.output), len(trace.reported))
        grew, toggled = extent != self._extent, paused != self.paused
        self._extent, self._workspace.paused = extent, paused
        if grew or toggled:
            self._workspace.note_growth()
        if toggled:
            self.changed.emit()

    def _fail(self, error: InputError) -> None:
        trace = self._workspace.trace
        self._let_go()
        if trace and not len(trace.events):
            self._workspace.set_trace(None)
        self.failed.emit(error)

    def _note_busy(self, busy: bool) -> None:
        if not busy and self.execution:
            self._let_go()
            self.finished.emit()

    def _let_go(self) -> None:
        if self.execution:
            self._timer.stop()
            self.execution, self._workspace.paused = None, False
            self._workspace.note_growth(live=False)
            self.changed.emit()
