"""The list of findings, and the evidence of the selected one."""

from collections.abc import Callable
from functools import partial
from html import escape
from itertools import groupby

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QFrame, QTextBrowser

from inspector.model.finding import Evidence, Finding, FindingKind, rank
from inspector.model.location import Location
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.panels.verdict import VerdictBar
from inspector.ui.session.names import was_checked
from inspector.ui.tabs import Tab
from inspector.ui.widgets.icons import severity_icon
from inspector.ui.widgets.table import Column, DataTable, Row
from inspector.ui.widgets.view import View, splitter, stacked
from inspector.ui.workspace import Workspace

MOST_EVIDENCE = 40
MOST_FRAMES = 12
WIDEST_PLACE = 180

# The tab that shows each kind best. The others are shown in the code.
_HOME = {
    FindingKind.DEADLOCK: Tab.THREADS,
    FindingKind.BARRIER_MISMATCH: Tab.THREADS,
    FindingKind.LOCK_ORDER: Tab.THREADS,
    FindingKind.LOAD_IMBALANCE: Tab.THREADS,
    FindingKind.BARRIER_COUNTERS: Tab.THREADS,
    FindingKind.TRUNCATED_TRACE: Tab.THREADS,
    FindingKind.BAD_CODEPTR: Tab.EVENTS,
    FindingKind.STACK_OVERFLOW: Tab.STACK,
    FindingKind.UNBOUNDED_STACK: Tab.FRAMES,
    FindingKind.FRAME_INFLATION: Tab.FRAMES,
    FindingKind.MCOUNT_CONTRACT: Tab.PROLOGUE,
    FindingKind.NAKED_INSTRUMENTED: Tab.PROLOGUE,
}


def go_to_finding(workspace: Workspace, finding: Finding) -> None:
    """Selects it, and brings forward the tab that shows it best."""
    workspace.select_finding(finding)
    if tab := _HOME.get(finding.kind, Tab.CODE if finding.locations else None):
        workspace.view_requested.emit(tab)


def kind_column(finding_of: Callable[[Row], Finding]) -> Column[Row]:
    """It sorts the gravest first."""
    return Column(
        "Kind",
        lambda row: (rank(finding_of(row).severity), finding_of(row).kind),
        lambda row: finding_of(row).kind.value,
        tooltip=lambda row: finding_of(row).severity.value,
        icon=lambda row: severity_icon(finding_of(row).severity),
    )


def _name_place(place: Location) -> str:
    from inspector.ir.names import short_name

    return str(place) if place.line or not place.function else short_name(place.function)


def _place(finding: Finding) -> str:
    return _name_place(finding.locations[0]) if finding.locations else ""


def finding_columns() -> list[Column[Finding]]:
    return [
        kind_column(lambda finding: finding),
        Column[Finding]("Place", _place),
        Column[Finding]("Message", lambda finding: finding.message, stretch=True),
    ]


