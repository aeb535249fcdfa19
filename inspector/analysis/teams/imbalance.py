"""How long threads wait at each barrier, and for whom."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.analysis.teams.barrier import barrier_site, name_barrier
from inspector.analysis.teams.columns import keyed
from inspector.analysis.teams.passages import Passages, passages
from inspector.analysis.teams.words import locations_of
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import Kind, State
from inspector.trace.records import Clock
from inspector.trace.table import Column
from inspector.trace.times import format_time
from inspector.trace.trace import Trace, rows_by_key
from inspector.wording import counted

# Less than either of these is not worth a finding. Both are of the wait of an average member.
LEAST_SHARE_OF_RUN = 0.1
LEAST_WAIT = {Clock.TICKS: 100_000, Clock.NANOSECONDS: 5_000_000}


@dataclass
class BarrierCost:
    """All passages through one barrier of the source. A wait leaves out the tasks run meanwhile."""

    name: str
    site: int
    waits: Column  # by thread id, beyond the shortest wait of each passage
    arrivals: Column  # by thread id
    times_last: Column  # by thread id
    worst_loss: int = -1
    worst_time: int = 0  # just before the last arrival of the costliest passage

    def __repr__(self) -> str:
        return f"<BarrierCost of {self.name}: {self.lost:,} lost, most of all to thread {self.straggler}>"

    @property
    def passages(self) -> int:
        return int(self.times_last.sum())

    @property
    def lost(self) -> int:
        return int(self.waits.sum())

    @property
    def mean_wait(self) -> int:
        """Of a member, over all passages: what perfect balance would save."""
        return self.lost * self.passages // int(self.arrivals.sum())

    @property
    def straggler(self) -> int:
        """Of the threads that were ever last, the one that waited least at a passage, on average."""
        is_longest, mean_waits = self.waits == self.waits.max(), self.waits / self.arrivals.clip(min=1)
        return int(np.lexsort([-self.times_last, mean_waits, is_longest, self.times_last == 0])[0])

    def widened(self, thread_count: int) -> "BarrierCost":
        columns = np.array([self.waits, self.arrivals, self.times_last])
        waits, arrivals, times_last = np.pad(columns, ((0, 0), (0, thread_count - len(self.waits))))
        return replace(self, waits=waits, arrivals=arrivals, times_last=times_last)


def barrier_costs(trace: Trace, span: tuple[int, int] | None = None) -> list[BarrierCost]:
    """The costliest first. With `span`, only passages whose last arrival lies in it."""
    return add_costs([], trace, range(len(trace.events)), span)


def add_costs(
    earlier: list[BarrierCost], trace: Trace, rows: range, span: tuple[int, int] | None = None
) -> list[BarrierCost]:
    """Of the passages that are released in these rows."""
    last = len(trace.events) - 1
    thread_count = len(trace.threads)
    costs = {cost.name: cost.widened(thread_count) for cost in earlier}
    for batch in passages(trace, last):
        waits, stragglers, releases = _waits(trace, batch, last)
        finished = (releases >= rows.start) & (releases < rows.stop)
        threads, first = batch.events["thread"], batch.starts
        moments = np.maximum.reduceat(batch.events["time"], first)
        chosen = finished & (moments >= span[0]) & (moments <= span[1]) if span else finished
        losses = np.add.reduceat(waits, first)
        sites = np.where(batch.joins[first], batch.fork_sites[first], batch.events["site"][first])
        named = np.where(batch.joins[first], 0, batch.events["value"][first])
        groups = np.where(chosen, keyed(named << 6 | batch.events["detail"][first], sites), -1)
        for (group, own), (_, arrivals) in zip(
            rows_by_key(groups), rows_by_key(batch.spread(groups)), strict=True
        ):
            if group < 0:
                continue
            site = barrier_site(trace, int(sites[own[0]]), int(named[own[0]]))
            name = name_barrier(trace, int(batch.events["detail"][first[own[0]]]), site)
            if name not in costs:
                costs[name] = BarrierCost(name, site, *np.zeros((3, thread_count), np.int64))
            cost = costs[name]
            np.add.at(cost.waits, threads[arrivals], waits[arrivals])
            cost.arrivals += np.bincount(threads[arrivals], minlength=thread_count)
            cost.times_last += np.bincount(stragglers[own], minlength=thread_count)
            worst = own[losses[own].argmax()]
            if losses[worst] > cost.worst_loss:
                cost.worst_loss, cost.worst_time = int(losses[worst]), max(int(moments[worst]) - 1, 0)
    return sorted(costs.values(), key=lambda cost: -cost.lost)


def shows_imbalance(trace: Trace) -> bool:
    """A Check does not: its probes cost time, and it delays threads on purpose."""
    return trace.clock is not Clock.ORDER and not trace.is_race_checked


def imbalance_findings(trace: Trace, costs: list[BarrierCost] | None = None) -> list[Finding]:
    if not shows_imbalance(trace):
        return []
    costs = barrier_costs(trace) if costs is None else costs
    least = max(LEAST_WAIT[trace.clock], LEAST_SHARE_OF_RUN * trace.end_time)
    return [_finding(trace, cost) for cost in costs if cost.mean_wait >= least]


def _finding(trace: Trace, cost: BarrierCost) -> Finding:
    straggler, longest = cost.straggler, int(cost.waits.argmax())
    often = f" in {cost.times_last[straggler]:,} of {counted(cost.passages, 'passage')}" * (cost.passages > 1)
    saving = min(cost.mean_wait / trace.end_time, 1)
    others = [thread for thread in np.flatnonzero(cost.arrivals).tolist() if thread != straggler]
    return Finding(
        FindingKind.LOAD_IMBALANCE,
        Severity.WARNING,
        f"Threads wait {format_time(trace.clock, cost.lost)} in all at {cost.name}, where thread {straggler} "
        f"comes last{often}. Even work would shorten the run by up to {saving:.0%}.",
        locations_of(trace, [cost.site]),
        (straggler, *others),
        cost.worst_time,
        (
            Evidence(f"thread {straggler} is the straggler", (), straggler, cost.worst_time),
            Evidence(
                f"thread {longest} waits longest, {format_time(trace.clock, int(cost.waits[longest]))}",
                (),
                longest,
                cost.worst_time,
            ),
        ),
    )


def _waits(trace: Trace, batch: Passages, last: int) -> tuple[Column, Column, Column]:
    """Each arrival's needless wait; each passage's straggler, and the row of its release."""
    first_ends = np.minimum.reduceat(batch.ends, batch.starts)
    releases = batch.spread(first_ends.clip(max=last))
    waits = trace.events["time"][releases] - batch.events["time"] - _task_time(trace, batch, releases)
    waits -= batch.spread(np.minimum.reduceat(waits, batch.starts))
    stragglers = np.maximum.reduceat(np.where(waits == 0, np.arange(len(waits)), 0), batch.starts)
    return waits, batch.events["thread"][stragglers], first_ends


def _task_time(trace: Trace, batch: Passages, releases: Column) -> Column:
    """How long each thread ran tasks between its arrival and the release."""
    busy = np.zeros(len(releases), np.int64)
    kinds, bounds = trace.events["kind"], np.array([batch.begins.min(), releases.max()], np.uint32)
    if not (kinds[bounds[0] : bounds[1]] == Kind.TASK_SCHEDULE.value).any():
        return busy
    for thread, own in rows_by_key(batch.events["thread"]):
        track = trace.tracks[thread].events["row"]
        rows = track[slice(*np.searchsorted(track, bounds))]
        switches = rows[kinds[rows] == Kind.TASK_SCHEDULE.value]
        if len(switches):
            running = trace.events["state"][switches[:-1]] != State.BARRIER.value
            total = np.append(0, np.cumsum(np.diff(trace.events["time"][switches]) * running))
            first, end = (
                np.searchsorted(switches, batch.begins[own]),
                np.searchsorted(switches, releases[own]),
            )
            busy[own] = np.where(end > first, total[end - 1] - total[first.clip(max=len(total) - 1)], 0)
    return busy
