"""The debugger's trees as lines of text, which the window and the command line both show."""

from collections.abc import Callable
from dataclasses import dataclass, field

from inspector.analysis.teams.labels import STATE_NAMES
from inspector.analysis.teams.merged_stacks import Branch
from inspector.analysis.teams.moment import Moment, ThreadState, describe_wait
from inspector.analysis.teams.processes import (
    has_several_processes,
    name_own_threads,
    name_process,
    own_number,
    title,
)
from inspector.analysis.teams.tasks import Tasks, TaskState
from inspector.analysis.teams.teams import SENTINEL, Team
from inspector.analysis.teams.words import at_site, location_of, name_site
from inspector.ir.names import demangle
from inspector.model.location import Location
from inspector.trace.events import State
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.wording import counted


@dataclass
class Line:
    """The first cell names it among its siblings."""

    cells: tuple[str, ...]
    location: Location | None = None
    thread: int | None = None
    state: State | None = None
    region: int | None = None
    past: bool = False  # over by now
    children: list["Line"] = field(default_factory=list)


def team_outline(trace: Trace, moment: Moment, ended: Team | None = None) -> list[Line]:
    """A team stands under the thread that forked it. `ended` is shown too if no team is left."""
    root = Line(("Root team", "", _team_facts(moment.teams[0])), region=0)
    workers = {member.thread for team in moment.teams.values() for member in team.members if member.number}
    pool = Line(("Thread pool", "", ""))
    seats: dict[int, Line] = {}
    for thread in moment.threads.values():
        if thread.id not in workers and thread.state is not State.ABSENT:
            seats[thread.id] = _thread_line(trace, thread, 0, "")
            (pool if thread.state is State.IDLE else root).children.append(seats[thread.id])
    for team in list(moment.teams.values())[1:]:
        line = _team_line(trace, team, _team_state(team))
        seats.get(team.primary, root).children.append(line)
        for member in team.members:
            facts = f"number {member.number}, task {member.task}"
            seats[member.thread] = _thread_line(trace, moment.threads[member.thread], team.region, facts)
            line.children.append(seats[member.thread])
    if ended and len(moment.teams) == 1:
        line = _team_line(trace, ended, "ended")
        line.past = True
        line.children = [
            Line(
                (f"Thread {own_number(trace, member.thread)}", "", f"number {member.number}"),
                thread=member.thread,
                past=True,
            )
            for member in ended.members
        ]
        root.children.append(line)
    if has_several_processes(trace):
        return _by_process(trace, root, pool)
    return [root, pool] if pool.children else [root]


def _by_process(trace: Trace, root: Line, pool: Line) -> list[Line]:
    groups: dict[int, Line] = {}
    for line in (*root.children, *pool.children):
        thread = next(each.thread for each in (line, *line.children) if each.thread is not None)
        number = trace.threads[thread].process
        groups.setdefault(number, Line((title(name_process(trace, number)), "", ""))).children.append(line)
    return [groups[number] for number in sorted(groups)]


def describe_thread(trace: Trace, thread: ThreadState) -> str:
    if thread.wait and thread.wait.at_join:
        return "waiting at the end of the region"
    return f"waiting {describe_wait(trace, thread.wait)}" if thread.wait else STATE_NAMES[thread.state]


def lock_outline(trace: Trace, moment: Moment) -> list[Line]:
    lines = []
    for lock in moment.locks.values():
        owners = [hold.thread for hold in lock.owners]
        line = Line((lock.name, f"held by {name_own_threads(trace, owners)}" if owners else "free", ""))
        line.children = [
            Line(
                (
                    f"Thread {own_number(trace, hold.thread)}",
                    verb + at_site(trace, hold.site),
                    f"{when} time {format_time(trace.clock, hold.since)}",
                ),
                location_of(trace, hold.site),
                hold.thread,
                moment.threads[hold.thread].state,
            )
            for verb, when, holds in (("took it", "at", lock.owners), ("waits for it", "since", lock.waiters))
            for hold in holds
        ]
        lines.append(line)
    return lines


def task_outline(trace: Trace, tasks: Tasks) -> list[Line]:
    lines: dict[int, Line] = {}
    roots: list[Line] = []
    for task in tasks.tasks:
        state = str(task.state) + (
            "" if task.thread is None else f" on {name_own_threads(trace, [task.thread])}"
        )
        if task.after:
            state += f": {', '.join(map(str, task.after))}"
        name = f"Task {task.id}" if task.region is None else f"Implicit task {task.id}"
        facts = [name_site(trace, task.site)] * bool(task.site) + list(task.flags)
        line = Line((name, state, ", ".join(facts)), location_of(trace, task.site), task.thread)
        line.past = task.state is TaskState.FINISHED
        (lines[task.parent].children if task.parent in lines else roots).append(line)
        lines[task.id] = line
    if tasks.left_out:
        roots.append(Line((f"and {tasks.left_out:,} more", "", "")))
    return roots


def _symbol(frame: Location) -> str:
    return demangle(frame.function or "?")


def stack_outline(
    trace: Trace, branches: tuple[Branch, ...], name_of: Callable[[Location], str] = _symbol
) -> list[Line]:
    lines = []
    for branch in branches:
        line = Line((title(name_own_threads(trace, branch.threads)), ""), thread=branch.threads[0])
        for frame in branch.frames:
            name = name_of(frame.location) + f" ({frame.repeats:,} deep)" * (frame.repeats > 1)
            place = str(frame.location) if frame.location.line else ""
            line.children.append(Line((name, place), frame.location, branch.threads[0]))
        line.children += stack_outline(trace, branch.branches, name_of)
        lines.append(line)
    return lines


def _team_line(trace: Trace, team: Team, state: str) -> Line:
    name = f"{'League' if team.league else 'Region'} {team.region}{at_site(trace, team.site)}"
    return Line((name, state, _team_facts(team)), location_of(trace, team.site), region=team.region)


def _team_state(team: Team) -> str:
    if team.barrier and not team.barrier.released:
        return f"{len(team.barrier.arrivals):,} of {team.size:,} at a barrier"
    return counted(team.size, "thread")


def _team_facts(team: Team) -> str:
    facts = [f"team {team.id}"] * (team.id is not None) + [f"level {team.level}"]
    if team.microtask == SENTINEL:
        facts.append(f"t_pkfn {SENTINEL} ({'serialized' if team.region else 'root'})")
    elif team.microtask:
        facts.append(f"t_pkfn {demangle(team.microtask)}")
    return ", ".join(facts)


def _thread_line(trace: Trace, thread: ThreadState, region: int, facts: str) -> Line:
    name = f"Thread {own_number(trace, thread.id)}"
    if thread.region != region:
        return Line((name, "", facts), thread=thread.id, region=region)
    location = location_of(trace, thread.wait.site if thread.wait else thread.site)
    return Line((name, describe_thread(trace, thread), facts), location, thread.id, thread.state, region)
