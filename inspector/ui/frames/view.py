"""Each function's frame and worst-case stack, with nothing executed."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent

from inspector.analysis.frames.findings import describe_bound, describe_cause, describe_frame, describe_notes
from inspector.analysis.frames.report import FunctionStack, StackReport
from inspector.ir.names import demangle
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.ui import theme
from inspector.ui.frames.comparison import Comparison
from inspector.ui.frames.details import Details, start_of
from inspector.ui.frames.trial import NoinlineTrial
from inspector.ui.summary.findings import finding_columns
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import unquoted
from inspector.ui.widgets.view import View, splitter, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.jobs.stack
else:
    from inspector.late import package as inspector

_WORST_CASE_COLUMN = 2


class FramesView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._report: StackReport | None = None
        self._analysed: tuple[Build | None, int | None] = (None, None)
        self._job = JobSlot(workspace.jobs, "Reading frames")
        self.comparison = Comparison(workspace)
        self.functions = DataTable[FunctionStack](
            "Frames", self._columns(), filterable=True, controls=[self.comparison.button]
        )
        self.functions.view.sortByColumn(_WORST_CASE_COLUMN, Qt.SortOrder.DescendingOrder)
        self.functions.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.details, self.trial = Details(workspace.name_of), NoinlineTrial(workspace)
        self.findings = DataTable[Finding](
            "Findings in the frames", finding_columns(lambda finding: unquoted(finding.message))
        )
        upper = splitter("frames", (self.functions, 4), (self.details, 3), least_width=1000)
        stacked(
            self.trial,
            self.comparison,
            splitter("frame-findings", (upper, 4), (self.findings, 1), vertical=True),
            into=self.body,
        )

        self.functions.row_selected.connect(self._choose)
        self.details.function_chosen.connect(workspace.show_function)
        self.findings.row_selected.connect(workspace.select_finding)
        workspace.finding_changed.connect(self._follow_finding)
        self.refresh_on(self._analyse, workspace.build_changed, workspace.options_changed)
        self.refresh_on(self._follow_selection, workspace.function_changed)
        self.refresh_on(self._list_findings, workspace.frame_findings_changed, workspace.findings_changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.details.setVisible(not self.is_low)
        self._list_findings()

    def _columns(self) -> list[Column[FunctionStack]]:
        return [
            Column(
                "Function",
                lambda each: self.workspace.name_of(start_of(each)),
                stretch=True,
                tooltip=lambda each: demangle(each.name),
            ),
            Column("Frame", lambda each: each.frame_bytes, describe_frame, numeric=True),
            Column("Worst case", lambda each: each.at_least, describe_bound, numeric=True, colour=self._warn),
            Column(
                "Notes",
                describe_notes,
                stretch=True,
                colour=lambda _: theme.colours().muted,
                tooltip=lambda each: "\n".join(map(describe_cause, each.causes)),
            ),
        ]

    def _warn(self, function: FunctionStack) -> QColor | None:
        limit = self._analysed[1]
        return theme.colours().error if limit and function.at_least > limit else None

    def _analyse(self) -> None:
        workspace = self.workspace
        build, stack_size = workspace.build, workspace.run_options.stack_size
        if build is not None and build is self._analysed[0] and stack_size == self._analysed[1]:
            return
        self._analysed, self._report = (build, stack_size), None
        self.trial.clear()
        self.comparison.offer(None)
        if build is None:
            self._job.cancel()
            self.show_hint(
                "No code to read", "Open source, IR, an object, an archive, an executable or a .su file."
            )
            return
        self.show_hint("Reading frames…")
        self._job.in_process(
            inspector.jobs.stack.stack_of, build, stack_size, done=self._show, failed=self._show_failure
        )

    def _show(self, report: StackReport) -> None:
        if not report.functions or self._analysed[0] is None:
            self.show_hint("No functions", "These files hold no code. Open one that defines a function.")
            return
        self._report = report
        self.functions.set_rows(report.functions, refit=True)
        self.workspace.set_frame_findings(report.findings)
        self.trial.offer(report, self._analysed[0])
        self.comparison.offer(report)
        self.show_body()
        self._follow_selection()

    def _list_findings(self) -> None:
        """Beside a run, the summary holds the run's alone."""
        listed = set(self.workspace.findings)
        own = [finding for finding in self.workspace.frame_findings if finding not in listed]
        self.findings.set_rows(own)
        self.findings.setVisible(bool(own) and not self.is_low)

    def _show_failure(self, error: InputError) -> None:
        self.show_hint("The frames cannot be read", str(error))

    def _follow_selection(self) -> None:
        if self._report is None:
            return
        current, name = self.functions.current_row, self.workspace.function
        if current is None or current.name != name:
            named = next((function for function in self._report.functions if function.name == name), None)
            current = named or current or max(self._report.functions, key=lambda function: function.at_least)
            self.functions.select_where(lambda function: function is current)
        self.details.show_function(self._report, current)

    def _choose(self, function: FunctionStack) -> None:
        if self._report:  # namesakes from two files differ, though the selected name stays
            self.details.show_function(self._report, function)
        self.workspace.show_function(start_of(function))

    def _follow_finding(self) -> None:
        finding = self.workspace.finding
        if self._report and finding and finding.locations and finding in self._report.findings:
            self.workspace.select_function(finding.locations[0].function)
