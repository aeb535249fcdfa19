"""The current barrier: who has arrived, who is awaited, and the trees that they signal along."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtGui import QColor

from inspector.analysis.teams.barrier import Arrival, Barrier, describe_progress, name_barrier
from inspector.analysis.teams.gather import gathered
from inspector.analysis.teams.moment import Moment, moment_at
from inspector.analysis.teams.outline import describe_thread
from inspector.analysis.teams.processes import own_number
from inspector.analysis.teams.teams import Team, last_team_at_barrier, teams_at
from inspector.analysis.teams.words import location_of
from inspector.model.location import Location
from inspector.openmp.patterns import barrier_shapes
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.threads.focus import TeamFocus
from inspector.ui.threads.pattern import Filling, PatternDiagram
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import heading, plain_label
from inspector.ui.widgets.view import control_bar, splitter, stacked
from inspector.ui.workspace import Workspace


class Seat(NamedTuple):
    thread: int
    status: str
    awaited: bool
    waited: int | None
    waited_text: str
    location: Location | None


class Answer(NamedTuple):
    team: Team
    barrier: Barrier
    gathered: set[int]
    seats: list[Seat]


class BarrierPanel(Panel[Answer | None]):
    def __init__(self, workspace: Workspace, focus: TeamFocus) -> None:
        super().__init__(workspace, workspace.time_changed, focus.changed)
        self._focus = focus
        self.title, self.progress = heading(""), plain_label(wrap=True)
        self.gather, self.release = PatternDiagram("Gather tree"), PatternDiagram("Release tree")
        columns: list[Column[Seat]] = [
            Column("Thread", lambda seat: own_number(workspace.trace, seat.thread), numeric=True),
            Column("Status", lambda seat: seat.status, stretch=True, colour=_status_colour),
            Column("Waited", lambda seat: seat.waited, lambda seat: seat.waited_text, numeric=True),
        ]
        self.table = DataTable("Threads at the barrier", columns)
        diagrams = stacked(self.gather, self.release, across=True)
        for diagram in (self.gather, self.release):
            diagram.thread_clicked.connect(workspace.select_thread)
        bar = control_bar(stacked(self.title, self.progress))
        self.title.setMinimumWidth(1)
        stacked(bar, splitter("barrier", (diagrams, 1), (self.table, 1)), into=self.body)
        self.table.row_selected.connect(lambda seat: workspace.select_thread(seat.thread))
        self.table.row_activated.connect(lambda seat: workspace.show_source(seat.location))

    def question(self, trace: Trace) -> Callable[[], Answer | None]:
        return partial(_answer, trace, self.workspace.time, self._focus.chooser())

    def show_answer(self, trace: Trace, answer: Answer | None) -> None:
        if answer is None:
            self.show_hint("No barrier so far", "Move the cursor on, or press ] in the timeline.")
            return
        team, barrier = answer.team, answer.barrier
        name = barrier.name.removeprefix("the ")
        self.title.setText(f"Last passed: {name}" if barrier.released else name[0].upper() + name[1:])
        self.progress.setText(describe_progress(trace, barrier, team.size))
        self.table.set_rows(answer.seats, refit=True)
        self.table.select_where(lambda seat: seat.thread == self.workspace.thread_id)
        self._fill_trees(trace, answer)
        self.show_body()

    def _fill_trees(self, trace: Trace, answer: Answer) -> None:
        team, barrier = answer.team, answer.barrier
        shape = barrier_shapes(trace.facts)[barrier.type]
        threads = {member.number: member.thread for member in team.members}
        numbers = {thread: number for number, thread in threads.items()}
        waiting, working = theme.state_colour(State.BARRIER), theme.state_colour(State.WORKING)
        arrivals = [each for each in barrier.arrivals if each.thread in numbers]
        arrived = {numbers[each.thread]: waiting for each in arrivals}
        left = {numbers[each.thread]: working for each in arrivals if each.left is not None}
        elsewhere = [numbers[each.thread] for each in barrier.elsewhere if each.thread in numbers]
        awaited = {numbers[thread]: working for thread in barrier.awaited}
        awaited |= dict.fromkeys(elsewhere, theme.colours().error)
        signalled = frozenset(numbers[thread] for thread in answer.gathered if thread in numbers)
        first = min((each - own_number(trace, each) for each in numbers), default=0)
        self.gather.set_filling(
            Filling("Gather", shape.gather, threads, team.size, arrived, awaited, signalled, waiting, first)
        )
        self.release.set_filling(
            Filling("Release", shape.release, threads, team.size, left, {}, frozenset(left), working, first)
        )


def _answer(trace: Trace, time: int, choose: Callable[[list[Team]], Team | None]) -> Answer | None:
    moment = moment_at(trace, time)
    at_barriers = [team for team in moment.teams.values() if team.barrier]
    team = choose(at_barriers) or last_team_at_barrier(trace, moment.row)
    if team is None or team.barrier is None:
        return None
    barrier = team.barrier
    if barrier.released and len(team.members) < team.size:  # some have left the region
        whole = teams_at(trace, barrier.arrivals[-1].row).get(team.region, team)
        team = replace(team, members=whole.members)
    seats = [_awaited_seat(trace, moment, thread) for thread in barrier.awaited]
    places = {
        (sync, site): (name_barrier(trace, sync, site), location_of(trace, site))
        for sync, site in {(arrival.sync, arrival.site) for arrival in barrier.arrivals}
    }
    seats += [
        _arrived_seat(trace, moment, barrier, arrival, *places[arrival.sync, arrival.site])
        for arrival in barrier.arrivals
    ]
    return Answer(team, barrier, gathered(trace, team), seats)


def _awaited_seat(trace: Trace, moment: Moment, thread: int) -> Seat:
    state = moment.threads[thread]
    location = location_of(trace, state.wait.site if state.wait else state.site)
    return Seat(thread, f"awaited; {describe_thread(trace, state)}", True, None, "", location)


def _arrived_seat(
    trace: Trace, moment: Moment, barrier: Barrier, arrival: Arrival, name: str, location: Location | None
) -> Seat:
    status = "arrived" if arrival.left is None and not barrier.released else "released"
    if arrival is barrier.arrivals[-1] and not barrier.awaited:
        status += ", last"
    elif status == "arrived" and moment.threads[arrival.thread].state is not State.BARRIER:
        status += ", runs a task"
    if name != barrier.name:
        status += f", but at {name}"
    end = min(
        (each.left for each in (barrier.arrivals[0], arrival) if each.left is not None),
        default=moment.time,
    )
    waited = max(end - arrival.time, 0)
    text = "" if trace.clock is Clock.ORDER else format_time(trace.clock, waited)
    return Seat(arrival.thread, status, False, waited, text, location)


def _status_colour(seat: Seat) -> QColor | None:
    return theme.colours().accent if seat.awaited else None
