"""The program's functions, with their call counts once a run or a profile has them."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton

from inspector.model.build import Stage
from inspector.model.function import FunctionEntry
from inspector.model.location import Location
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.tabs import Page
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.range_note import RangeNote, marked
from inspector.ui.widgets.table import Column, DataTable, search_box
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Range, Workspace

if TYPE_CHECKING:
    import inspector.analysis.functions
else:
    from inspector.late import package as inspector

_SYMBOLS_ADVICE = "The traced binary gives addresses their names and lines."
Counted = tuple[list[FunctionEntry], set[str]]  # with the names of those whose calls have no times


def _label(entry: FunctionEntry) -> str:
    return "      " * bool(entry.owner) + entry.label


def _place(entry: FunctionEntry) -> str | None:
    if entry.owner:
        return f"in {entry.owner}"
    return str(entry.location) + ", inlined" * bool(entry.inlined_in) if entry.location else None


def _tooltip(entry: FunctionEntry) -> str:
    from inspector.ir.names import demangle

    return "\n".join(dict.fromkeys([demangle(entry.name), entry.name, str(entry.location or entry.name)]))


def _counted(defined: list[FunctionEntry], trace: Trace, span: Range | None) -> Counted:
    from inspector.analysis.functions import with_calls
    from inspector.analysis.stack.call_graph import calls_by_function

    calls = calls_by_function(trace, span) if span else {}
    entries = [
        replace(entry, calls=calls[entry.name].number) if entry.name in calls else entry
        for entry in with_calls(defined, trace)
    ]
    return entries, {entry.name for entry in entries if entry.name in calls and calls[entry.name].untimed}


class FunctionsPanel(View):
    """It also keeps the selected function a real one, so it works while hidden."""

    symbols_wanted = Signal()
    listed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        columns: list[Column[FunctionEntry]] = [
            Column(
                "Function",
                lambda entry: (entry.owner or entry.label, bool(entry.owner)),
                _label,
                stretch=True,
                tooltip=_tooltip,
            ),
            Column("Place", _place, colour=lambda _: theme.colours().muted, optional=True),
            Column("Calls", lambda entry: entry.calls, self._calls_text, numeric=True, optional=True),
            Column("Self", lambda entry: entry.seconds, spell="{:.2f} s".format, numeric=True, optional=True),
        ]
        self.table = DataTable("Functions", columns)
        self.filter = search_box("Filter functions")
        self.table.filter_by(self.filter)
        self.table.view.setWordWrap(False)
        self.table.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # long names differ at their ends
        self.entries: list[FunctionEntry] = []
        self.note = RangeNote()
        self._untimed: set[str] = set()
        self._defined: list[FunctionEntry] = []
        self._listing, self._counting = JobSlot(workspace.jobs), JobSlot(workspace.jobs)
        self.add_symbols = described(QPushButton("Add Symbols…"), "Add Symbols…", _SYMBOLS_ADVICE)
        self.add_symbols.clicked.connect(self.symbols_wanted)
        stacked(self.add_symbols, self.note, self.table, into=self.body)
        self.table.row_selected.connect(self.choose)
        self.table.row_activated.connect(lambda: workspace.view_requested.emit(Page.CODE))
        workspace.location_changed.connect(self._follow_line)
        workspace.build_changed.connect(self._list)
        workspace.trace_changed.connect(self._count)
        workspace.finding_changed.connect(self._follow_finding)
        workspace.selected_range_changed.connect(self._count)
        workspace.trace_grew.connect(self._count_when_ended)
        self.refresh_on(self._mark_selected, workspace.function_changed, theme.notifier().changed)
        self._show(([], set()))

    def choose(self, entry: FunctionEntry) -> None:
        self.workspace.show_function(replace(entry.location or Location(), function=entry.symbol))

    def _calls_text(self, entry: FunctionEntry) -> str:
        return "" if entry.calls is None else marked(f"{entry.calls:,}", entry.name in self._untimed)

    def _list(self) -> None:
        build = self.workspace.build
        if build and build.units:
            # Only the finished IR is needed, and the rest would take long to send.
            units = [
                replace(unit, stages=[Stage(last.name, last.ir) for last in unit.stages[-1:]])
                for unit in build.units
            ]
            bare = replace(build, units=units, sources=dict.fromkeys(build.sources, ""), findings=[])
            self._listing.in_process(inspector.analysis.functions.defined_functions, bare, done=self._take)
        else:
            self._listing.cancel()
            self._take([])

    def _take(self, defined: list[FunctionEntry]) -> None:
        self._defined = defined
        self.workspace.labels = {entry.name: entry.label for entry in defined}
        if defined and all(entry.symbol != self.workspace.function for entry in defined):
            places = [place for finding in self.workspace.findings for place in finding.locations]
            self._select_first_of([*(place.function for place in places), "main", defined[0].symbol])
        if self.workspace.location is None:
            starts = (entry.location for entry in defined if entry.name == self.workspace.function)
            self.workspace.select_location(next(starts, None))
        self._count()

    def _follow_line(self) -> None:
        """Selects the function around the line. A finding has the source's name for it, not the symbol."""
        place = self.workspace.location
        if not (place and place.line) or any(entry.symbol == place.function for entry in self._defined):
            return
        if entry := inspector.analysis.functions.function_at(self._defined, place.file, place.line):
            self.workspace.select_function(entry.symbol)

    def _follow_finding(self) -> None:
        if finding := self.workspace.finding:
            self._select_first_of([place.function for place in finding.locations[:1]])

    def _select_first_of(self, names: list[str]) -> None:
        defined = {entry.name: entry.symbol for entry in self._defined}
        if name := next((name for name in names if name in defined), None):
            self.workspace.select_function(defined[name])

    def _count_when_ended(self) -> None:
        if not self.workspace.live:
            self._count()

    def _count(self) -> None:
        trace = self.workspace.trace
        if trace and not self.workspace.live:
            span = self.workspace.selected_range
            self._counting.in_thread(_counted, self._defined, trace, span, done=self._show)
        else:
            self._counting.cancel()
            self._show((self._defined, set()))

    def _show(self, counted: Counted) -> None:
        self.entries, self._untimed = entries, untimed = counted
        has_calls = any(entry.calls is not None for entry in entries)
        self.note.explain(has_calls and bool(self.workspace.selected_range), bool(untimed))
        self.add_symbols.setVisible(all(entry.name.startswith("0x") for entry in entries))
        self.table.set_rows(entries, refit=True)
        self._mark_selected()
        if self._has_only_addresses:
            self.show_hint("Only addresses", _SYMBOLS_ADVICE)
            self.hint.button.offer("Add Symbols…", self.symbols_wanted.emit)
        else:
            self.show_body()
        self.listed.emit()

    @property
    def _has_only_addresses(self) -> bool:
        trace = self.workspace.trace
        return bool(not self.entries and trace and trace.intake and any(site.address for site in trace.sites))

    def has_content(self) -> bool:
        return bool(self.entries) or self._has_only_addresses

    def _mark_selected(self) -> None:
        current = self.table.current_row
        if current is None or current.symbol != self.workspace.function:
            self.table.select_where(lambda entry: entry.name == self.workspace.function)
