"""A part of a tab that works out what it shows off the UI thread."""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import SignalInstance

from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.view import View
from inspector.ui.workspace import Workspace

HOW_TO_RECORD = "Open the program's source and press Run, or use File > Record on the real program."
Answer = TypeVar("Answer")


class Panel(View, Generic[Answer]):
    """Asks again after each of its signals, but lets an answer arrive first, so a live run shows them all."""

    def __init__(self, workspace: Workspace, *signals: SignalInstance) -> None:
        super().__init__(workspace)
        self._job = JobSlot(workspace.jobs)
        self._job.setParent(self)
        self._outdated = False
        self._job.busy_changed.connect(self._ask_if_outdated)
        self.refresh_on(
            self.ask, workspace.trace_changed, workspace.trace_grew, theme.notifier().changed, *signals
        )

    def question(self, trace: Trace) -> Callable[[], Answer]:
        """Reads the workspace now, and returns the work for another thread."""
        raise NotImplementedError

    def show_answer(self, trace: Trace, answer: Answer) -> None:
        raise NotImplementedError

    def ask(self) -> None:
        trace = self.workspace.trace
        self._outdated = self._job.busy
        if trace is None:
            self.show_hint("No run yet", "Press Run, or open a trace.", offer_run=True)
        elif not self._outdated:
            self._job.in_thread(self.question(trace), done=partial(self._deliver, trace))

    def _ask_if_outdated(self, busy: bool) -> None:
        if self._outdated and not busy:
            self.ask()

    def _deliver(self, trace: Trace, answer: Answer) -> None:
        if trace is self.workspace.trace:
            self.show_answer(trace, answer)
