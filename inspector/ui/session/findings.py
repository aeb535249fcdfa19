"""Keeps the workspace's findings in step with its build and its trace."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, rank
from inspector.model.verdict import Assessment
from inspector.ui.session.names import was_checked
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.analysis.findings
    import inspector.jobs.stack
    import inspector.jobs.verdict
    from inspector.analysis.frames.report import StackReport
else:
    from inspector.late import package as inspector

DEFAULT_BASELINE = "known.sarif"


class FindingsKeeper(QObject):
    analysed = Signal()  # the findings of a trace that no longer grows are complete

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._of_run: list[Finding] = []
        self._causes: list[Finding] = []  # in the frames, of the run's overflow
        self._job = JobSlot(workspace.jobs, "Analysing")
        self._frames_job = JobSlot(workspace.jobs, "Looking for inflated frames")
        workspace.build_changed.connect(self._drop_causes)
        workspace.frame_findings_changed.connect(self._publish)
        workspace.trace_changed.connect(self._start_over)
        workspace.trace_grew.connect(self._follow)

    def set_accepted(self, finding: Finding, is_accepted: bool, home: Path) -> None:
        """Without a baseline in the options, it goes to the one in `home`, and later runs read that."""
        workspace, trace = self._workspace, self._workspace.trace
        assert trace
        path = Path(workspace.run_options.baseline or home / DEFAULT_BASELINE)
        try:
            inspector.jobs.verdict.accept(trace, finding, path, is_accepted)
        except InputError as error:
            workspace.jobs.failed.emit(error)
            return
        workspace.set_option("baseline", str(path))
        workspace.status_requested.emit(f"{'Added to' if is_accepted else 'Taken out of'} {path}")
        self._follow()

    def _start_over(self) -> None:
        self._job.cancel()
        self._of_run = []
        self._workspace.set_assessment(None)
        self._drop_causes()
        self._follow()

    def _drop_causes(self) -> None:
        self._frames_job.cancel()
        self._causes = []
        self._publish()

    def _follow(self) -> None:
        trace = self._workspace.trace
        if trace and self._workspace.live:
            self._of_run = [each for each in trace.reported if not each.accepted_by]
            self._publish()
        elif trace:
            self._job.in_thread(inspector.analysis.findings.assess, trace, done=self._take)

    def _take(self, assessment: Assessment) -> None:
        self._workspace.set_assessment(assessment)
        findings = assessment.findings
        # The run's own build may be older than the one on show, whose findings replace its.
        trace = self._workspace.trace
        of_its_build = set(trace.build.findings if trace and trace.build else ())
        checked = was_checked(trace)
        self._of_run = [finding for finding in findings if checked or finding not in of_its_build]
        self._publish()
        self.analysed.emit()
        if any(finding.kind is FindingKind.STACK_OVERFLOW for finding in findings):
            self._seek_inflation()

    def _seek_inflation(self) -> None:
        """It may be why the stack overflowed."""
        workspace = self._workspace

        def take(report: "StackReport") -> None:
            self._causes = [each for each in report.findings if each.kind is FindingKind.FRAME_INFLATION]
            self._publish()

        if workspace.build and workspace.paths:
            self._frames_job.in_process(inspector.jobs.stack.stack_of, workspace.build, done=take)

    def _publish(self) -> None:
        """What the worst case finds is no part of a run, whose findings must not depend on a visit there."""
        workspace, build = self._workspace, self._workspace.build
        of_frames = self._causes if workspace.trace else workspace.frame_findings
        findings = dict.fromkeys([*self._of_run, *(build.findings if build else ()), *of_frames])
        accepted = workspace.assessment.accepted if workspace.assessment else ()
        for each in accepted:  # a build's may be among them
            findings.pop(replace(each, accepted_by=()), None)
        self._workspace.set_findings(sorted(findings, key=lambda finding: rank(finding.severity)))
