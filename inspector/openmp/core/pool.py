"""Where a region's team comes from: hot teams, the team pool and the thread pool.

The debugger's barrier counters are zeroed and synchronised here, at the points where libomp does it.
"""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush

from inspector.model.options import Fault
from inspector.openmp.core.state import Process, Team, Thread
from inspector.trace.events import BarrierType, Counter, Kind, State, counter_detail

_TEAM_COUNTERS = (Counter.TEAM_B_ARRIVED, Counter.B_MASTER_ARRIVED, Counter.B_TEAM_ARRIVED)


def serial_team(thread: Thread) -> Team:
    if thread.serial_team is None:
        thread.serial_team = Team(next(thread.process.team_ids), 1)
    return thread.serial_team


def take_team(primary: Thread, size: int, new_worker: Callable[[Thread], Thread]) -> Team:
    process, outer = primary.process, primary.member.region
    in_league = bool(outer.league_size)
    if not outer.depth:
        primary.hot_region = None
    team = primary.hot_teams.get(outer.depth)
    if team is None:
        team = _pooled_team(primary, size) or Team(next(process.team_ids), size)
        if outer.depth < process.settings.hot_levels + in_league:
            primary.hot_teams[outer.depth] = team
    # The outermost hot team trusts the counters of the workers that it keeps.
    trusted = 0 if outer.depth else team.size - 1
    team.size, team.capacity = size, max(size, team.capacity)
    if not (process.settings.keep_hot_threads or in_league):
        _free_threads(process, team, size - 1)
    while len(team.workers) < size - 1 and process.thread_pool:
        team.workers.append(heappop(process.thread_pool)[1])
    reused = len(team.workers)
    team.workers += [new_worker(primary) for _ in range(size - 1 - reused)]
    has_served = team.barriers[BarrierType.FORK_JOIN].has_released
    # A new thread's counters are zero, like those of a new team.
    if arrivals := team.workers[trusted : size - 1 if has_served else min(reused, size - 1)]:
        _synchronise(primary, team, arrivals)
    return team


def keeps_team(primary: Thread, team: Team) -> bool:
    """Whether returning it, and taking it again at the same size, would change nothing."""
    outer = primary.member.region
    return primary.hot_teams.get(0) is team and not (outer.depth or outer.league_size)


def return_team(primary: Thread, team: Team) -> None:
    """At the join, once `primary` is back in the outer region."""
    outer = primary.member.region
    if primary.hot_teams.get(outer.depth) is not team:
        _free_team(primary.process, team)
    elif outer.league_size:
        _synchronise(primary, team, team.workers[team.size - 1 :])


def free_hot_teams(thread: Thread, least_depth: int = 0) -> None:
    thread.hot_region = None
    for depth in [depth for depth in thread.hot_teams if depth >= least_depth]:
        _free_team(thread.process, thread.hot_teams.pop(depth))


def _pooled_team(primary: Thread, size: int) -> Team | None:
    """As in libomp, pooled teams that are too small are thrown away."""
    pool = primary.process.team_pool
    while pool:
        team = pool.pop()
        if team.capacity >= size:
            for barrier in team.barriers:
                if barrier.b_arrived:
                    for counter in _TEAM_COUNTERS:
                        detail = counter_detail(BarrierType(barrier.type), counter)
                        primary.log(Kind.BARRIER_COUNTER, detail, team.id)
                barrier.b_arrived = barrier.b_team_arrived = barrier.b_master_arrived = 0
            return team
    return None


def _free_team(process: Process, team: Team) -> None:
    _free_threads(process, team, 0)
    team.size = 1
    process.team_pool.append(team)


def _free_threads(process: Process, team: Team, keep: int) -> None:
    while len(team.workers) > keep:
        worker = team.workers.pop()
        free_hot_teams(worker)
        heappush(process.thread_pool, (worker.id, worker))


def _synchronise(primary: Thread, team: Team, workers: Iterable[Thread]) -> None:
    reused = team.barriers[BarrierType.FORK_JOIN].has_released
    stale = reused and Fault.STALE_BARRIER_COUNTERS in primary.process.faults
    for worker in workers:
        for barrier_type, barrier in zip(BarrierType, team.barriers, strict=True):
            changes = [(Counter.B_ARRIVED, barrier.b_arrived)]
            if not stale and worker.b_worker_arrived[barrier_type] != barrier.b_team_arrived:
                worker.b_worker_arrived[barrier_type] = barrier.b_team_arrived
                changes.append((Counter.B_WORKER_ARRIVED, barrier.b_team_arrived))
            for counter, value in changes:
                detail = counter_detail(barrier_type, counter)
                primary.log_for(worker, Kind.BARRIER_COUNTER, detail, team.id, value, 0, State.IDLE)