class FindingsPanel(View):
    vertical = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.table = DataTable("Findings", finding_columns())
        self.details = QTextBrowser(openLinks=False)
        self.details.setFrameShape(QFrame.Shape.NoFrame)
        self.details.setAccessibleName("Evidence of the selected finding")
        self.details.document().setDocumentMargin(theme.MARGIN)
        self.verdict = VerdictBar()
        self._pages.setMenuBar(self.verdict)  # above the list and its hint alike
        self._links: list[Callable[[], None]] = []
        stacked(
            splitter("findings", (self.table, 2), (self.details, 3), vertical=self.vertical), into=self.body
        )
        self.table.row_selected.connect(workspace.select_finding)
        self.table.view.clicked.connect(self._go_to_current)
        self.table.row_activated.connect(self._go_to_current)
        self.details.anchorClicked.connect(self._follow_link)
        listed = (workspace.findings_changed, workspace.selected_range_changed)
        self.refresh_on(self._list, *listed)
        self.refresh_on(self._judge, workspace.assessment_changed, theme.notifier().changed)
        self.refresh_on(self._advise, *listed, workspace.trace_grew, workspace.trace_changed)
        self.refresh_on(self._explain, *listed, workspace.finding_changed, theme.notifier().changed)

    def go_on(self, step: int) -> None:
        """To the next or the previous finding, round and round."""
        findings, selected = self.workspace.findings_in_range, self.workspace.finding
        if findings:
            index = findings.index(selected) + step if selected in findings else min(step, 0)
            go_to_finding(self.workspace, findings[index % len(findings)])

    def _list(self) -> None:
        self.table.set_rows(self.workspace.findings_in_range)
        self.table.view.fit_columns()
        self.table.view.setColumnWidth(1, min(self.table.view.columnWidth(1), WIDEST_PLACE))
        self.table.select_where(lambda finding: finding == self.workspace.finding)

    def _advise(self) -> None:
        workspace, trace = self.workspace, self.workspace.trace
        checked = was_checked(trace)
        if workspace.findings_in_range:
            self.show_body()
        elif workspace.findings:
            self.show_hint("No findings in the selected range", "Esc clears the range.")
        elif trace is None:
            self.show_hint(
                "No findings yet", "Run looks for hangs, crashes and stack overflows. Check adds races."
            )
        elif workspace.live:
            self.show_hint("No findings so far")
        else:
            more = (
                "Explore tries other schedules and team sizes." if checked else "Check also looks for races."
            )
            self.show_hint("No findings", more if workspace.paths else "")

    def _judge(self) -> None:
        self.verdict.show_assessment(self.workspace.assessment)

    def _explain(self) -> None:
        findings, selected = self.workspace.findings_in_range, self.workspace.finding
        if selected != self.table.current_row:
            self.table.select_where(lambda finding: finding == selected)
        self._links = []
        self.details.setHtml(
            self._html(selected if selected and selected in findings else findings[0]) if findings else ""
        )

    def _html(self, finding: Finding) -> str:
        colour = theme.severity_colour(finding.severity).name()
        distinct = {str(place): place for place in finding.locations}
        places = ", ".join(map(self._place_link, list(distinct.values())[:MOST_FRAMES]))
        parts = [
            f'<b style="color: {colour}">{finding.severity}: {finding.kind}</b> &nbsp; {places}',
            escape(finding.message),
            *self._origin_html(finding),
            *(self._evidence_html(*each) for each in enumerate(finding.evidence[:MOST_EVIDENCE], 1)),
        ]
        if len(finding.evidence) > MOST_EVIDENCE:
            parts.append(
                f"and {len(finding.evidence) - MOST_EVIDENCE:,} more, which `inspector report` lists"
            )
        return "".join(f'<p style="margin: 0 0 5px 0; white-space: pre-wrap">{part}</p>' for part in parts)

    def _origin_html(self, finding: Finding) -> list[str]:
        if not (finding.memory and (place := finding.memory.allocated_at)):
            return []
        return [f"<b>{escape(finding.memory.name or 'The memory')}</b> comes from {self._place_link(place)}"]

    def _evidence_html(self, number: int, evidence: Evidence) -> str:
        """The timeline marks each piece of evidence with the same number."""
        text, trace = f"<b>{number}.</b> {escape(str(evidence))}", self.workspace.trace
        if evidence.time is not None and trace:
            moment = f"at {format_time(trace.clock, evidence.time)}".replace(" ", "\N{NO-BREAK SPACE}")
            text += f"  {self._link(moment, partial(self._go_to_moment, evidence))}"
        runs = [(frame, len(list(repeats))) for frame, repeats in groupby(evidence.stack)]
        for frame, count in runs[:MOST_FRAMES]:
            text += f"<br>      {self._frame_html(frame)}" + (f"  ({count:,} times)" if count > 1 else "")
        if deeper := sum(count for _, count in runs[MOST_FRAMES:]):
            text += f"<br>      and {deeper:,} more frames"
        return text

    def _frame_html(self, frame: Location) -> str:
        name = escape(_name_place(Location(function=frame.function))) if frame.function and frame.line else ""
        return f"{name}  {self._place_link(frame)}".lstrip() if frame.line else escape(_name_place(frame))

    def _place_link(self, place: Location) -> str:
        return self._link(_name_place(place), partial(self.workspace.show_source, place))

    def _link(self, text: str, action: Callable[[], None]) -> str:
        self._links.append(action)
        return f'<a href="{len(self._links) - 1}" style="text-decoration: none">{escape(text)}</a>'

    def _follow_link(self, url: QUrl) -> None:
        self._links[int(url.toString())]()

    def _go_to_current(self) -> None:
        if finding := self.table.current_row:
            go_to_finding(self.workspace, finding)

    def _go_to_moment(self, evidence: Evidence) -> None:
        self.workspace.reveal_time(evidence.time or 0)
        self.workspace.select_thread(evidence.thread)
        if evidence.stack:
            self.workspace.select_location(evidence.stack[0])
        self.workspace.view_requested.emit(Tab.THREADS)


class NarrowFindingsPanel(FindingsPanel):
    vertical = True
