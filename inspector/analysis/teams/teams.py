"""The teams that exist at one moment."""

from collections import defaultdict

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.teams.barrier import Barrier, barrier_at
from inspector.analysis.teams.event import Event, events_at
from inspector.analysis.teams.index import fork_sites, index_of
from inspector.trace.events import split_membership
from inspector.trace.trace import Trace

SENTINEL = "~0"  # libomp's `t_pkfn` in root and serialized teams


class Member(Struct, frozen=True):
    number: int
    thread: int
    task: int  # its implicit task


class Team(Struct, frozen=True):
    """A region and the team that runs it. Region 0 stands for all that is outside any region."""

    region: int
    id: int | None  # None, like `microtask`, if the producer cannot see it
    microtask: str | None
    parent: int | None  # a region
    level: int
    size: int
    primary: int  # the thread that forked it
    since: int  # the time of the fork
    site: int  # of the fork
    league: bool
    members: tuple[Member, ...]  # those that have begun and not yet left, by number
    barrier: Barrier | None  # the latest one that a member is at
    requested: int = 0  # threads


def teams_at(trace: Trace, row: int) -> dict[int, Team]:
    """By region. A team comes after its parent."""
    index = index_of(trace)
    fork_rows = index.regions.open_at(row)
    placed = zip(events_at(trace, fork_rows), fork_sites(trace, fork_rows).tolist(), strict=True)
    forks = {event.subject: event._replace(site=site) for event, site in placed}
    identities = {event.subject: event for event in reversed(events_at(trace, index.teams.open_at(row)))}
    tasks_of_region, tasks_of_thread = defaultdict(list), defaultdict(list)
    for task in events_at(trace, index.members.open_at(row)):
        if task.subject in forks or not task.subject:
            tasks_of_region[task.subject].append(task)
            tasks_of_thread[task.thread].append(task)
    latest_arrivals = _latest_arrivals(trace, row)
    roots = _members(tasks_of_region[0])
    teams = {0: Team(0, *_identity(trace, identities.get(0)), None, 0, 1, 0, 0, 0, False, roots, None)}
    for region, fork in forks.items():
        if not region:
            continue
        outer = [task.subject for task in tasks_of_thread[fork.thread] if task.row < fork.row]
        parent = teams.get(outer[-1] if outer else 0, teams[0])
        tasks = tasks_of_region[region]
        barrier = None
        if region in latest_arrivals:
            threads = [task.thread for task in tasks]
            barrier = barrier_at(trace, latest_arrivals[region], row, threads, fork.site)
        teams[region] = Team(
            region,
            *_identity(trace, identities.get(region)),
            parent.region,
            parent.level + 1,
            max((split_membership(task.value)[1] for task in tasks), default=fork.value & 0xFFFF),
            fork.thread,
            fork.time,
            fork.site,
            bool(fork.detail),
            _members(tasks),
            barrier,
            fork.value,
        )
    return teams


def last_team_at_barrier(trace: Trace, row: int) -> Team | None:
    """The team of the latest arrival, as it was then, with that barrier as it stands at `row`."""
    begins, _ = index_of(trace).arrivals.until(row)
    if not len(begins):
        return None
    team = teams_at(trace, int(begins[-1])).get(int(trace.events["subject"][begins[-1]]))
    if team is None or team.barrier is None:
        return None
    threads = [member.thread for member in team.members]
    return replace(team, barrier=barrier_at(trace, len(begins) - 1, row, threads, team.site))


def _latest_arrivals(trace: Trace, row: int) -> dict[int, int]:
    """By region, the last open arrival. It is at the latest barrier, though some may be leaving another."""
    index = index_of(trace)
    positions = index.arrivals.overlapping(row, row)
    regions = trace.events["subject"][index.arrivals.until(row)[0][positions]]
    order = np.argsort(index.ordinals(row)[positions], kind="stable")
    return dict(zip(regions[order].tolist(), positions[order].tolist(), strict=True))


def _members(tasks: list[Event]) -> tuple[Member, ...]:
    members = (Member(split_membership(task.value)[2], task.thread, task.value >> 32) for task in tasks)
    return tuple(sorted(members, key=lambda member: member.number))


def _identity(trace: Trace, event: Event | None) -> tuple[int | None, str | None]:
    if event is None:
        return None, None
    site = trace.sites[event.site]
    return event.value, (site.location.function or f"{site.address:#x}") if event.site else SENTINEL
