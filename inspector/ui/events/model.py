"""A table over a trace's events that makes text only for the rows in sight."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from inspector.analysis.function_names import function_label
from inspector.analysis.teams.codeptr import AddressCheck
from inspector.analysis.teams.event import Event, event_at
from inspector.analysis.teams.labels import describe_operands, name_detail, name_kind
from inspector.analysis.teams.processes import name_own_threads
from inspector.analysis.teams.search import describe_address
from inspector.trace.records import Clock
from inspector.trace.table import Column as Rows
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.widgets.table import Column, RowModel

HEADINGS = ("Time", "Thread", "Event", "Kind", "codeptr_ra", "Source", "Details", "Function")
_TIME_HEADINGS = {Clock.TICKS: "Ticks", Clock.NANOSECONDS: "Time, ns", Clock.ORDER: "Order"}
MOST_ROWS = 64_000_000  # Qt measures a table's height in 32-bit pixels


def listed(rows: Rows | range) -> Sequence[int]:
    return cast(Sequence[int], rows[:MOST_ROWS])


class EventModel(RowModel[int]):
    """Each row is an event's number in the trace."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__([], parent)
        self.check: AddressCheck | None = None
        self._cells = lru_cache(512)(self._make_cells)
        self.show_events(None, range(0))

    def show_events(self, trace: Trace | None, rows: Rows | range) -> None:
        self.trace = trace
        self.columns = [self._column(number) for number in range(len(HEADINGS))]
        self._cells.cache_clear()
        self.set_rows(listed(rows))

    def event_of(self, position: int) -> Event:
        assert self.trace
        return event_at(self.trace, self.shown[position])

    def position_at(self, row: int) -> int:
        """Of the last event in the table that is not after `row`, or else of the first."""
        return max(bisect_right(self.shown, row) - 1, 0)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """There are too many for that here. The view has `arrange` do it on another thread."""

    def _column(self, number: int) -> Column[int]:
        heading = HEADINGS[number]
        return Column(
            _TIME_HEADINGS[self.trace.clock] if self.trace and heading == "Time" else heading,
            lambda row: self._cells(row)[0][number],
            spell=str,
            numeric=heading in ("Time", "Thread"),
            code=heading == "codeptr_ra",
            background=lambda row: theme.colours().faulty if self._cells(row)[1] else None,
        )

    def _make_cells(self, row: int) -> tuple[tuple[str, ...], bool]:
        """The row's texts, and whether its return address is wrong."""
        assert self.trace
        event = event_at(self.trace, row)
        site, check = self.trace.sites[event.site], self.check
        suspect = site.in_runtime or not event.site
        bad = bool(
            suspect and check and check.applies and len(check.bad_rows(slice(event.row, event.row + 1)))
        )
        texts = (
            f"{event.time:,}",
            name_own_threads(self.trace, [event.thread]).removeprefix("thread "),
            name_kind(event.kind),
            name_detail(event.kind, event.detail),
            describe_address(site) or "null" * bad,
            str(site.location) if site.location.line else "",
            describe_operands(self.trace, event),
            function_label(site.location, self.trace.build) if site.location.function else "",
        )
        return texts, bad
