"""Compares the frames with those of an earlier build, such as the input of BOLT."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QPushButton, QWidget

from inspector.analysis.frames.report import StackReport
from inspector.ui.frames.changes import ChangeTable
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets import dialogs
from inspector.ui.widgets.view import pane, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.jobs.stack
else:
    from inspector.late import package as inspector


class Comparison(QWidget):
    """Hidden until there is something to show. The view places `button`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._report: StackReport | None = None
        self._job = JobSlot(workspace.jobs, "Reading the earlier build")
        self.button, close = QPushButton("Since Earlier Build…"), QPushButton("Close")
        self.button.setToolTip(
            "Shows how frames and worst cases have changed, as since the input of llvm-bolt"
        )
        self.changes = ChangeTable("Changes since the earlier build")
        stacked(pane("Since the earlier build", self.changes, close), into=self)
        self.button.clicked.connect(self._ask)
        close.clicked.connect(self.hide)
        self.changes.row_selected.connect(lambda change: workspace.select_function(change.name))
        self.hide()

    def offer(self, report: StackReport | None) -> None:
        self._job.cancel()
        self._report = report
        self.hide()

    def _ask(self) -> None:
        if not self._workspace.confirm_options():
            return
        folder = Path(self._workspace.paths[0]).parent if self._workspace.paths else Path()
        if paths := dialogs.ask_files(self, "Earlier Build", str(folder)):
            self._job.in_process(
                inspector.jobs.stack.stack, paths, self._workspace.build_options, done=self._show
            )

    def _show(self, before: StackReport) -> None:
        changes = inspector.jobs.stack.changes_since(before, self._report) if self._report else []
        self.changes.show_changes(changes)
        self.setVisible(bool(changes))
        if not changes:
            self._workspace.status_requested.emit("No frame or worst case has changed since that build")
