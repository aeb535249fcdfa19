"""A timer's signal ends the waits that it would end on the real system."""

import pytest

from inspector.analysis.findings import trace_findings
from inspector.jobs.run import run
from inspector.model.options import S390X, BuildOptions, RunOptions
from tests.openmp.support import PROGRAMS, real_build, run_real

WAITS = ("spin", "team", "semaphore", "sleep", "interval", "cancelled", "value", "callback")
BUILDS = {"run": BuildOptions(), "check": BuildOptions(race_probes=True), "s390x": BuildOptions(target=S390X)}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("wait", WAITS)
def test_the_output_is_the_real_one_and_nothing_is_found(wait, build):
    trace = run([PROGRAMS / "timers.c"], BUILDS[build], RunOptions(arguments=(wait,)))
    assert [finding.message for finding in trace_findings(trace) if finding.severity == "error"] == []
    assert trace.text_of(1) == run_real(real_build("timers.c", "clang-22"), wait).stdout


@pytest.mark.parametrize("wait", ["watchdog", "nothing"])
def test_a_wait_that_no_handler_ends_is_a_deadlock(wait):
    trace = run([PROGRAMS / "timers.c"], run_options=RunOptions(arguments=(wait,)))
    (finding,) = trace_findings(trace)
    assert finding.kind == "deadlock" and finding.locations[0].file.endswith("timers.c")
