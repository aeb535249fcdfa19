"""What every thread does at one moment, and for whom it waits."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.teams.barrier import name_barrier
from inspector.analysis.teams.event import Event, events_at
from inspector.analysis.teams.index import JOINS, index_of, row_at
from inspector.analysis.teams.teams import Team, teams_at
from inspector.analysis.teams.words import at_site, name_mutex
from inspector.trace.events import MUTEX_TRIES, Kind, Mutex, State, Sync
from inspector.trace.trace import Trace

_AWAITED = {
    Sync.TASKWAIT: "for child tasks",
    Sync.TASKGROUP: "for a task group",
    Sync.REDUCTION: "for a reduction",
    Sync.PTHREAD_BARRIER: "in a pthread barrier",
    Sync.PTHREAD_JOIN: "in a join",
    Sync.PTHREAD_CONDITION: "on a condition variable",
    Sync.SIGNAL: "for a signal",
    Sync.MPI: "in an MPI call",
    Sync.DOACROSS: "for an earlier iteration",
}


class Wait(Struct, frozen=True):
    what: str  # such as "in a barrier" or "for lock a"
    site: int
    awaited: frozenset[int] | None  # all must act first; empty once they have; None if events don't say
    at_join: bool = False
    mutex: int | None = None
    is_tail_call: bool = False  # it has no return address, so `site` is its region's


class ThreadState(Struct, frozen=True):
    id: int
    state: State
    since: int  # the time of its last event
    site: int  # of that event
    region: int  # the innermost
    number: int  # in that region's team
    wait: Wait | None


class Hold(Struct, frozen=True):
    thread: int
    since: int
    site: int


class Lock(Struct, frozen=True):
    mutex: int
    name: str
    owners: tuple[Hold, ...]  # several only for readers
    waiters: tuple[Hold, ...]


class Moment(Struct, frozen=True):
    time: int
    row: int  # of the last event
    teams: dict[int, Team]  # by region
    threads: dict[int, ThreadState]  # those that have begun, by id
    locks: dict[int, Lock]  # those that are held or awaited


def moment_at(trace: Trace, time: int) -> Moment:
    index, row = index_of(trace), row_at(trace, time)
    teams = teams_at(trace, row)
    last_events = events_at(trace, index.last_events.at(row))
    locks = _locks(trace, row, last_events)
    states = {event.thread: event.state for event in last_events}
    barrier_waits = _barrier_waits(teams, states)
    other_waits = {event.thread: event for event in events_at(trace, index.other_waits.open_at(row))}
    seats = {
        member.thread: (team.region, member.number) for team in teams.values() for member in team.members
    }
    late = {
        event.thread for event in events_at(trace, index.members.open_at(row)) if event.subject not in teams
    }
    threads = {}
    for event in last_events:
        state, wait = State(event.state), None
        region, number = seats.get(event.thread, (0, 0))
        if state is not State.ABSENT and event.thread in late and not region:
            state = State.IDLE  # libomp reports that a worker left the join only at the next fork
        elif state is State.BARRIER and (region, event.thread) in barrier_waits:
            wait = barrier_waits[region, event.thread]
        elif state is State.LOCK and event.kind == Kind.MUTEX_ACQUIRE:
            wait = _lock_wait(event, locks[event.subject])
        elif state in (State.BARRIER, State.TASK_WAIT, State.BLOCKED) and event.thread in other_waits:
            wait = _other_wait(trace, other_waits[event.thread], states)
        if wait and region and trace.sites[wait.site].in_runtime and not wait.at_join:
            wait = replace(wait, site=teams[region].site, is_tail_call=True)
        threads[event.thread] = ThreadState(event.thread, state, event.time, event.site, region, number, wait)
    return Moment(time, row, teams, threads, locks)


def describe_wait(trace: Trace, wait: Wait) -> str:
    """Follows "waits", such as `at hang.c:8 in a barrier`."""
    if wait.at_join:
        return f"at {name_barrier(trace, Sync.BARRIER_PARALLEL, wait.site)}"
    place = at_site(trace, wait.site)
    if place and wait.is_tail_call:
        place = f"in the last call of the region begun{place}"
    return f"{place} {wait.what}".lstrip()


def _barrier_waits(teams: dict[int, Team], states: dict[int, int]) -> dict[tuple[int, int], Wait]:
    """By region and thread. A member that runs a task inside the barrier holds it up too."""
    waits = {}
    levels = {member.thread: team.level for team in teams.values() for member in team.members}
    for team in teams.values():
        if team.barrier is None:
            continue
        members = {member.thread for member in team.members}
        forked = {thread for thread in members if levels[thread] > team.level}
        for arrivals in (team.barrier.arrivals, team.barrier.elsewhere):
            waiting = {arrival.thread for arrival in arrivals if states.get(arrival.thread) == State.BARRIER}
            released = any(arrival.left is not None for arrival in arrivals)
            awaited = frozenset(() if released else members - (waiting - forked))
            for arrival in arrivals:
                wait = Wait("in a barrier", arrival.site, awaited, arrival.sync in JOINS)
                waits[team.region, arrival.thread] = wait
    return waits


def _locks(trace: Trace, row: int, last_events: list[Event]) -> dict[int, Lock]:
    owners: dict[int, list[Event]] = defaultdict(list)
    waiters: dict[int, list[Event]] = defaultdict(list)
    for event in events_at(trace, index_of(trace).holds.open_at(row)):
        readers = [
            hold for hold in owners[event.subject] if hold.detail == event.detail == Mutex.PTHREAD_READ
        ]
        owners[event.subject] = [*readers, event]
    for event in sorted(last_events):
        if event.kind == Kind.MUTEX_ACQUIRE and event.state == State.LOCK:
            waiters[event.subject].append(event)
    return {
        mutex: Lock(
            mutex,
            name_mutex(trace, mutex, (owners[mutex] + waiters[mutex])[0].detail),
            tuple(Hold(event.thread, event.time, event.site) for event in owners[mutex]),
            tuple(Hold(event.thread, event.time, event.site) for event in waiters[mutex]),
        )
        for mutex in sorted(owners.keys() | waiters.keys())
    }


def _lock_wait(request: Event, lock: Lock) -> Wait:
    owners = frozenset(hold.thread for hold in lock.owners)
    if request.detail in MUTEX_TRIES:
        owners = frozenset()  # it gives up
    elif request.detail == Mutex.NEST_LOCK and owners == {request.thread}:
        owners = frozenset()
    elif request.detail == Mutex.ORDERED and not owners:
        return Wait("for its turn in an ordered section", request.site, None)
    return Wait(f"for {lock.name}", request.site, owners, mutex=lock.mutex)


def _other_wait(trace: Trace, begin: Event, states: dict[int, int]) -> Wait:
    what = _AWAITED[Sync(begin.detail)]
    if begin.detail == Sync.PTHREAD_JOIN:
        ended = states.get(begin.subject, State.ABSENT) == State.ABSENT
        return Wait(what, begin.site, frozenset(() if ended else [begin.subject]))
    if begin.detail == Sync.PTHREAD_BARRIER and begin.value:
        what += f" that needs {begin.value} threads"
    elif begin.detail == Sync.PTHREAD_CONDITION and begin.subject in trace.mutex_names:
        what = f"on condition variable {trace.mutex_names[begin.subject]}"
    return Wait(what, begin.site, None)
