"""A table over a trace's events that makes text only for the rows in sight."""

from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from inspector.analysis.teams.codeptr import AddressCheck
from inspector.analysis.teams.event import Event, event_at
from inspector.analysis.teams.labels import describe_operands, name_detail, name_kind
from inspector.analysis.teams.search import describe_address
from inspector.ir.names import demangle
from inspector.trace.records import Clock
from inspector.trace.table import Column
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.widgets.table import ROOT, Index, Role, alignment
from inspector.ui.widgets.text import plain_tooltip

HEADINGS = ("Time", "Thread", "Event", "Kind", "codeptr_ra", "Source", "Details", "Function")
ADDRESS = HEADINGS.index("codeptr_ra")
_TIME_HEADINGS = {Clock.TICKS: "Ticks", Clock.NANOSECONDS: "Time, ns", Clock.ORDER: "Step"}
NUMERIC = (0, 1)
_ROLES = frozenset(
    role.value
    for role in (
        Role.DisplayRole,
        Role.ToolTipRole,
        Role.FontRole,
        Role.TextAlignmentRole,
        Role.BackgroundRole,
    )
)
MOST_ROWS = 64_000_000  # Qt measures a table's height in 32-bit pixels


class EventModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.trace: Trace | None = None
        self.rows: Column | range = range(0)
        self.check: AddressCheck | None = None
        self._cells = lru_cache(512)(self._make_cells)

    def set_rows(self, trace: Trace | None, rows: Column | range) -> None:
        self.beginResetModel()
        self.trace, self.rows = trace, rows
        self._cells.cache_clear()
        self.endResetModel()

    def grow_to(self, rows: Column | range) -> None:
        """`rows` begins with the present ones, so the selection and the scrolling stay."""
        before, after = self.rowCount(), min(len(rows), MOST_ROWS)
        if after > before:
            self.beginInsertRows(ROOT, before, after - 1)
        self.rows = rows
        if after > before:
            self.endInsertRows()

    def event_of(self, position: int) -> Event:
        assert self.trace
        return event_at(self.trace, self.rows[position])

    def position_at(self, row: int) -> int:
        """Of the last event in the table that is not after `row`, or else of the first."""
        rows = self.rows
        count = row + 1 - rows.start if isinstance(rows, range) else np.searchsorted(rows, np.uint32(row + 1))
        return max(min(int(count), self.rowCount()) - 1, 0)

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else min(len(self.rows), MOST_ROWS)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(HEADINGS):
            if role == Role.DisplayRole:
                return _TIME_HEADINGS[self.trace.clock] if self.trace and not section else HEADINGS[section]
            if role == Role.TextAlignmentRole:
                return alignment(section in NUMERIC)
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in _ROLES or not index.isValid():
            return None
        if role == Role.TextAlignmentRole:
            return alignment(index.column() in NUMERIC)
        if role == Role.FontRole:
            return theme.code_font() if index.column() == ADDRESS else None
        texts, bad_address = self._cells(index.row())
        if role == Role.BackgroundRole:
            return theme.colours().faulty if bad_address else None
        return texts[index.column()] if role == Role.DisplayRole else plain_tooltip(texts[index.column()])

    def _make_cells(self, position: int) -> tuple[tuple[str, ...], bool]:
        """The row's texts, and whether its return address is wrong."""
        assert self.trace
        event = self.event_of(position)
        site, check = self.trace.sites[event.site], self.check
        suspect = site.in_runtime or not event.site
        bad = bool(
            suspect and check and check.applies and len(check.bad_rows(slice(event.row, event.row + 1)))
        )
        texts = (
            f"{event.time:,}",
            str(event.thread),
            name_kind(event.kind),
            name_detail(event.kind, event.detail),
            describe_address(site) or "null" * bad,
            str(site.location) if site.location.line else "",
            describe_operands(self.trace, event),
            demangle(site.location.function),
        )
        return texts, bad
