"""The table of what differs between the two sides."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox

from inspector.jobs import compare
from inspector.jobs.compare import Aspect, Difference, Measure
from inspector.trace.records import Clock
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.compare.side import Side
from inspector.ui.tabs import Tab
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.range_note import RangeNote, marked
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Range, Workspace, binaries_of

LONGEST_TOOLTIP = 2000
_VIEWS = {
    Aspect.FINDING: Tab.FINDINGS,
    Aspect.RUN: Tab.OUTPUT,
    Aspect.PEAK: Tab.STACK,
    Aspect.WAIT: Tab.THREADS,
    Aspect.PROLOGUE: Tab.PROLOGUE,
    Aspect.FRAME: Tab.FRAMES,
    Aspect.CALLS: Tab.STACK,
}


def _change_text(row: Difference) -> str:
    if not (row.left and row.right):
        return "only left" if row.left else "only right"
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


def _side_column(
    title: str, pick: Callable[[Difference], Measure | None], text_of: Callable[[Measure], str]
) -> Column[Difference]:
    return Column(
        title,
        lambda row: (measure := pick(row)) and (measure.number or 0, measure.text),
        lambda row: text_of(measure) if (measure := pick(row)) else "",
        stretch=True,
        tooltip=lambda row: (
            (measure.detail or measure.text)[:LONGEST_TOOLTIP] if (measure := pick(row)) else ""
        ),
    )


class _Measured:
    """One side's measures, each part taken again only when what it comes from has changed."""

    def __init__(self, side: Side, ready: Callable[[], object]) -> None:
        self._side, self._ready = side, ready
        self._jobs = {part: JobSlot(side.workspace.jobs, "Comparing") for part in ("build", "trace")}
        self._sources: dict[str, object] = {}
        self._parts: dict[str, list[Measure]] = {}
        self._span: Range | None = None

    @property
    def measures(self) -> list[Measure]:
        taken = (measure for part in self._parts.values() for measure in part)
        workspace = self._side.workspace
        return [
            *compare.measure_findings(workspace.findings_in_range if self._span else workspace.findings),
            *taken,
        ]

    @property
    def busy(self) -> bool:
        return len(self._parts) < len(self._jobs)

    def update(self, wanted: bool, span: Range | None) -> None:
        workspace = self._side.workspace
        if span != self._span:
            self._span = span
            self._sources.pop("trace", None)
        build = workspace.build if wanted else None
        trace = workspace.trace if wanted and not workspace.live else None
        if self._is_new("build", build) and build:
            kept = replace(build, paths=binaries_of(build))
            self._jobs["build"].in_process(compare.measure_build, kept, done=partial(self._take, "build"))
        if self._is_new("trace", trace) and trace:
            self._jobs["trace"].in_thread(
                compare.measure_trace, trace, span, done=partial(self._take, "trace")
            )

    def _is_new(self, part: str, source: object) -> bool:
        if part in self._sources and self._sources[part] is source:
            return False
        self._sources[part] = source
        self._jobs[part].cancel()
        if source is None:
            self._parts[part] = []
        else:
            self._parts.pop(part, None)
        return True

    def _take(self, part: str, measures: list[Measure]) -> None:
        self._parts[part] = measures
        self._ready()


class DifferencesView(View):
    view_wanted = Signal(object)  # the Tab to show twice

    def __init__(self, workspace: Workspace, left: Side, right: Side) -> None:
        super().__init__(workspace)
        self._left, self._right = left, right
        self._sides = [_Measured(side, self._show) for side in (left, right)]
        self.unchanged = QCheckBox("Show what is the same")
        columns = [
            Column[Difference]("What", lambda row: row.either.aspect.value),
            Column[Difference]("Of", lambda row: row.either.subject),
            _side_column("Left", lambda row: row.left, self._text_of),
            _side_column("Right", lambda row: row.right, self._text_of),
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

    def _text_of(self, measure: Measure) -> str:
        return marked(measure.text, bool(self._span) and not measure.timed)

    def _update(self) -> None:
        """Measuring compiles every function, which is wasted while both sides show the same."""
        distinct = self._left.chosen is not self._right.chosen
        for side in self._sides:
            side.update(distinct, self._span)
        self._show()
        if distinct:
            self.show_body()
        else:
            self.show_hint("Both sides are the same", "Choose another build or run on one of them.")

    def _show(self) -> None:
        if any(side.busy for side in self._sides):
            self.table.set_rows([])
            self._summary.setText("Comparing…")
            return
        rows = compare.differences(*(side.measures for side in self._sides))
        differing = [row for row in rows if row.differs]
        self._summary.setText(f"{len(differing):,} of {len(rows):,} differ")
        shown = rows if self.unchanged.isChecked() else differing
        self.table.set_rows(shown, refit=True)
        untimed = any(not side.timed for row in shown for side in (row.left, row.right) if side)
        self.note.explain(bool(self.workspace.selected_range), untimed)
        if not self._span:
            self.note.setText("The selected range is not applied: these runs count time in different units.")

    def _select(self, row: Difference) -> None:
        if row.either.function:
            self.workspace.select_function(row.either.function)
