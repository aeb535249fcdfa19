"""The barriers ranked by time lost, and each thread's wait at the chosen one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from inspector.analysis.teams.imbalance import BarrierCost, barrier_costs
from inspector.analysis.teams.processes import own_number
from inspector.analysis.teams.words import location_of
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.table import Column, DataTable, Index
from inspector.ui.widgets.view import splitter, stacked
from inspector.ui.workspace import Workspace

_WIDTH_FOR_PASSAGES = 750


class ThreadWait(NamedTuple):
    thread: int
    wait: int
    share: float  # of the longest
    times_last: int


def _place_first(cost: BarrierCost) -> str:
    """The column is narrow, and the place says most."""
    kind, _, place = cost.name.removeprefix("the ").partition(" at ")
    return f"{place}, {kind.removesuffix(' begun')}" if place else kind


class _Bars(QStyledItemDelegate):
    def __init__(self, table: DataTable[ThreadWait]) -> None:
        super().__init__(table)
        self._model = table.model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        bar = option.rect.adjusted(2, 2, -2, -2)
        bar.setWidth(round(bar.width() * self._model.shown[index.row()].share))
        painter.fillRect(bar, theme.wash(theme.state_colour(State.BARRIER), 0.55))
        super().paint(painter, option, index)


class ImbalancePanel(Panel[list[BarrierCost]]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.selected_range_changed)
        self._chosen = ""
        barrier_columns: list[Column[BarrierCost]] = [
            Column("Barrier", _place_first, stretch=True, tooltip=lambda cost: cost.name),
            Column("Passages", lambda cost: cost.passages, numeric=True),
            Column("Time lost", lambda cost: cost.lost, spell=self._duration, numeric=True),
            Column("Straggler", lambda cost: cost.straggler, numeric=True),
        ]
        thread_columns: list[Column[ThreadWait]] = [
            Column("Thread", lambda row: own_number(workspace.trace, row.thread), numeric=True),
            Column("Waited", lambda row: row.wait, spell=self._duration, numeric=True, stretch=True),
            Column("Came last", lambda row: row.times_last, numeric=True),
        ]
        self.barriers = DataTable("Barriers by time lost", barrier_columns)
        self.threads = DataTable("Waits at the chosen barrier", thread_columns)
        self.threads.view.setItemDelegateForColumn(1, _Bars(self.threads))
        stacked(splitter("imbalance", (self.barriers, 5), (self.threads, 3)), into=self.body)
        self.barriers.row_selected.connect(self._go_to_worst)
        self.threads.row_selected.connect(lambda row: workspace.select_thread(row.thread))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.barriers.view.setColumnHidden(1, self.width() < _WIDTH_FOR_PASSAGES)

    def question(self, trace: Trace) -> Callable[[], list[BarrierCost]]:
        return partial(barrier_costs, trace, self.workspace.selected_range)

    def show_answer(self, trace: Trace, answer: list[BarrierCost]) -> None:
        if not answer:
            span = self.workspace.selected_range
            where = "in the selected range. Press Escape to clear it" if span else "so far"
            self.show_hint("No waits to show", f"No team of several threads has passed a barrier {where}.")
            return
        chosen = next((cost for cost in answer if cost.name == self._chosen), answer[0])
        self.barriers.set_rows(answer, refit=True)
        self.barriers.select_where(lambda cost: cost is chosen)
        self._show_threads(chosen)
        self.show_body()

    def _show_threads(self, cost: BarrierCost) -> None:
        longest = max(int(cost.waits.max()), 1)
        waits, times_last = cost.waits.tolist(), cost.times_last.tolist()
        threads = np.flatnonzero(cost.arrivals).tolist()
        self.threads.set_rows(
            [ThreadWait(each, waits[each], waits[each] / longest, times_last[each]) for each in threads]
        )

    def _duration(self, time: int) -> str:
        trace = self.workspace.trace
        return format_time(trace.clock, time) if trace and trace.clock is not Clock.ORDER else "no times"

    def _go_to_worst(self, cost: BarrierCost) -> None:
        self._chosen = cost.name
        self._show_threads(cost)
        self.workspace.reveal_time(cost.worst_time)
        if trace := self.workspace.trace:
            self.workspace.show_source(location_of(trace, cost.site))
