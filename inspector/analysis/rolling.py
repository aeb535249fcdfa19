"""Analyses a run that is too long to keep, a window at a time, in bounded memory.

After each window only what later events can refer to is kept, such as the open regions and the held locks.
"""

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from inspector.analysis.findings import EVENT_ANALYSES
from inspector.analysis.stack.advice import StackNeed
from inspector.analysis.teams.deadlock import with_deadlock
from inspector.analysis.teams.imbalance import BarrierCost, add_costs, imbalance_findings, shows_imbalance
from inspector.analysis.teams.lock_order import LockOrders
from inspector.analysis.teams.remainder import last_row_without_tasks, remainder, without_late_calls
from inspector.model.finding import Finding
from inspector.trace.events import EVENT, count_regions
from inspector.trace.records import Digest, Ending, Outcome
from inspector.trace.trace import Batch, Trace

WINDOW = 1 << 18  # rows of events and stacks


class RollingAnalysis:
    def __init__(self, trace: Trace, most_events: int) -> None:
        """Goes on from `trace`, which it leaves alone."""
        self._trace, self._most_events = trace.snapshot(), most_events
        self._window = WINDOW
        self._first_row, self._since = 0, -1  # the row and the time at which this window begins
        self._events, self._regions = len(trace.events), count_regions(trace.events)
        self._findings: list[Finding] = []
        self._lock_orders = LockOrders()
        self._deepest_calls: dict[int, int] = {}
        # Stack sizes and imbalance need each tree of tasks whole. A Check gives neither.
        self._measures = shows_imbalance(trace)
        self._costs: list[BarrierCost] = []
        self._stack_need = StackNeed()

    def extend(self, batch: Batch) -> None:
        if self._trace.row_count > self._window or len(self._trace.events) > self._most_events:
            self._roll()
        events = np.frombuffer(batch.events, EVENT)
        self._events += len(events) + batch.omitted_events
        self._regions += count_regions(events)
        self._trace.extend(replace(batch, output=[]))

    def digest(self) -> Digest:
        """Once the run has ended."""
        trace = self._trace
        self._analyse(trace, len(trace.events) - 1)
        advice = self._stack_need.advice(trace) if self._measures else None
        findings = [
            *with_deadlock(trace, trace.reported),
            *self._findings,
            *map(self._without_lost_stacks, self._lock_orders.findings(trace)),
            *imbalance_findings(trace, self._costs),
        ]
        return Digest(findings, self._events, self._regions, self._deepest_calls, to_builtins(advice))

    def _roll(self) -> None:
        trace = self._trace
        last = len(trace.events) - 1
        row = last_row_without_tasks(trace) if self._measures else last
        if last - row > self._most_events // 2:
            row, self._measures = last, False
        if row >= self._first_row:
            as_if_ended = trace.snapshot()
            as_if_ended.outcome = Outcome(Ending.EXITED, 0)
            self._analyse(as_if_ended, row)
            self._trace = remainder(as_if_ended, row)
            self._trace.outcome = None
            self._first_row = len(self._trace.events) - (last - row)
            self._since = int(trace.events["time"][row])
        # A program may make millions of calls and no event.
        self._note_calls(self._trace)
        self._trace = without_late_calls(self._trace)
        self._window = max(WINDOW, 2 * self._trace.row_count)

    def _analyse(self, trace: Trace, last: int) -> None:
        """What was kept of earlier windows lacks its surroundings, so it is not judged again."""
        known = {(each.kind, frozenset(each.locations)) for each in self._findings}
        self._findings += [
            each
            for analysis in EVENT_ANALYSES
            for each in analysis(trace)
            if (each.time or 0) >= self._since and (each.kind, frozenset(each.locations)) not in known
        ]
        self._lock_orders.note(trace)
        self._note_calls(trace)
        if self._measures:
            rows = range(self._first_row, last + 1)
            self._costs = add_costs(self._costs, trace, rows)
            self._stack_need.note(trace, rows)

    def _note_calls(self, trace: Trace) -> None:
        for thread, track in enumerate(trace.tracks):
            deepest = int(track.stack["level"].max(initial=0))
            self._deepest_calls[thread] = max(deepest, self._deepest_calls.get(thread, 0))
        if self._measures:
            self._stack_need.first_calls.note(trace)

    def _without_lost_stacks(self, finding: Finding) -> Finding:
        evidence = (
            each if (each.time or 0) > self._since else replace(each, stack=each.stack[:1])
            for each in finding.evidence
        )
        return replace(finding, evidence=tuple(evidence))
