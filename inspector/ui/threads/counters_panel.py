"""libomp's barrier counters, and who waits according to them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox

from inspector.analysis.teams.counters import MemberCounters, TeamCounters, Verdict, team_counters
from inspector.analysis.teams.index import row_at
from inspector.analysis.teams.labels import BARRIER_TYPE_NAMES
from inspector.analysis.teams.processes import own_number
from inspector.analysis.teams.teams import Team, teams_at
from inspector.trace.events import BarrierType
from inspector.trace.records import Clock
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.threads.focus import TeamFocus
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import ElidingLabel
from inspector.ui.widgets.view import control_bar, stacked
from inspector.ui.workspace import Workspace


class CountersPanel(Panel[TeamCounters | None]):
    def __init__(self, workspace: Workspace, focus: TeamFocus) -> None:
        super().__init__(workspace, workspace.time_changed, focus.changed)
        self._focus = focus
        self.barrier_type = described(QComboBox(), "Barrier type")
        for barrier in BarrierType:
            self.barrier_type.addItem(f"{BARRIER_TYPE_NAMES[barrier].capitalize()} barrier")
        self.team = ElidingLabel()
        columns: list[Column[MemberCounters]] = [
            Column("Thread", lambda row: own_number(workspace.trace, row.thread), numeric=True),
            Column("Reads as", lambda row: row.verdict, colour=_verdict_colour, stretch=True),
            Column("b_arrived", lambda row: row.b_arrived, numeric=True),
            Column("b_worker_arrived", lambda row: row.entries if row.number else None, numeric=True),
            Column("b_master_arrived", lambda row: None if row.number else row.entries, numeric=True),
        ]
        self.table = DataTable("Barrier counters", columns)
        stacked(control_bar(self.barrier_type, self.team), self.table, into=self.body)
        self.barrier_type.currentIndexChanged.connect(self.ask)
        self.table.row_selected.connect(lambda row: workspace.select_thread(row.thread))

    def question(self, trace: Trace) -> Callable[[], TeamCounters | None]:
        barrier = BarrierType(self.barrier_type.currentIndex())
        return partial(_counters, trace, self.workspace.time, barrier, self._focus.chooser())

    def show_answer(self, trace: Trace, answer: TeamCounters | None) -> None:
        if answer:
            self.team.setText(
                f"b_team_arrived {answer.b_team_arrived:,},  b_arrived {answer.b_arrived:,},  "
                f"b_master_arrived {answer.b_master_arrived:,}  (region {answer.region})"
            )
            self.table.set_rows(answer.members)
            self.table.select_where(lambda row: row.thread == self.workspace.thread_id)
            self.show_body()
        elif trace.clock is Clock.TICKS:
            self.show_hint(
                "No team at the cursor", "Move the cursor into a parallel region of several threads."
            )
        else:
            advice = "OMPT does not report them. Open the program's source and press Run."
            self.show_hint("This trace has no barrier counters", advice)


def _counters(
    trace: Trace, time: int, barrier: BarrierType, choose: Callable[[list[Team]], Team | None]
) -> TeamCounters | None:
    row = row_at(trace, time)
    team = choose([team for team in teams_at(trace, row).values() if team.size > 1])
    return team_counters(trace, row, team, barrier) if team else None


def _verdict_colour(row: MemberCounters) -> QColor | None:
    if row.verdict is Verdict.WAITING:
        return theme.colours().warning
    return theme.colours().error if row.verdict is Verdict.IMPOSSIBLE else None
