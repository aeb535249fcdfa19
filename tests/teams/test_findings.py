"""Lock orders, imbalance, return addresses and barrier counters."""

from dataclasses import replace

import numpy as np
import pytest

from inspector.analysis.findings import trace_findings
from inspector.analysis.teams import index, passages, spans
from inspector.analysis.teams.imbalance import barrier_costs
from inspector.jobs.open import open_trace
from inspector.model.options import Fault
from tests.oracles import SAMPLES
from tests.teams.runs import case, found, line, lines_of, recorded, sample
from tests.teams.synthetic import ROUND, barrier_rounds

LOGS = sorted((SAMPLES / "ompt").glob("*/*.log"))


def test_an_inversion_that_did_not_bite_gives_the_lines_that_archer_gives():
    (finding,) = trace_findings(sample("lock_order.c"))
    assert finding.kind == "lock-order"
    assert lines_of(finding) == [25, 32, 24, 31]
    assert [evidence.thread for evidence in finding.evidence] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "threads"),
    [
        ("inversion", (0, 1)),
        ("philosophers", (0, 1, 2, 3, 4)),
        ("task_inversion", (0,)),
        ("many_accounts", (0, 1)),
    ],
)
def test_a_cycle_of_lock_orders_is_reported_once(name, threads):
    (finding,) = found(case(name), "lock-order")
    assert finding.threads == threads
    assert lines_of(finding) == [line("nest inner"), line("nest outer")]


@pytest.mark.parametrize(
    "name", ["gated_inversion", "one_thread_inversion", "try_inversion", "reader_inversion"]
)
def test_an_inversion_that_cannot_deadlock_is_not_reported(name):
    assert trace_findings(case(name)) == []


def test_lock_orders_are_found_on_real_libomp(tmp_path):
    assert len(found(recorded("inversion", tmp_path), "lock-order")) == 1
    assert not found(recorded("gated_inversion", tmp_path), "lock-order")


def test_imbalances_are_ranked_by_time_lost_and_name_the_straggler():
    findings = trace_findings(case("two_imbalances"))
    assert [(lines_of(each), each.threads[0]) for each in findings] == [
        ([line("costlier")], 2),
        ([line("cheaper")], 1),
    ]


@pytest.mark.parametrize("name", ["balanced", "tasks_at_barrier", "team_shrinks_and_grows"])
def test_even_work_tasks_run_in_a_barrier_and_tiny_runs_are_no_imbalance(name):
    assert trace_findings(case(name)) == []


def test_waits_equal_those_that_uftrace_reports():
    trace = open_trace(SAMPLES / "uftrace/imbalance.chrome.json")
    cost = barrier_costs(trace)[0]
    assert (cost.waits / 1e6).tolist() == pytest.approx([180, 120, 60, 0], abs=1)
    assert (cost.passages, cost.straggler) == (3, 3)


def test_the_straggler_is_not_the_thread_that_waited_longest():
    """Thread 0 came last by a hair at two passages, and waited long at the third."""
    cost = barrier_costs(open_trace(SAMPLES / "uftrace/imbalance.chrome.json"))[0]
    cost = replace(cost, waits=np.array([900, 10, 400, 400]), times_last=np.array([2, 1, 0, 0]))
    assert cost.straggler == 1


def test_a_log_with_no_times_has_a_straggler_but_no_imbalance():
    trace = open_trace(SAMPLES / "ompt/llvm22/imbalance.clang.log")
    (cost,) = (cost for cost in barrier_costs(trace) if cost.passages == 3)
    assert cost.times_last.tolist() == [0, 0, 0, 3]
    assert trace_findings(trace) == []


def test_a_range_keeps_only_the_passages_in_it():
    (cost,) = barrier_costs(barrier_rounds(4, 10), (2 * ROUND, 5 * ROUND))
    assert cost.passages == 3


@pytest.mark.parametrize("name", ["philosophers", "in_single", "two_imbalances", "task_family"])
def test_findings_do_not_depend_on_where_the_strides_fall(name, monkeypatch):
    expected = trace_findings(case(name))
    for module in (spans, index, passages):
        monkeypatch.setattr(module, "STRIDE", 5)
    assert expected and trace_findings(case(name).snapshot()) == expected


@pytest.mark.parametrize("log", LOGS, ids=lambda log: f"{log.parent.name}/{log.stem}")
def test_the_legitimate_nulls_of_real_logs_raise_no_alarm(log):
    assert not found(open_trace(log), "bad-codeptr")


def test_a_null_put_into_a_real_log_is_found(tmp_path):
    log = tmp_path / "nulled.log"
    log.write_text((SAMPLES / "ompt/llvm22/sections.gcc.log").read_text().replace("0x40118f", "(nil)"))
    (finding,) = found(open_trace(log), "bad-codeptr")
    assert "is null in 3 work end (loop dynamic) events" in finding.message


def test_the_gomp_fault_is_found_from_the_events():
    assert not found(sample("sections.c", "gcc"), "bad-codeptr")
    faulty = found(sample("sections.c", "gcc", (Fault.GOMP_RETURN_ADDRESS,)), "bad-codeptr")
    assert {
        (each.message.split(" in ")[0], each.message.split(" work ")[1].split()[0]) for each in faulty
    } == {
        ("codeptr_ra is null", "begin"),
        ("codeptr_ra points into the runtime", "begin"),
        ("codeptr_ra points into the runtime", "end"),
    }


def test_stale_counters_are_found_in_the_threads_that_rejoin():
    (finding,) = trace_findings(case("team_shrinks_and_grows", faults=(Fault.STALE_BARRIER_COUNTERS,)))
    assert finding.kind == "barrier-counters"
    assert sorted(finding.threads) == [2, 3, 4, 5, 6, 7]
    assert lines_of(finding) == [line("resized")]
    assert "b_worker_arrived = 2 while b_team_arrived = 4" in finding.message
