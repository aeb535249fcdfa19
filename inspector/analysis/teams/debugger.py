"""All that a debugger attached to libomp would see at one moment."""

from collections.abc import Iterator

from msgspec import Struct

from inspector.analysis.teams.barrier import describe_progress
from inspector.analysis.teams.counters import TeamCounters, team_counters
from inspector.analysis.teams.labels import BARRIER_TYPE_NAMES
from inspector.analysis.teams.merged_stacks import Branch, merged_stacks
from inspector.analysis.teams.moment import Moment, moment_at
from inspector.analysis.teams.outline import Line, lock_outline, stack_outline, task_outline, team_outline
from inspector.analysis.teams.tasks import Tasks, tasks_at
from inspector.model.location import Location
from inspector.trace.events import BarrierType
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.wording import counted

_DEEPEST_INDENT = 24


class DebuggerView(Struct, frozen=True):
    moment: Moment
    counters: tuple[TeamCounters, ...]  # of each team of several threads, for each barrier type
    tasks: Tasks
    stacks: tuple[Branch, ...]
    sites: dict[int, Location]  # what each `site` above stands for

    def __repr__(self) -> str:
        threads, teams = counted(len(self.moment.threads), "thread"), counted(len(self.moment.teams), "team")
        return f"<DebuggerView at {self.moment.time:,}: {threads}, {teams}>"


def debugger_view(trace: Trace, time: int) -> DebuggerView:
    moment = moment_at(trace, time)
    teams = moment.teams.values()
    counters = [
        team_counters(trace, moment.row, team, barrier)
        for team in teams
        if team.size > 1
        for barrier in BarrierType
    ]
    tasks = tasks_at(trace, moment)
    barriers = [team.barrier for team in teams if team.barrier]
    sites = {team.site for team in teams} | {task.site for task in tasks.tasks}
    sites |= {arrival.site for barrier in barriers for arrival in barrier.arrivals + barrier.elsewhere}
    sites |= {hold.site for lock in moment.locks.values() for hold in lock.owners + lock.waiters}
    sites |= {thread.site for thread in moment.threads.values()}
    sites |= {thread.wait.site for thread in moment.threads.values() if thread.wait}
    return DebuggerView(
        moment,
        tuple(filter(None, counters)),
        tasks,
        merged_stacks(trace, moment),
        {site: trace.sites[site].location for site in sorted(sites)},
    )


def describe(trace: Trace, view: DebuggerView) -> str:
    moment = view.moment
    barriers = [
        Line((f"Region {team.region}", team.barrier.name, describe_progress(trace, team.barrier, team.size)))
        for team in moment.teams.values()
        if team.barrier
    ]
    has_tasks = any(task.region is None for task in view.tasks.tasks)
    sections = {
        "Teams": team_outline(trace, moment),
        "Barriers": barriers,
        "Barrier counters": [_counter_line(counters) for counters in view.counters],
        "Locks": lock_outline(trace, moment),
        "Tasks": task_outline(trace, view.tasks) if has_tasks else [],
        "Call stacks": stack_outline(trace, view.stacks),
    }
    text = [f"At {format_time(trace.clock, moment.time)}"]
    for title, lines in sections.items():
        if lines:
            text += ["", title, *_indented(lines)]
    return "\n".join(text)


def _counter_line(team: TeamCounters) -> Line:
    names = ("b_arrived", "b_master_arrived", "b_team_arrived")
    values = ", ".join(f"{name} {getattr(team, name)}" for name in names)
    line = Line((f"Region {team.region}, {BARRIER_TYPE_NAMES[team.type]}", values))
    for member in team.members:
        own = (
            f"b_arrived {member.b_arrived}, b_worker_arrived {member.entries}" if member.number else "primary"
        )
        line.children.append(Line((f"Thread {member.thread}", own, member.verdict)))
    return line


def _indented(roots: list[Line]) -> Iterator[str]:
    pending = [(1, line) for line in reversed(roots)]
    while pending:
        depth, line = pending.pop()
        name, rest = line.cells[0], "; ".join(filter(None, line.cells[1:]))
        yield "  " * min(depth, _DEEPEST_INDENT) + (f"{name}: {rest}" if rest else name)
        pending += [(depth + 1, child) for child in reversed(line.children)]
