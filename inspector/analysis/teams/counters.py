"""libomp's barrier counters, who waits according to them, and when they cannot be right."""

from enum import StrEnum

import numpy as np
from msgspec import Struct

from inspector.analysis.teams.columns import Rows, looked_up
from inspector.analysis.teams.event import event_at
from inspector.analysis.teams.gather import gathered
from inspector.analysis.teams.index import WORKER_ARRIVAL, counter_key, fork_sites, index_of
from inspector.analysis.teams.labels import BARRIER_TYPE_NAMES
from inspector.analysis.teams.spans import STRIDE
from inspector.analysis.teams.teams import Team
from inspector.analysis.teams.words import at_site, locations_of
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import BarrierType, Counter
from inspector.trace.table import Column
from inspector.trace.trace import Trace, rows_by_key
from inspector.wording import name_threads

BUMP = 4  # of `b_arrived`, whose low bits are flags
_ENTRY_BITS = (1 << 30) - 1


class Verdict(StrEnum):
    """What a debugger concludes from a thread's entry counter and `b_team_arrived`."""

    WAITING = "waiting"
    NOT_WAITING = "not waiting"  # not arrived, or being released
    IMPOSSIBLE = "impossible"
    UNKNOWN = "not counted"  # fork/join barriers keep no entry counters


class MemberCounters(Struct, frozen=True):
    number: int
    thread: int
    b_arrived: int  # on the primary thread, the team's
    entries: int  # `b_master_arrived` on the primary thread, `b_worker_arrived` on a worker
    verdict: Verdict


class TeamCounters(Struct, frozen=True):
    region: int
    type: BarrierType
    b_arrived: int
    b_master_arrived: int
    b_team_arrived: int
    members: tuple[MemberCounters, ...]


def team_counters(trace: Trace, row: int, team: Team, barrier: BarrierType) -> TeamCounters | None:
    """None if the trace's producer cannot see them."""
    if team.id is None:
        return None
    counters = (Counter.TEAM_B_ARRIVED, Counter.B_MASTER_ARRIVED, Counter.B_TEAM_ARRIVED)
    keys = np.concatenate([counter_key(np.array([team.id]), barrier, counter) for counter in counters])
    b_arrived, master, whole = _values(trace, _latest(trace, keys, row + 1)).tolist()
    threads = np.array([member.thread for member in team.members], np.int64)
    bumps, entries = (
        _worker_counter(trace, threads, row + 1, barrier, counter).tolist()
        for counter in (Counter.B_ARRIVED, Counter.B_WORKER_ARRIVED)
    )
    gathering = set()
    if team.barrier and team.barrier.type == barrier:
        gathering = {arrival.thread for arrival in team.barrier.arrivals} - gathered(trace, team)
    members = []
    for member, bumped, entered in zip(team.members, bumps, entries, strict=True):
        own = (
            (bumped - BUMP * (member.thread in gathering), entered) if member.number else (b_arrived, master)
        )
        verdict = {0: Verdict.NOT_WAITING, 1: Verdict.WAITING}.get(own[1] - whole, Verdict.IMPOSSIBLE)
        members.append(
            MemberCounters(
                member.number,
                member.thread,
                *own,
                Verdict.UNKNOWN if barrier is BarrierType.FORK_JOIN else verdict,
            )
        )
    return TeamCounters(team.region, barrier, b_arrived, master, whole, tuple(members))


def counter_findings(trace: Trace) -> list[Finding]:
    """No barrier can complete before a worker has begun, so it must begin with its team's counts."""
    index, last = index_of(trace), len(trace.events) - 1
    identities = Rows(trace.events, index.teams.until(last)[0])
    tasks = index.members.until(last if len(identities["subject"]) else -1)[0]
    findings: dict[int, Finding] = {}
    for start in range(0, len(tasks), STRIDE):
        rows = np.asarray(tasks[start : start + STRIDE], np.int64)
        regions = trace.events["subject"][rows]
        teams = looked_up(identities["subject"], identities["value"], regions, -1)
        workers = (trace.events["value"][rows] & 0xFFFF != 0) & (teams >= 0) & (regions != 0)
        rows, teams = rows[workers], teams[workers]
        for barrier in BarrierType:
            own, shared = Counter.B_WORKER_ARRIVED, Counter.B_TEAM_ARRIVED
            if barrier is BarrierType.FORK_JOIN:
                own, shared = Counter.B_ARRIVED, Counter.TEAM_B_ARRIVED
            counts = _worker_counter(trace, trace.events["thread"][rows], rows, barrier, own)
            expected = _values(trace, _latest(trace, counter_key(teams, barrier, shared), rows))
            stale = np.flatnonzero(counts != expected)
            for site, group in rows_by_key(_region_sites(trace, rows[stale], last)):
                if site not in findings:
                    first = stale[group[0]]
                    claim = _claim(barrier, int(counts[first]), int(expected[first]))
                    findings[site] = _finding(trace, rows[stale[group]], site, claim)
    return sorted(findings.values(), key=lambda finding: finding.time or 0)


def _worker_counter(
    trace: Trace, threads: Column, before: Column | int, barrier: BarrierType, counter: Counter
) -> Column:
    """The later of its last arrival and its last re-synchronisation sets it."""
    arrivals = _latest(trace, counter_key(threads, barrier, WORKER_ARRIVAL), before)
    resets = _latest(trace, counter_key(threads, barrier, counter), before)
    packed = _values(trace, arrivals)
    counted = packed >> 32 if counter is Counter.B_ARRIVED else packed >> 2 & _ENTRY_BITS
    return np.where(arrivals > resets, counted, _values(trace, resets))


def _latest(trace: Trace, keys: Column, before: Column | int) -> Column:
    return index_of(trace).counters.before(keys, np.broadcast_to(before, len(keys)))


def _values(trace: Trace, rows: Column) -> Column:
    """A counter that no event has set is 0."""
    return np.where(rows >= 0, trace.events["value"][rows], 0)


def _region_sites(trace: Trace, tasks: Column, last: int) -> Column:
    if not len(tasks):
        return tasks
    forks, regions = index_of(trace).regions.until(last)[0], trace.events["subject"]
    return looked_up(regions[forks], fork_sites(trace, forks), regions[tasks], 0)


def _claim(barrier: BarrierType, count: int, expected: int) -> str:
    if barrier is BarrierType.FORK_JOIN:
        return f"fork/join b_arrived = {count} while the team's is {expected}"
    return f"{BARRIER_TYPE_NAMES[barrier]} b_worker_arrived = {count} while b_team_arrived = {expected}"


def _finding(trace: Trace, tasks: Column, site: int, claim: str) -> Finding:
    first = event_at(trace, tasks[0])
    threads = np.unique(trace.events["thread"][tasks]).tolist()
    others = [thread for thread in threads if thread != first.thread]
    text = f"joins the team of the region{at_site(trace, site)} with {claim}"
    also = f" The same happens to {name_threads(others)}." * bool(others)
    return Finding(
        FindingKind.BARRIER_COUNTERS,
        Severity.ERROR,
        f"Thread {first.thread} {text}. They must be equal, or a debugger cannot tell who waits.{also}",
        locations_of(trace, [site]),
        (first.thread, *others),
        first.time,
        (
            Evidence(
                f"thread {first.thread} joins without being brought into step", (), first.thread, first.time
            ),
        ),
    )
