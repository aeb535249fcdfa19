"""Hangs and barrier mismatches, on the simulated runtime, in real logs and on real libomp."""

import pytest

from inspector.analysis.findings import trace_findings
from inspector.analysis.teams.moment import moment_at
from inspector.analysis.teams.wait_graph import wait_graph
from inspector.jobs.open import open_trace
from inspector.model.finding import Severity
from inspector.trace.records import Ending
from tests.oracles import SAMPLES
from tests.teams.runs import case, found, line, lines_of, recorded, sample

COMPILERS = [None, "gcc"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_skipped_barrier_names_who_waits_and_where_the_others_went(compiler):
    trace = sample("hang.c", compiler)
    (deadlock,), (mismatch,) = found(trace, "deadlock"), found(trace, "barrier-mismatch")
    assert deadlock.threads == (0, 1, 2, 3)
    assert "threads 0 and 2 wait at hang.c:" in deadlock.message
    assert "threads 1 and 3 are at the end of the region begun at hang.c:13" in deadlock.message
    assert lines_of(deadlock)[0] == lines_of(mismatch)[0] == 8


@pytest.mark.parametrize("log", ["llvm19/hang.clang", "llvm22/hang.clang", "llvm22/hang.gcc"])
def test_the_log_of_a_killed_run_is_explained_alike(log):
    (deadlock,) = found(open_trace(SAMPLES / "ompt" / f"{log}.log"), "deadlock")
    assert "threads 0 and 2 wait at 0x40" in deadlock.message
    assert "threads 1 and 3 are at the end of the region" in deadlock.message


def test_a_log_that_stops_before_the_hang_shows_none():
    trace = open_trace(SAMPLES / "ompt/llvm22/hang.clang.buffered.log")
    assert [finding.kind for finding in trace_findings(trace)] == ["truncated-trace"]


@pytest.mark.parametrize(
    ("name", "compiler", "barriers"),
    [
        ("two_barriers", None, ["first of two", "second of two"]),
        ("two_barriers", "gcc", ["first of two", "second of two"]),
        ("merged_barriers", None, ["first merged", "second merged"]),
    ],
)
def test_different_barriers_are_found_though_the_run_finishes(name, compiler, barriers):
    trace = case(name, compiler)
    (mismatch,) = trace_findings(trace)
    assert trace.outcome.ending is Ending.EXITED
    assert (mismatch.kind, mismatch.severity) == ("barrier-mismatch", Severity.ERROR)
    assert sorted(lines_of(mismatch)) == [line(barrier) for barrier in barriers]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "name", ["tail_called_barrier", "duplicated_barrier", "region_in_critical", "after_single"]
)
def test_correct_barriers_raise_no_alarm(name, compiler):
    assert trace_findings(case(name, compiler)) == []


def test_on_real_libomp_only_the_true_mismatch_is_found(tmp_path):
    (mismatch,) = found(recorded("two_barriers", tmp_path), "barrier-mismatch")
    assert sorted(lines_of(mismatch)) == [line("first of two"), line("second of two")]
    for name in ("tail_called_barrier", "duplicated_barrier"):
        trace = recorded(name, tmp_path)
        assert not found(trace, "barrier-mismatch") + found(trace, "bad-codeptr")


@pytest.mark.parametrize("construct", ["single", "masked", "critical"])
def test_a_barrier_reached_through_a_call_names_the_construct_around_it(construct):
    (mismatch,) = found(case(f"in_{construct}"), "barrier-mismatch")
    assert f"from inside the {construct}" in mismatch.message
    assert lines_of(mismatch) == [line("meet"), line(construct)]


def test_a_barrier_inside_gccs_single_is_found_though_its_end_leaves_no_event():
    (mismatch,) = found(case("in_single_no_tail_call", "gcc"), "barrier-mismatch")
    assert "from inside the single" in mismatch.message
    assert lines_of(mismatch)[0] == line("meet and work")


def test_a_lock_cycle_names_each_owner_and_forms_a_cycle_in_the_graph():
    trace = case("lock_cycle")
    (deadlock,) = trace_findings(trace)
    waits, took = f"cases.c:{line('cycle second')}", f"cases.c:{line('cycle first')}"
    assert f"thread 0 waits at {waits} for lock b, which thread 1 took at {took}" in deadlock.message
    assert f"thread 1 waits at {waits} for lock a, which thread 0 took at {took}" in deadlock.message
    assert "thread 2 is at the end of the region" in deadlock.message
    graph = wait_graph(trace, moment_at(trace, trace.end_time))
    edges = {
        (*graph.nodes[e.waiter].threads, *graph.nodes[e.awaited].threads): e.on_cycle for e in graph.edges
    }
    assert edges == {(0, 1): True, (1, 0): True, (2, 0): False, (2, 1): False}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lock_twice", "for lock a, which it took"),
        ("lock_left_behind", "thread 1 has left the region and is idle"),
        ("lost_signal", "in a join for thread 1; thread 1 waits at cases.c:"),
        ("lost_signal", "on condition variable never"),
    ],
)
def test_other_hangs_say_what_is_awaited(name, words):
    (deadlock,) = found(case(name), "deadlock")
    assert words in deadlock.message


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_wait_that_is_a_tail_call_is_placed_by_its_region(compiler):
    (deadlock,) = found(case("tail_called_lock", compiler), "deadlock")
    region = line("tail called lock")
    assert f"in the last call of the region begun at cases.c:{region} for lock a" in deadlock.message
    assert lines_of(deadlock) == [region]


def test_a_spin_is_one_finding_that_also_tells_who_waits_for_the_spinner():
    (deadlock,) = found(case("spin"), "deadlock")
    assert sorted(deadlock.threads) == [0, 1, 2]
    assert f"threads 0 and 2 wait at cases.c:{line('meet')} in a barrier for thread 1" in deadlock.message


@pytest.mark.parametrize("name", ["philosophers", "tasks_at_barrier", "team_shrinks_and_grows"])
def test_no_moment_of_a_correct_run_looks_stuck(name):
    trace = case(name)
    for time in sorted(set(trace.events["time"].tolist()))[:150]:
        assert not [node for node in wait_graph(trace, moment_at(trace, time)).nodes if node.stuck]
