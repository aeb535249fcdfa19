"""Logs lose events and mix up ids. No analysis may fail on one."""

import numpy as np
import pytest

from inspector.analysis.findings import trace_findings
from inspector.analysis.teams.activity import describe_stretch, late_joins, outermost_regions, stretch_at
from inspector.analysis.teams.debugger import debugger_view, describe
from inspector.analysis.teams.event import events_at
from inspector.analysis.teams.imbalance import barrier_costs
from inspector.analysis.teams.labels import describe_operands
from inspector.analysis.teams.teams import last_team_at_barrier
from inspector.analysis.teams.wait_graph import wait_graph
from inspector.trace.events import EVENT
from inspector.trace.trace import Batch, Trace
from tests.teams.runs import case

BASES = ["lock_cycle", "philosophers", "task_family", "in_single", "team_shrinks_and_grows"]


def damaged(trace, seed):
    """With events dropped and repeated, and some of their fields taken from others."""
    random, count = np.random.default_rng(seed), len(trace.events)
    rows = np.repeat(np.arange(count), random.choice([0, 1, 2], count, p=[0.06, 0.92, 0.02]))
    rows = rows[random.integers(count // 4) * (seed % 3 == 0) : random.integers(count // 2, 2 * count)]
    events = np.zeros(len(rows), EVENT)
    for name in EVENT.names:
        events[name] = trace.events[name][rows]
    for name in ("thread", "subject", "value", "state", "site"):
        changed = random.random(len(rows)) < random.choice([0, 0.05])
        events[name][changed] = random.choice(trace.events[name], changed.sum())
    result = Trace(trace.clock, trace.producer)
    result.extend(
        Batch(
            time=trace.end_time,
            threads=trace.threads,
            sites=trace.sites[1:],
            events=events.tobytes(),
            outcome=trace.outcome if seed % 2 else None,
        )
    )
    return result


def read_everything(trace):
    findings = trace_findings(trace)
    barrier_costs(trace), outermost_regions(trace)
    late = late_joins(trace)
    for event in events_at(trace, np.arange(len(trace.events))):
        describe_operands(trace, event)
    for time in np.unique(trace.events["time"][:: len(trace.events) // 4 + 1]).tolist():
        view = debugger_view(trace, time)
        assert describe(trace, view).startswith("At ")
        wait_graph(trace, view.moment), last_team_at_barrier(trace, view.moment.row)
        for thread in view.moment.threads:
            describe_stretch(trace, stretch_at(trace, thread, time, late))
    return findings


@pytest.mark.parametrize("name", BASES)
def test_findings_of_a_damaged_trace_name_only_its_own_threads_and_times(name):
    for seed in range(20):
        trace = damaged(case(name), seed)
        for finding in read_everything(trace):
            assert set(finding.threads) <= set(range(len(trace.threads)))
            assert 0 <= finding.time <= trace.end_time
