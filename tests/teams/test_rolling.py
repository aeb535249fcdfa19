"""A run that is analysed a window at a time gives what the whole trace gives."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

from inspector.analysis import keeping, rolling
from inspector.analysis.findings import trace_findings
from inspector.jobs.build import build
from inspector.jobs.open import open_trace
from inspector.jobs.report import report
from inspector.jobs.run import Run, run
from inspector.model.finding import FindingKind
from inspector.model.options import Fault, RunOptions
from inspector.trace import irtrace
from inspector.trace.trace import Batch, Trace
from tests.support import write
from tests.teams.runs import CASES, case

NAMES = re.findall(r"CASE\((\w+)\),", CASES.read_text())
OPENMP_PROGRAMS = CASES.parents[2] / "openmp" / "programs"


def rows(table, start, end):
    part = np.empty(end - start, table.row_type)
    for name in table.names:
        part[name] = table[name][start:end]
    return part.tobytes()


def replayed(whole, batch_count, keeps_events=False):
    trace = Trace(whole.clock, whole.producer)
    trace.build, trace.run_options = whole.build, whole.run_options
    keeper, sent = keeping.Keeper(trace, keeps_events), [0] * len(whole.tracks)
    keeper.add(Batch(threads=whole.threads, sites=whole.sites[1:], facts=whole.facts))
    bounds = np.unique(np.linspace(0, len(whole.events), batch_count + 1).astype(int)).tolist()
    for start, end in zip(bounds, bounds[1:], strict=False):  # noqa: RUF007
        time = int(whole.events["time"][end - 1]) if end < len(whole.events) else whole.end_time
        batch = Batch(time=time, events=rows(whole.events, start, end), mutex_names=whole.mutex_names)
        for thread, track in enumerate(whole.tracks):
            first, sent[thread] = sent[thread], int(track.stack["time"].searchsorted(time, "right"))
            batch.stacks[thread] = rows(track.stack, first, sent[thread])
        keeper.add(batch)
    keeper.add(Batch(findings=whole.reported, gaps=whole.gaps, outcome=whole.outcome))
    return trace


@pytest.fixture
def tiny_windows(monkeypatch):
    """Every batch is a window."""
    roll = rolling.RollingAnalysis._roll

    def always(self):
        roll(self)
        self._window = 0

    monkeypatch.setattr(keeping, "_ROWS_OF_A_SHORT_RUN", 0)
    monkeypatch.setattr(rolling, "WINDOW", 0)
    monkeypatch.setattr(rolling.RollingAnalysis, "_roll", always)


def gist(trace):
    result = report(trace)
    findings = {(each.kind, each.severity, frozenset(each.locations)) for each in result.findings}
    whole = [each.message for each in result.findings if each.kind in ("deadlock", "load-imbalance")]
    return findings, whole, result.verdict, result.threads, replace(result.summary, stack_advice=None)


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize("name", NAMES)
def test_each_case_gives_the_same_report(name, compiler, tiny_windows):
    whole = case(name, compiler)
    windowed = replayed(whole, 7 if compiler else 19)
    assert windowed.digest and gist(windowed) == gist(whole)


@pytest.mark.parametrize("name", ["tasks.c", "teams.c", "worksharing.c", "pthreads.c"])
def test_correct_programs_give_the_same_report(name, tiny_windows):
    whole = run([OPENMP_PROGRAMS / name])
    assert gist(replayed(whole, 40)) == gist(whole)


def test_stale_counters_are_found_in_a_later_window(tiny_windows):
    whole = case("team_shrinks_and_grows", faults=(Fault.STALE_BARRIER_COUNTERS,))
    assert FindingKind.BARRIER_COUNTERS in {finding.kind for finding in trace_findings(replayed(whole, 19))}


def test_the_event_limit_ends_the_recording_and_not_the_checking(monkeypatch, tmp_path):
    whole = case("lock_cycle")
    monkeypatch.setattr(keeping, "EVENT_LIMIT", 5)
    irtrace.save(replayed(whole, 19, keeps_events=True), tmp_path / "cut.irtrace")
    saved = open_trace(tmp_path / "cut.irtrace")
    assert 5 < len(saved.events) < 15 < len(whole.events) == report(saved).summary.events
    deadlock, truncation = trace_findings(saved)
    assert deadlock.message == trace_findings(whole)[0].message
    assert truncation.kind is FindingKind.TRUNCATED_TRACE


CALLS_WITHOUT_EVENTS = """
#include <omp.h>
volatile int sink;
__attribute__((noinline)) int count(int n) { return (n < 2 ? n : count(n - 1) + count(n - 2)) + sink; }
__attribute__((noinline)) int spike(void) { volatile char large[50000]; return large[sink] = count(3); }
int main(void) {
#pragma omp parallel num_threads(2)
  sink = 0 * (count(24) + (omp_get_thread_num() ? 0 : spike()) + count(24));
}
"""


def test_calls_between_two_events_are_not_all_kept(tiny_windows, tmp_path, monkeypatch):
    held, extend = [], rolling.RollingAnalysis.extend
    monkeypatch.setattr(
        rolling.RollingAnalysis,
        "extend",
        lambda self, batch: (extend(self, batch), held.append(self._trace.row_count)),
    )
    built = build([write(tmp_path, "calls.c", CALLS_WITHOUT_EVENTS)])
    whole, rolled = (report(Run(built, RunOptions(), False, keeps).execute()) for keeps in (True, False))
    assert rolled.threads == whole.threads and rolled.summary.stack_advice == whole.summary.stack_advice
    assert whole.summary.safe_stack_size > 50_000
    assert max(held) < 200_000  # of 1.2 million


# The call under the lock is shallower than the one before it, and comes after a million others.
LATE_LOCK = """
volatile int sink;
__attribute__((noinline)) int count(int n) { return (n < 2 ? n : count(n - 1) + count(n - 2)) + sink; }
__attribute__((noinline)) int take(int bytes) { volatile char large[bytes]; return large[sink] = count(1); }
__attribute__((noinline)) void holder(void) {
  volatile char own[30000];
#pragma omp critical
  own[sink] = 0;
}
int main(void) {
  count(28);
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    take(60000);
#pragma omp critical
    take(50000);
    holder();
  }
}
"""


def test_a_report_knows_each_locks_own_depth_after_the_dense_rows(tmp_path):
    built = build([write(tmp_path, "late.c", LATE_LOCK)])
    whole, reported = (report(Run(built, RunOptions(), False, keeps).execute()) for keeps in (True, False))
    assert reported.summary.safe_stack_size == whole.summary.safe_stack_size > 80_000
