"""Work off the UI thread, with progress, cancelling and rejection of stale results."""

import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from PySide6.QtCore import QObject, QThread, Signal

from inspector.model.errors import Cancelled, InputError
from inspector.model.progress import Progress
from inspector.processes.background import JobFailed, WorkerPool, call, throttled

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Done = Callable[[Any], object]
Failed = Callable[[InputError], object]
Work = Callable[[Progress, threading.Event], Any]


class Task(QThread):
    """One job. Everything but `run` belongs to the UI thread."""

    reported = Signal(str, object)

    def __init__(self, work: Work, activity: str, done: Done, failed: Failed) -> None:
        super().__init__()
        self.activity = activity
        self.fraction: float | None = None
        self.cancelled = threading.Event()
        self._work, self._done, self._failed = work, done, failed
        self._result: Any = None
        self._error: InputError | None = None

    def run(self) -> None:
        try:
            self._result = self._work(throttled(self._report, self.cancelled), self.cancelled)
        except Cancelled:
            self.cancelled.set()
        except InputError as error:
            self._error = error
        except OSError as error:
            self._error = InputError(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except Exception as error:
            details = str(error) if isinstance(error, JobFailed) else traceback.format_exc()
            self._error = InternalError.of(details)

    def deliver(self) -> None:
        if self.cancelled.is_set():
            return
        if self._error:
            self._failed(self._error)
        else:
            self._done(self._result)

    def release(self) -> None:
        """Drops the job's inputs and result now, as they may be gigabytes."""
        del self._work, self._done, self._failed, self._result, self._error

    def _report(self, activity: str, fraction: float | None = None) -> None:
        self.reported.emit(activity, fraction)


class InternalError(InputError):
    """A fault of ours, shown to the user in the same way as one of theirs."""

    @classmethod
    def of(cls, details: str) -> "InternalError":
        """The gist of a traceback is its last line."""
        gist = details.strip().rpartition("\n")[2]
        return cls(f"Internal error: {gist}" + (f"\n\n{details}" if gist != details else ""))


class Jobs(QObject):
    """All the jobs of one window. The status bar shows those that have an activity."""

    changed = Signal()
    closing = Signal()  # for what keeps processes between its jobs
    failed = Signal(object)  # an InputError that its job had no handler for

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.pool = WorkerPool()
        self.slots: list[JobSlot] = []  # the busy ones, which this keeps alive
        self.closed = False

    @property
    def busy(self) -> bool:
        return bool(self.slots)

    @property
    def shown(self) -> list[Task]:
        tasks = (slot.task for slot in self.slots if slot.task)
        return [task for task in tasks if task.activity and not task.cancelled.is_set()]

    def cancel_shown(self) -> None:
        for slot in list(self.slots):
            if slot.task in self.shown:
                slot.cancel()

    def close(self) -> None:
        """Returns once no thread and no child process is left."""
        self.closed = True
        for slot in list(self.slots):
            if not slot.must_finish:
                slot.cancel()
        for slot in list(self.slots):
            slot.wait()
        self.closing.emit()
        self.pool.close()


class JobSlot(QObject):
    """Does one job at a time. A newer job cancels the older, whose result is then dropped.

    `function` gets `progress=` if it has such an option. `done` and `failed` are called on the UI
    thread; without `failed`, the window shows the error.
    """

    busy_changed = Signal(bool)
    cancelling = Signal()

    def __init__(self, jobs: Jobs, activity: str = "", *, must_finish: bool = False) -> None:
        """Jobs with an `activity` show in the status bar. Closing waits for those that `must_finish`."""
        super().__init__()
        self.must_finish = must_finish
        self.task: Task | None = None
        self._next: Task | None = None
        self._jobs = jobs
        self._activity = activity

    @property
    def busy(self) -> bool:
        return self.task is not None

    def in_process(
        self,
        function: Callable[[*Arguments], Result],
        *arguments: *Arguments,
        done: Callable[[Result], object] = lambda _: None,
        failed: Failed | None = None,
    ) -> None:
        """For busy Python, and for LLVM. The arguments and the result are pickled."""
        pool = self._jobs.pool
        self._submit(
            lambda progress, cancelled: pool.call(function, arguments, progress, cancelled), done, failed
        )

    def in_thread(
        self,
        function: Callable[[*Arguments], Result],
        *arguments: *Arguments,
        done: Callable[[Result], object] = lambda _: None,
        failed: Failed | None = None,
    ) -> None:
        """For NumPy on a trace, and for waiting. Only `progress` can end it early."""
        self._submit(lambda progress, _: call(function, arguments, progress), done, failed)

    def cancel(self) -> None:
        self._next = None
        if self.task:
            self.task.cancelled.set()
            self.cancelling.emit()
            self._jobs.changed.emit()

    def wait(self) -> None:
        """Blocks until the current job has ended, and delivers its result."""
        if task := self.task:
            task.wait()
            self._start_next()
            try:
                task.deliver()
            finally:
                task.release()
                if not self.busy:
                    self.busy_changed.emit(False)

    def _submit(self, work: Work, done: Done, failed: Failed | None) -> None:
        if self._jobs.closed:
            return
        self.cancel()
        self._next = Task(work, self._activity, done, failed or self._jobs.failed.emit)
        if self.task is None:
            self._jobs.slots.append(self)
            self._start_next()
            self.busy_changed.emit(True)

    def _start_next(self) -> None:
        self.task, self._next = self._next, None
        if self.task:
            self.task.reported.connect(self._note_progress)
            self.task.finished.connect(self._task_finished)
            self.task.start()
        else:
            self._jobs.slots.remove(self)
        self._jobs.changed.emit()

    def _note_progress(self, activity: str, fraction: float | None) -> None:
        if self.task and self._activity:
            self.task.activity, self.task.fraction = activity, fraction
            self._jobs.changed.emit()

    def _task_finished(self) -> None:
        if self.task and self.sender() is self.task:
            self.wait()
