"""The runtime outlives programs that break its rules, and counts to the end of 64 bits."""

import pytest

from inspector.analysis.findings import trace_findings
from inspector.model.finding import FindingKind
from tests.openmp.support import simulate


def run(kind, compiler=None, **build):
    return simulate("misuse.c", compiler, {"optimisation": 2, **build}, arguments=(kind,))


@pytest.mark.parametrize("race_probes", [False, True])
@pytest.mark.parametrize("kind", ["barrier_in_tasks", "destroyed_lock"])
def test_a_wait_that_misuse_made_endless_is_a_deadlock(kind, race_probes):
    findings = trace_findings(run(kind, race_probes=race_probes))
    assert FindingKind.DEADLOCK in {finding.kind for finding in findings}


def test_waiters_that_time_out_leave_the_others_in_order():
    assert run("timeouts").text_of(1) == "0 1 3 "


def test_a_program_goes_on_after_the_longest_sleeps():
    assert run("long_sleeps").text_of(1) == "awake"


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_loops_of_nearly_two_to_the_64_iterations_are_shared_out_exactly(compiler):
    assert run("huge_loops", compiler).text_of(1) == f"{2**64 - 10:x} {7 << 61:x} {2**64 - 10:x}"
