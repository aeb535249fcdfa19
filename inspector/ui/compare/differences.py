"""The table of what differs between the two sides."""

from collections.abc import Callable
from io import StringIO
from itertools import zip_longest

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox

from inspector.jobs import compare
from inspector.jobs.compare import Aspect, Difference, Measure
from inspector.model.outlined import is_generated
from inspector.trace.records import Clock
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.compare.side import Side
from inspector.ui.tabs import Page
from inspector.ui.tasks import Jobs, JobSlot
from inspector.ui.widgets.range_note import RangeNote, marked
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label, unquoted
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Range, Workspace, binaries_of

LONGEST_TOOLTIP = 2000
_LONGEST_OUTPUT = 120
_VIEWS = {
    Aspect.FINDING: Page.SUMMARY,
    Aspect.RUN: Page.OUTPUT,
    Aspect.PEAK: Page.STACK,
    Aspect.WAIT: Page.THREADS,
    Aspect.PROLOGUE: Page.PROLOGUE,
    Aspect.FRAME: Page.FRAMES,
    Aspect.CALLS: Page.CALLS,
}


def _change_text(row: Difference) -> str:
    if not (row.left and row.right):
        return "only first" if row.left else "only second"
    if not row.change:
        return "differs" if row.differs else ""
    size, unit = abs(row.change), row.left.unit
    amount = format_time(unit, size) if isinstance(unit, Clock) else f"{size:,}"
    return f"{'+' if row.change > 0 else '-'}{amount}" + (
        f" ({row.change / row.left.number:+.0%})" if row.left.number else ""
    )


def _change_colour(row: Difference) -> QColor | None:
    if row.either.aspect is Aspect.FINDING and not (row.left and row.right):
        return theme.colours().good if row.left else theme.colours().error
    if row.change and row.either.unit:
        return theme.colours().good if row.change < 0 else theme.colours().error
    return None


def _where_outputs_part(row: Difference) -> Difference:
    """Each side's first line that differs says more than the beginning that they share."""
    if not (row.left and row.right and row.either.subject == "Output" and row.differs):
        return row
    pairs = zip_longest(StringIO(row.left.detail), StringIO(row.right.detail), fillvalue="")
    for number, lines in enumerate(pairs, 1):
        if lines[0] != lines[1]:
            first, second = (
                f"line {number:,}: {line.strip()[:_LONGEST_OUTPUT] or 'empty'}" for line in lines
            )
            return Difference(replace(row.left, text=first), replace(row.right, text=second))
    return row


def _side_column(
    title: str, pick: Callable[[Difference], Measure | None], text_of: Callable[[Measure], str]
) -> Column[Difference]:
    return Column(
        title,
        lambda row: (measure := pick(row)) and (measure.number or 0, measure.text),
        lambda row: text_of(measure) if (measure := pick(row)) else "",
        stretch=True,
        tooltip=lambda row: (
            unquoted(measure.detail or measure.text)[:LONGEST_TOOLTIP] if (measure := pick(row)) else ""
        ),
    )


class _Part:
    """Measures that are taken again only when what they come from has changed."""

    def __init__(self, jobs: Jobs, ready: Callable[[], object]) -> None:
        self.measures: list[Measure] | None = []  # None while they are being taken
        self.job = JobSlot(jobs, "Comparing")
        self._ready = ready
        self._source: object = None
        self._span: Range | None = None

    def turn_to(self, source: object, span: Range | None = None) -> bool:
        """Whether there is something new to measure."""
        if source is self._source and span == self._span:
            return False
        self.job.cancel()
        self._source, self._span, self.measures = source, span, [] if source is None else None
        return True

    def take(self, measures: list[Measure]) -> None:
        self.measures = measures
        self._ready()


class DifferencesView(View):
    view_wanted = Signal(object)  # the Page to show twice

    def __init__(self, workspace: Workspace, left: Side, right: Side) -> None:
        super().__init__(workspace)
        self._left, self._right = left, right
        self._of_build = {side: _Part(workspace.jobs, self._show) for side in (left, right)}
        self._of_trace = {side: _Part(workspace.jobs, self._show) for side in (left, right)}
        self.unchanged = QCheckBox("Show what is the same")
        columns = [
            Column[Difference]("What", lambda row: row.either.aspect.value),
            Column[Difference]("Of", self._subject, stretch=True),
            _side_column("First", lambda row: row.left, self._text_of),
            _side_column("Second", lambda row: row.right, self._text_of),
            Column[Difference](
                "Change", lambda row: row.change, _change_text, numeric=True, colour=_change_colour
            ),
        ]
        self._summary = plain_label(muted=True)
        controls = [self._summary, self.unchanged]
        self.table = DataTable("Differences", columns, filterable=True, controls=controls)
        self.note = RangeNote()
        stacked(self.note, self.table, into=self.body)
        self.unchanged.toggled.connect(self._show)
        self.table.row_selected.connect(self._select)
        self.table.row_activated.connect(lambda row: self.view_wanted.emit(_VIEWS[row.either.aspect]))
        self.refresh_on(self._update, left.changed, right.changed)

    @property
    def _span(self) -> Range | None:
        """The selected range, if it fits every run on show."""
        runs = [side for side in (self._left, self._right) if side.workspace.trace]
        return self.workspace.selected_range if all(side.shares_time for side in runs) else None

    def _subject(self, row: Difference) -> str:
        measure, function = row.either, row.either.function or ""
        is_construct = is_generated(function) and measure.aspect is not Aspect.FINDING
        return self.workspace.labels.get(function, measure.subject) if is_construct else measure.subject

    def _text_of(self, measure: Measure) -> str:
        return marked(unquoted(measure.text), bool(self._span) and not measure.timed)

    def _update(self) -> None:
        """Measuring compiles every function, which is wasted while both sides show the same."""
        distinct = self._left.chosen is not self._right.chosen
        for side in (self._left, self._right):
            build = side.workspace.build if distinct else None
            trace = side.workspace.trace if distinct and not side.workspace.live else None
            if (part := self._of_build[side]).turn_to(build) and build:
                kept = replace(build, paths=binaries_of(build))
                part.job.in_process(compare.measure_build, kept, done=part.take)
            if (part := self._of_trace[side]).turn_to(trace, self._span) and trace:
                part.job.in_thread(compare.measure_trace, trace, self._span, done=part.take)
        self._show()
        if distinct:
            self.show_body()
        else:
            self.show_hint("Both sides are the same", "Choose another build or run on one of them.")

    def _measures(self, side: Side) -> list[Measure] | None:
        of_build, of_trace = self._of_build[side].measures, self._of_trace[side].measures
        if of_build is None or of_trace is None:
            return None
        findings = side.workspace.findings_in_range if self._span else side.workspace.findings
        return [*compare.measure_findings(findings), *of_build, *of_trace]

    def _show(self) -> None:
        left, right = self._measures(self._left), self._measures(self._right)
        if left is None or right is None:
            self.table.set_rows([])
            self._summary.setText("Comparing…")
            return
        rows = compare.differences(left, right)
        differing = [row for row in rows if row.differs]
        self._summary.setText(f"{len(differing):,} of {len(rows):,} differ")
        shown = [*map(_where_outputs_part, rows if self.unchanged.isChecked() else differing)]
        self.table.set_rows(shown, refit=True)
        untimed = any(not side.timed for row in shown for side in (row.left, row.right) if side)
        self.note.explain(bool(self.workspace.selected_range), untimed)
        if not self._span:
            self.note.setText("The selected range is not applied: these runs count time in different units.")

    def _select(self, row: Difference) -> None:
        if row.either.function:
            self.workspace.select_function(row.either.function)
