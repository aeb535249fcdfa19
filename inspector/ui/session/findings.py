"""Keeps the workspace's findings in step with its build and its trace."""

from PySide6.QtCore import QObject, Signal

from inspector.model.finding import Finding, Severity
from inspector.ui.session.names import was_checked
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace


class FindingsKeeper(QObject):
    analysed = Signal()  # the findings of a trace that no longer grows are complete

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._of_run: list[Finding] = []
        self._job = JobSlot(workspace.jobs, "Analysing")
        workspace.build_changed.connect(self._publish)
        workspace.trace_changed.connect(self._start_over)
        workspace.trace_grew.connect(self._follow)

    def _start_over(self) -> None:
        self._job.cancel()
        self._of_run = []
        self._publish()
        self._follow()

    def _follow(self) -> None:
        trace = self._workspace.trace
        if trace and self._workspace.live:
            self._of_run = list(trace.findings)
            self._publish()
        elif trace:
            self._job.in_thread("inspector.analysis.findings:trace_findings", trace, done=self._take)

    def _take(self, findings: list[Finding]) -> None:
        # The run's own build may be older than the one on show, whose findings replace its.
        trace = self._workspace.trace
        of_its_build = set(trace.build.findings if trace and trace.build else ())
        checked = was_checked(trace)
        self._of_run = [finding for finding in findings if checked or finding not in of_its_build]
        self._publish()
        self.analysed.emit()

    def _publish(self) -> None:
        build = self._workspace.build
        findings = dict.fromkeys([*self._of_run, *(build.findings if build else ())])
        gravity = list(Severity)
        self._workspace.set_findings(sorted(findings, key=lambda finding: gravity.index(finding.severity)))
