"""Locks taken in orders that can deadlock under another schedule."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from inspector.analysis.teams.columns import Rows, among, keyed, sort_order
from inspector.analysis.teams.cycles import edges_on_cycles
from inspector.analysis.teams.event import Event, event_at, events_at
from inspector.analysis.teams.evidence import evidence_at
from inspector.analysis.teams.index import index_of, latest_by_thread
from inspector.analysis.teams.spans import strides
from inspector.analysis.teams.words import at_site, locations_of, name_mutex
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import IMPLICIT_TASK_KINDS, MUTEX_TRIES, Kind, Mutex
from inspector.trace.table import Column
from inspector.trace.trace import Trace
from inspector.wording import sentence

MOST_HELD = 64  # a lock taken while more than these are held is not looked at
_MOST_NESTINGS = 50_000  # distinct ones
_EFFORT_PER_PLACE = 100_000  # steps of the search for a cycle
_MOST_STEPS_TOLD = 4
_NEVER_BLOCK = (*MUTEX_TRIES, Mutex.ORDERED)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_Order = tuple[int, int]  # a mutex that is held, and one that is taken


class _Nesting(NamedTuple):
    """`taken` while `held`, and perhaps others."""

    held: Event
    taken: Event
    gates: frozenset[int]  # every mutex held alone at the time
    actor: tuple[str, int]  # the thread, or the task or chunk that any thread could have run

    @property
    def order(self) -> _Order:
        return self.held.subject, self.taken.subject


def lock_order_findings(trace: Trace) -> list[Finding]:
    last = len(trace.events) - 1
    orders: set[int] = set()
    for outer, inner in _nested_holds(trace, last):
        orders.update(np.unique(_orders(trace, outer, inner)).tolist())
    edges = [(order >> 32, order & 0xFFFFFFFF) for order in orders]
    return _findings(trace, edges, lambda cyclic: _nestings(trace, last, set(), cyclic))


class LockOrders:
    """For a run whose events are dropped as it goes: a late order may reverse an early one."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._nestings: list[_Nesting] = []

    def note(self, trace: Trace) -> None:
        self._nestings += _nestings(trace, len(trace.events) - 1, self._seen)

    def findings(self, trace: Trace) -> list[Finding]:
        edges = [each.order for each in self._nestings]
        return _findings(
            trace, edges, lambda cyclic: [each for each in self._nestings if each.order in cyclic]
        )


def _findings(
    trace: Trace, orders: list[_Order], nestings_of: Callable[[set[_Order]], list[_Nesting]]
) -> list[Finding]:
    cyclic = edges_on_cycles(orders)
    # With very many locks the search is cut short, so the plain inversions are tried first, on their own.
    mutual = {(held, taken) for held, taken in cyclic if (taken, held) in cyclic}
    cycles: list[list[_Nesting]] = []
    for edges in filter(None, (mutual, cyclic if cyclic != mutual else None)):
        cycles += _cycles(trace, nestings_of(edges), [step for cycle in cycles for step in cycle])
    return [_finding(trace, cycle) for cycle in cycles]


def _cycles(trace: Trace, nestings: list[_Nesting], told: list[_Nesting]) -> Iterator[list[_Nesting]]:
    """One for each pair of lines that is in no cycle yet."""
    by_held = defaultdict(list)
    for nesting in nestings:
        by_held[nesting.held.subject].append(nesting)
    effort = Counter({_place(trace, step): _EFFORT_PER_PLACE for step in told})
    for nesting in nestings:
        if effort[place := _place(trace, nesting)] < _EFFORT_PER_PLACE:
            cycle, steps_tried = _cycle_through(nesting, by_held)
            effort[place] += steps_tried
            if cycle:
                effort.update({_place(trace, step): _EFFORT_PER_PLACE for step in cycle})
                yield cycle


def _nested_holds(trace: Trace, last: int) -> Iterator[tuple[Column, Column]]:
    """Pairs of rows at which a thread took one mutex, and then another while it held the first."""
    holds = index_of(trace).holds
    all_begins, all_ends = holds.until(last)
    for piece in strides(last if len(all_begins) else -1):
        positions = holds.overlapping(piece.start - 1, piece.stop - 1)
        threads = trace.events["thread"][all_begins[positions]]
        order = sort_order(threads)
        rows, threads = all_begins[positions[order]], threads[order]
        begins, ends = keyed(threads, rows), keyed(threads, all_ends[positions[order]])
        held = np.arange(len(rows)) - np.searchsorted(np.sort(ends), begins)
        blocks = ~among(trace.events["detail"][rows], _NEVER_BLOCK)
        inner = np.flatnonzero((held > 0) & (held <= MOST_HELD) & (rows >= piece.start) & blocks)
        if len(inner):
            first = np.searchsorted(begins[inner], begins, side="right")
            counts = np.searchsorted(begins[inner], ends) - first
            steps = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
            yield np.repeat(rows, counts), rows[inner[steps]]


def _orders(trace: Trace, outer: Column, inner: Column) -> Column:
    return keyed(trace.events["subject"][outer], trace.events["subject"][inner])


