"""Keeps the indexes of a trace's stacks up to date, off the UI thread."""

from functools import lru_cache, partial

from PySide6.QtCore import QObject, Signal

from inspector.analysis.stack.advice import StackAdvice, stack_advice
from inspector.analysis.stack.calls import Calls
from inspector.analysis.stack.depth import TraceDepths
from inspector.analysis.stack.usage import Share, shares
from inspector.trace.trace import Trace
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace

_REMEMBERED_STACKS = 4096


class StackReader(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.depths: TraceDepths | None = None
        self.baseline: TraceDepths | None = None
        self.advice: StackAdvice | None = None
        self._workspace = workspace
        self._calls: list[Calls] | None = None  # indexed only once something asks for them
        self._is_behind = False
        self._indexing, self._advising = JobSlot(workspace.jobs), JobSlot(workspace.jobs)
        self._remembered = lru_cache(_REMEMBERED_STACKS)(shares)

    @property
    def busy(self) -> bool:
        return self._indexing.busy

    def read(self) -> None:
        workspace = self._workspace
        trace, earlier = workspace.trace, workspace.baseline.trace if workspace.baseline else None
        if trace is not (self.depths and self.depths.trace):
            self.depths, self.advice, self._calls = TraceDepths(trace) if trace else None, None, None
            self._remembered.cache_clear()
            self._advising.cancel()
        if not trace or not earlier or not _comparable(trace, earlier):
            self.baseline = None
        elif earlier is not (self.baseline and self.baseline.trace):
            self.baseline = TraceDepths(earlier)
        if self.depths is None:
            self.changed.emit()
        elif self.busy:
            self._is_behind = True
        else:
            done = partial(self._note_indexed, self.depths)
            self._indexing.in_thread(_catch_up, self.depths, self.baseline, self._calls, done=done)

    def calls(self) -> list[Calls]:
        """By thread. The first call starts the indexing, and `changed` follows."""
        if self._calls is None:
            self._calls = []
            self.read()
        return list(self._calls)

    def shares(self, thread: int, row: int) -> list[Share]:
        return self._remembered(self.depths.trace, thread, row) if self.depths else []

    def _note_indexed(self, depths: TraceDepths, _: None) -> None:
        self.changed.emit()
        if self._is_behind:
            self._is_behind = False
            self.read()
        elif depths is self.depths and not self._workspace.live and self.advice is None:
            self._advising.in_thread(stack_advice, depths.trace, done=self._note_advice)

    def _note_advice(self, advice: StackAdvice | None) -> None:
        if advice:
            self.advice = advice
            self.changed.emit()


def _comparable(trace: Trace, earlier: Trace) -> bool:
    return earlier is not trace and (earlier.clock, earlier.depth_unit) == (trace.clock, trace.depth_unit)


def _catch_up(depths: TraceDepths, baseline: TraceDepths | None, calls: list[Calls] | None) -> None:
    depths.catch_up()
    if baseline:
        baseline.catch_up()
    if calls is not None:
        calls += [Calls(each.stack) for each in depths.threads[len(calls) :]]
        for each in calls:
            each.catch_up()
