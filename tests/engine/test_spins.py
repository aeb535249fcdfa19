import pytest

from inspector.jobs.run import run
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions, RunOptions
from inspector.trace.records import Ending
from tests.engine.support import PROGRAMS, TARGETS, simulate
from tests.oracles import run_tool
from tests.support import marked_line

WAITS = ["plain", "flush", "yield", "sleep", "nested", "critical"]


@pytest.mark.parametrize("how", [*WAITS, "global", "heap", "stack", "clock", "float", "regions"])
def test_a_loop_that_can_end_does(how):
    trace = simulate("spins.c", how)
    assert (trace.text_of(1), trace.reported) == ("done\n", [])


@pytest.mark.parametrize("target", TARGETS)
def test_a_loop_may_count_in_any_register(target):
    trace = simulate("lone_counters.c", target=target, optimisation=1)
    assert (trace.text_of(1), trace.reported) == ("done\n", [])


@pytest.mark.parametrize(("target", "level"), [("host", 0), ("host", 2), ("s390x", 2)])
@pytest.mark.parametrize("how", WAITS)
def test_a_spin_that_nobody_can_end_is_a_deadlock(how, target, level):
    trace = simulate("spins.c", how, "never", target=target, optimisation=level)
    (finding,) = trace.reported
    assert (finding.kind, trace.outcome.ending) == (FindingKind.DEADLOCK, Ending.HUNG)
    if how not in ("nested", "critical"):  # those laps span functions, and one may be waiting for the lock
        assert finding.threads == (0, 1)
        assert {place.line for place in finding.locations} == {marked_line(PROGRAMS / "spins.c", how)}


def test_a_worker_that_repeats_one_body_is_not_held_back():
    assert simulate("spins.c", "regions").end_time < 100_000_000


@pytest.mark.parametrize("target", TARGETS)
def test_object_files_are_preempted_too(target, tmp_path):
    compiler = "gcc" if target == "host" else "s390x-linux-gnu-gcc"
    run_tool(compiler, "-O1", "-g", "-fopenmp", "-c", PROGRAMS / "spins.c", "-o", tmp_path / "spins.o")
    ended, stuck = (
        run([tmp_path / "spins.o"], BuildOptions(), RunOptions(arguments=arguments))
        for arguments in [("plain",), ("plain", "never")]
    )
    assert ended.text_of(1) == "done\n"
    assert stuck.reported[0].locations[0].line == marked_line(PROGRAMS / "spins.c", "plain")
