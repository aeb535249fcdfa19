"""Every runtime event, filtered, with jumps to its time and source."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QComboBox

from inspector.analysis.teams.codeptr import AddressCheck
from inspector.analysis.teams.index import row_at
from inspector.analysis.teams.search import GROUPS, EventFilter, matching_rows
from inspector.analysis.teams.words import location_of
from inspector.model.finding import FindingKind
from inspector.trace.table import Column
from inspector.trace.trace import Trace
from inspector.ui.events.model import HEADINGS, MOST_ROWS, EventModel, listed
from inspector.ui.events.order import Order, arrange
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.panel import HOW_TO_RECORD, Panel
from inspector.ui.widgets.table import TableView, search_box
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import control_bar, stacked
from inspector.ui.workspace import Workspace
from inspector.wording import counted

# Sizing columns to the rows in sight would make them jump as the table scrolls.
_WIDEST_CELLS = (
    "000,000,000",
    "Thread",
    "implicit task begin",
    "fork/join team b_arrived",
    "0x000000000000",
    "a_long_file_name.cc:000",
    "region 0000, task 00000, number 00 of 00",
)
_WIDTH_FOR_ALL_COLUMNS = 1050


class Matches(NamedTuple):
    wanted: EventFilter
    rows: Column | range
    searched: int  # how many events
    check: AddressCheck
    order: Order
    arranged: Column | range


class EventsView(Panel[Matches]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.selected_range_changed, workspace.thread_changed)
        self.search = search_box("Filter: words, file:line, thread 3, region 2, task 7")
        self.kinds = described(QComboBox(), "Kind of event")
        self.kinds.addItems(["All events", *GROUPS])
        self.one_thread = QCheckBox("Selected thread")
        self.addresses = described(
            QCheckBox("codeptr_ra"), "Return addresses", "Show the return address that libomp gives tools"
        )
        self.count = plain_label(muted=True)
        self.selected = plain_label(wrap=True)  # its last columns, which a narrow table has no room for
        self.model = EventModel(self)
        self.table = TableView("Events", self.model)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.table.setSortingEnabled(True)
        header.sortIndicatorChanged.connect(self.ask)
        # A header that shares the selection asks about every row once all are selected.
        header.setSelectionModel(QItemSelectionModel(self.model, header))
        for column, text in enumerate(_WIDEST_CELLS):
            self.table.setColumnWidth(column, self.fontMetrics().horizontalAdvance(text) + 12)
        self._matches: Matches | None = None
        self._following = False
        switches = control_bar(self.one_thread, self.addresses, None, self.count)
        stacked(
            control_bar(self.search, self.kinds),
            switches,
            self.table,
            control_bar(self.selected),
            into=self.body,
            stretch=self.table,
        )
        for signal in (self.search.textChanged, self.kinds.currentIndexChanged, self.one_thread.toggled):
            signal.connect(self.ask)
        self.table.selectionModel().currentRowChanged.connect(self._go_to_event)
        self.table.activated.connect(self._show_source)
        self.addresses.toggled.connect(self._choose_columns)
        self._choose_columns()
        self.refresh_on(self._follow_finding, workspace.finding_changed)
        workspace.trace_changed.connect(self._forget_trace)
        self.refresh_on(self._follow_cursor, workspace.time_changed)

    def question(self, trace: Trace) -> Callable[[], Matches]:
        thread = self.workspace.thread_id if self.one_thread.isChecked() else None
        kinds = GROUPS.get(self.kinds.currentText(), ())
        wanted = EventFilter(self.search.text(), kinds, thread, self.workspace.selected_range)
        known = self._matches if self._matches and self._matches.wanted == wanted else None
        header = self.table.horizontalHeader()
        is_descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        order = Order(HEADINGS[header.sortIndicatorSection()], is_descending)
        return lambda: _search(trace, wanted, order, known)

    def show_answer(self, trace: Trace, answer: Matches) -> None:
        if not answer.searched and not self.workspace.live:
            self.show_hint("This trace has no OpenMP events", HOW_TO_RECORD)
            return
        self.show_body()
        self.model.check = answer.check
        last = self._matches
        is_same = last and last.wanted == answer.wanted and last.order == answer.order
        if is_same and answer.order == Order():
            self.model.grow_to(listed(answer.arranged))
        else:
            position = self.table.verticalScrollBar().value() if is_same else 0
            self.model.show_events(trace, answer.arranged)
            self.table.verticalScrollBar().setValue(position)
        self._matches = answer
        count = counted(answer.searched, "event")
        if len(answer.rows) < answer.searched:
            count = f"{len(answer.rows):,} of {count}" + ", in the selected range" * bool(answer.wanted.span)
        self.count.setText(count + f"; the first {MOST_ROWS:,} are listed" * (len(answer.rows) > MOST_ROWS))
        self._follow_cursor()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._choose_columns()

    def _choose_columns(self) -> None:
        is_wide, has_addresses = self.width() >= _WIDTH_FOR_ALL_COLUMNS, self.addresses.isChecked()
        wanted = {"Kind": is_wide or not has_addresses, "codeptr_ra": has_addresses}
        for heading, is_shown in (wanted | dict.fromkeys(("Details", "Function"), is_wide)).items():
            self.table.setColumnHidden(HEADINGS.index(heading), not is_shown)

    def _follow_finding(self) -> None:
        if self.workspace.finding and self.workspace.finding.kind is FindingKind.BAD_CODEPTR:
            self.addresses.setChecked(True)

    def _follow_cursor(self) -> None:
        trace, current = self.model.trace, self.table.currentIndex()
        if trace is None or not self.model.rowCount() or (self._matches and self._matches.order != Order()):
            return
        if not current.isValid() or self.model.event_of(current.row()).time != self.workspace.time:
            index = self.model.index(self.model.position_at(row_at(trace, self.workspace.time)), 0)
            if index != current:
                self._following = True
                self.table.setCurrentIndex(index)
                self.table.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
                self._following = False

    def _go_to_event(self, index: QModelIndex) -> None:
        cells = (
            index.siblingAtColumn(HEADINGS.index(name)).data() for name in ("Kind", "Details", "Function")
        )
        self.selected.setText("  ·  ".join(filter(None, cells)))
        if index.isValid() and self.model.trace and not self._following:
            event = self.model.event_of(index.row())
            self.workspace.reveal_time(event.time)
            self.workspace.select_thread(event.thread)
            if location := location_of(self.model.trace, event.site):
                self.workspace.show_source(location)

    def _show_source(self, index: QModelIndex) -> None:
        trace = self.model.trace
        if location := trace and location_of(trace, self.model.event_of(index.row()).site):
            self.workspace.show_source(location)
        else:
            self.workspace.status_requested.emit("This event has no source line")

    def _forget_trace(self) -> None:
        self._matches = self.model.check = None
        self.model.show_events(None, range(0))


def _search(trace: Trace, wanted: EventFilter, order: Order, known: Matches | None) -> Matches:
    """Looks only at the events that came after the `known` ones."""
    check = AddressCheck(trace)
    count = check.last + 1
    if known is None or isinstance(known.rows, range):
        rows = matching_rows(trace, wanted, 0, count - 1)
    else:
        new = matching_rows(trace, wanted, known.searched, count - 1)
        rows = np.concatenate([known.rows, new]) if len(new) else known.rows
    return Matches(wanted, rows, count, check, order, arrange(trace, rows, order))
