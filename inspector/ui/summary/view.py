"""The page on which a run ends."""

from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton

from inspector.analysis.stack.advice import StackAdvice, stack_advice
from inspector.analysis.whereabouts import work_shares
from inspector.model.finding import Finding, Severity
from inspector.model.location import Location
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.session.names import was_checked
from inspector.ui.summary.findings import finding_columns, go_to_finding
from inspector.ui.summary.report import Report
from inspector.ui.summary.verdict import VerdictBar
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.table import DataTable
from inspector.ui.widgets.text import plain_label, unquoted
from inspector.ui.widgets.view import View, control_bar, stacked
from inspector.ui.workspace import Workspace

MOST_COSTS = 8
_LIST_SHARE = 0.3  # of the height, at most
_INVITATION = (
    "Run finds hangs, crashes and stack overflows, and gives a safe stack size.\n"
    "Check (F7) also finds data races."
)
_FOR_A_PROJECT = "Press Build, pick a test or type a command, and press Check (F7)."
Figures = tuple[StackAdvice | None, list[tuple[Location, float]]]


def _figures(trace: Trace) -> Figures:
    return stack_advice(trace), [cost for cost in work_shares(trace)[:MOST_COSTS] if cost[1] >= 0.01]


class SummaryView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.table = DataTable("Findings", finding_columns())
        self.details = Report(workspace)
        self.accept = described(
            QPushButton("Accept"),
            "Accept",
            "Add the finding below to the baseline, so that it fails no check",
        )
        self.verdict = VerdictBar(self.details, self.accept)
        self._shown: Finding | None = None
        self.stack_size = plain_label(wrap=True)
        self.apply = described(QPushButton("Apply"), "Apply", "Give the next run's workers this stack size")
        self.measure = described(
            QPushButton("Measure"), "Measure", "Run the program without checking for races"
        )
        self._stack_bar = control_bar(self.stack_size, self.apply, self.measure, stretch=self.stack_size)
        self._figures: Figures = None, []
        self._job = JobSlot(workspace.jobs)
        stacked(self.verdict, self._stack_bar, self.table, self.details, into=self.body)

        self.table.row_selected.connect(workspace.select_finding)
        self.table.row_activated.connect(partial(go_to_finding, workspace))
        self.accept.clicked.connect(lambda: workspace.acceptance_requested.emit(self._shown, True))
        self.apply.clicked.connect(self._apply)
        self.measure.clicked.connect(self._request_run)
        listed = (workspace.findings_changed, workspace.selected_range_changed)
        for signal in listed:
            signal.connect(self._list)
        self._list()
        self.refresh_on(self._measure, workspace.assessment_changed)
        self.refresh_on(self._show_stack_size, workspace.options_changed)
        told = (
            workspace.finding_changed,
            workspace.trace_changed,
            workspace.trace_grew,
            workspace.build_changed,
        )
        self.refresh_on(self._tell, *listed, *told, theme.notifier().changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_list()

    def _list(self) -> None:
        self.table.set_rows(self.workspace.findings_in_range, refit=True)
        self.table.setVisible(bool(self.table.rows))

    def _fit_list(self) -> None:
        view = self.table.view
        rows = sum(map(view.wrapped_height, range(min(len(self.table.rows), 20))))
        wanted = rows + view.horizontalHeader().sizeHint().height() + 2
        self.table.setFixedHeight(
            min(wanted, max(int(self.height() * _LIST_SHARE), 3 * view.least_row_height))
        )

    def _measure(self) -> None:
        self._job.cancel()
        self._take((None, []))
        if self.workspace.trace and self.workspace.assessment:
            self._job.in_thread(_figures, self.workspace.trace, done=self._take)

    def _take(self, figures: Figures) -> None:
        self._figures = figures
        self._show_stack_size()
        self._tell()

    def _show_stack_size(self) -> None:
        advice, workspace = self._figures[0], self.workspace
        can_run = workspace.can_run
        if advice:
            self.stack_size.setText(unquoted(str(advice)))
            is_applied = workspace.run_options.stack_size == advice.size
            self.apply.setText("Applied" if is_applied else "Apply")
            self.apply.setEnabled(not is_applied)
        else:
            self.stack_size.setText("A safe stack size takes a Run, as Check's probes enlarge frames.")
        self.measure.setVisible(not advice)
        self.apply.setVisible(bool(advice and can_run and advice.setting == "OMP_STACKSIZE"))
        self._stack_bar.setVisible(
            bool(advice or (can_run and workspace.assessment and was_checked(workspace.trace)))
        )

    def _apply(self) -> None:
        if advice := self._figures[0]:
            self.workspace.set_option("stack_size", advice.size)
            self.workspace.status_requested.emit(f"The next run has OMP_STACKSIZE={advice.size >> 10}K")

    def _tell(self) -> None:
        workspace, assessment = self.workspace, self.workspace.assessment
        findings = workspace.findings_in_range
        shown = workspace.finding if workspace.finding in findings else next(iter(findings), None)
        if workspace.finding != self.table.current_row:
            self.table.select_where(lambda finding: finding == workspace.finding)
        self._shown = shown
        is_of_run = shown and assessment and shown in assessment.findings
        self.accept.setVisible(bool(is_of_run and shown and shown.severity is not Severity.NOTE))
        self.verdict.show_assessment(assessment)
        self.details.tell(
            shown or self._why_none(), assessment.coverage if assessment else (), self._figures[1]
        )
        if workspace.trace or workspace.findings:
            self.show_body()
            self._fit_list()
        elif workspace.project:
            self.show_hint("Not checked yet", _FOR_A_PROJECT)
        else:
            self.show_hint("Not run yet", _INVITATION, offer_run=True)

    def _why_none(self) -> str:
        workspace = self.workspace
        if workspace.findings:
            return "No findings in the selected range. Esc clears the range."
        if workspace.assessment is None:
            return "No findings so far."
        if workspace.assessment.accepted:
            return "No new findings."
        more = (
            "Many schedules tries other seeds and team sizes."
            if was_checked(workspace.trace)
            else "Check (F7) also looks for races."
        )
        return f"No findings. {more}" if workspace.can_run else "No findings."