def _nestings(trace: Trace, last: int, seen: set[int], orders: set[_Order] | None = None) -> list[_Nesting]:
    """One for each way, not yet `seen`, in which a thread took two mutexes: in these orders, or in any."""
    held_at: dict[int, Column] = {}
    keys = np.array([held << 32 | taken for held, taken in orders or ()])
    for outer, inner in _nested_holds(trace, last):
        order = sort_order(inner)
        outer, inner = outer[order], inner[order]
        rows, starts = np.unique(inner, return_index=True)
        taken = Rows(trace.events, rows)
        held = np.add.reduceat(_mixed(trace.events["subject"][outer]), starts)
        looks = _mixed(
            _mixed(held + keyed(taken["subject"], taken["site"]).astype(np.uint64)) + taken["thread"]
        )
        is_wanted = np.isin(_orders(trace, outer, inner), keys) | (orders is None)
        wanted = np.flatnonzero(np.logical_or.reduceat(is_wanted, starts))
        ends = np.append(starts[1:], len(inner))
        for position in np.sort(wanted[np.unique(looks[wanted], return_index=True)[1]]):
            if int(looks[position]) not in seen and len(seen) < _MOST_NESTINGS:
                seen.add(int(looks[position]))
                held_at[int(rows[position])] = outer[starts[position] : ends[position]]
    if not held_at:
        return []
    rows = np.array(list(held_at))
    nestings = []
    for event, actor in zip(events_at(trace, rows), _actors(trace, rows, last), strict=True):
        holds = events_at(trace, held_at[event.row])
        gates = frozenset(hold.subject for hold in holds if hold.detail != Mutex.PTHREAD_READ)
        nestings += [
            _Nesting(hold, event, gates, actor)
            for hold in holds
            if hold.subject != event.subject and (orders is None or (hold.subject, event.subject) in orders)
        ]
    return nestings


def _mixed(values: Column) -> Column:
    mixed = (values.astype(np.uint64) + _MIX) * _MIX
    return np.asarray((mixed ^ mixed >> 29) * _MIX)


def _actors(trace: Trace, rows: Column, last: int) -> Iterator[tuple[str, int]]:
    """One thread cannot deadlock with itself, but its tasks and chunks could have gone to others."""
    threads = trace.events["thread"][rows]
    bounds = (Kind.TASK_SCHEDULE, Kind.DISPATCH, Kind.WORK_END, *IMPLICIT_TASK_KINDS)
    contexts = latest_by_thread(trace, *bounds).before(threads, rows)
    tasks = trace.events["subject"][index_of(trace).tasks.until(last)[0]]
    explicit = np.isin(trace.events["subject"][contexts], tasks)
    for thread, row, is_task in zip(threads.tolist(), contexts.tolist(), explicit, strict=True):
        context = event_at(trace, row)
        if row >= 0 and context.kind == Kind.DISPATCH:
            yield "chunk", row
        elif row >= 0 and context.kind == Kind.TASK_SCHEDULE and is_task:
            yield "task", context.subject
        else:
            yield "thread", thread


def _cycle_through(start: _Nesting, by_held: dict[int, list[_Nesting]]) -> tuple[list[_Nesting], int]:
    """The shortest whose steps can all be under way at once: by different actors, behind no common lock.

    Also gives the number of steps tried.
    """
    paths, reached = deque([[start]]), {start.taken.subject}
    tried = 0
    while paths:
        path = paths.popleft()
        for step in by_held.get(path[-1].taken.subject, ()):
            tried += 1
            if step.taken.subject in reached or not _blocks(step, path[-1]):
                continue
            if any(_exclude(step, other) for other in path):
                continue
            if step.taken.subject != start.held.subject:
                reached.add(step.taken.subject)
                paths.append([*path, step])
            elif _blocks(start, step):
                return [*path, step], tried
    return [], tried


def _exclude(one: _Nesting, other: _Nesting) -> bool:
    if one.actor == other.actor or not one.gates.isdisjoint(other.gates):
        return True
    return one.taken.thread == other.taken.thread and "thread" in (one.actor[0], other.actor[0])


def _blocks(holder: _Nesting, taker: _Nesting) -> bool:
    return not holder.held.detail == taker.taken.detail == Mutex.PTHREAD_READ


def _place(trace: Trace, nesting: _Nesting) -> tuple[str, str]:
    return at_site(trace, nesting.held.site), at_site(trace, nesting.taken.site)


def _finding(trace: Trace, cycle: list[_Nesting]) -> Finding:
    clauses: list[str] = []
    evidence: list[Evidence] = []
    for step in cycle[:_MOST_STEPS_TOLD]:
        held, taken = (name_mutex(trace, event.subject, event.detail) for event in (step.held, step.taken))
        who = f"thread {step.taken.thread}"
        if step.actor[0] != "thread":
            who = f"{'a task' if step.actor[0] == 'task' else 'a chunk of work'} on {who}"
        clauses.append(f"{who} takes {taken}{at_site(trace, step.taken.site)} while it holds {held}")
        for event, text in ((step.held, f"{who} takes {held}"), (step.taken, f"and then {taken}")):
            evidence.append(evidence_at(trace, text, event.thread, event.time, event.site))
    if len(cycle) > _MOST_STEPS_TOLD:
        clauses.append(f"and so on, round a cycle of {len(cycle)} locks")
    return Finding(
        FindingKind.LOCK_ORDER,
        Severity.WARNING,
        f"{sentence('; '.join(clauses))} If these ever overlap, they deadlock. Take the locks in one order.",
        locations_of(trace, [step.taken.site for step in cycle] + [step.held.site for step in cycle]),
        tuple(sorted({step.taken.thread for step in cycle})),
        cycle[0].taken.time,
        tuple(evidence),
    )
