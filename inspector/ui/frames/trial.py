"""Tries `noinline` on the callees that inflate frames, and shows before and after."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QPushButton, QWidget

from inspector.analysis.frames.report import Change, StackReport
from inspector.model.build import Build
from inspector.model.finding import FindingKind, Severity
from inspector.ui.frames.changes import ChangeTable
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.view import pane, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.jobs.stack
else:
    from inspector.late import package as inspector


class NoinlineTrial(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._callees: list[str] = []
        self._job = JobSlot(workspace.jobs, "Trying noinline")
        self.banner = Banner(Severity.WARNING)
        self.changes = ChangeTable("Before and after noinline")
        self.keep = QPushButton("Build This Way")
        self.keep.setToolTip("Keeps them out of line in this window's builds. Your files stay as they are.")
        self.keep.clicked.connect(self._keep)
        self._result = pane("With noinline, in runs that do not take the cold path", self.changes, self.keep)
        stacked(self.banner, self._result, into=self)
        self.clear()

    def clear(self) -> None:
        self._job.cancel()
        self._result.hide()
        self.banner.set_text("")

    def offer(self, report: StackReport, build: Build) -> None:
        findings = (finding for finding in report.findings if finding.kind is FindingKind.FRAME_INFLATION)
        messages = [finding.message for finding in findings if finding.severity is not Severity.NOTE]
        self._callees = report.inflating_callees
        more = f" ({len(messages) - 1:,} more among the findings)" if len(messages) > 1 else ""
        self.banner.set_text(f"{messages[0]}.{more}" if messages else "")
        can_rebuild = bool(self._workspace.paths) and any(unit.stages for unit in build.units)
        self.banner.button.offer("Try noinline" if can_rebuild else "", self._try)

    def _try(self) -> None:
        if not self._workspace.confirm_options():
            return
        arguments = self._workspace.paths, self._workspace.build_options, self._callees
        self._job.in_process(inspector.jobs.stack.try_noinline, *arguments, done=self._show)

    def _show(self, changes: list[Change]) -> None:
        if not changes:
            self._workspace.status_requested.emit(
                "noinline changes no frame: the files come with the callee inlined"
            )
            return
        self.changes.show_changes(changes)
        self._result.show()

    def _keep(self) -> None:
        self._workspace.set_option("noinline", (*self._workspace.build_options.noinline, *self._callees))
