"""Who owns a lock, strict team sizes, and clocks."""

import subprocess
from signal import SIGABRT

import pytest

from inspector.analysis.findings import trace_findings
from inspector.model.finding import FindingKind
from inspector.model.options import S390X
from tests.openmp.support import PROGRAMS, real_build, run_real, simulate
from tests.support import marked_line

VERSION_6 = "-fopenmp-version=60"


def run_strict(case, limit, target=None, **options):
    build = {"compiler_flags": (VERSION_6,), "target": target, "optimisation": 0}
    environment = {"OMP_THREAD_LIMIT": str(limit)}
    return simulate("strict.c", build=build, arguments=(case,), environment=environment, **options)


@pytest.mark.parametrize("case", ["team", "serialized", "task"])
def test_these_cases_hang_on_libgomp(case):
    """It knows a task by its address, and so takes a reused one for the owner."""
    with pytest.raises(subprocess.TimeoutExpired) as hang:
        subprocess.run([real_build("lock_owners.c", "gcc", on_libomp=False), case], timeout=0.5, stdout=-1)
    assert hang.value.stdout in (None, b"count 0\n")


@pytest.mark.parametrize("case", ["team", "serialized", "task", "reused"])
def test_another_task_of_the_owners_thread_waits_for_a_nested_lock(case):
    for compiler, target in ((None, None), ("gcc", None), (None, S390X)):
        trace = simulate("lock_owners.c", compiler, {"target": target}, arguments=(case,))
        (finding,) = trace_findings(trace)
        assert (finding.kind, trace.text_of(1)) == (FindingKind.DEADLOCK, "count 0\n")
        assert finding.locations[0].line == marked_line(PROGRAMS / "lock_owners.c", "waits")


def test_the_owning_task_sets_a_nested_lock_again():
    real = run_real(real_build("lock_owners.c", "gcc", on_libomp=False), "same").stdout
    assert simulate("lock_owners.c", arguments=("same",)).text_of(1) == real == "count 2\ninside\n"


@pytest.mark.parametrize("limit", [2, 4])
@pytest.mark.parametrize("case", ["fatal", "default", "warning"])
def test_a_strict_team_size_ends_the_program_when_libomp_does(case, limit):
    command = [real_build("strict.c", "clang-22", VERSION_6), case]
    real = subprocess.run(command, env={"OMP_THREAD_LIMIT": str(limit)}, capture_output=True, text=True)
    trace = run_strict(case, limit)
    assert trace.text_of(1) == real.stdout
    assert trace.outcome.exit_code == (128 + SIGABRT if real.returncode == -SIGABRT else real.returncode)
    told = trace.text_of(2) + "".join(finding.message for finding in trace.findings)
    assert ("need four" in told) == ("need four" in real.stderr)


@pytest.mark.parametrize(
    ("case", "limit", "target", "cause"),
    [
        ("fatal", 1, S390X, "the thread limit allows 1: need four"),
        ("nested", 64, None, "active levels of nesting allows 1"),
        ("teams", 64, None, "the thread limit allows 2"),
    ],
)
def test_a_strict_team_size_holds_where_libomp_overlooks_it(case, limit, target, cause):
    (finding,) = run_strict(case, limit, target).findings
    assert finding.kind is FindingKind.CRASH
    assert cause in finding.message
    assert finding.locations[0].line == marked_line(PROGRAMS / "strict.c", case)


def test_a_false_if_clause_meets_a_strict_size_which_then_binds_no_later_region():
    assert run_strict("serial", 2).text_of(1) == "team of 1\nteam of 2\n"


def test_the_override_table_comes_before_a_strict_size():
    assert run_strict("fatal", 64, team_overrides=("*=2",)).text_of(1) == "team of 2\n"


@pytest.mark.parametrize("target", [None, S390X])
def test_every_clock_counts_ticks(target):
    lines = simulate("clocks.c", build={"target": target}).text_of(1).splitlines()
    assert lines == ["getrusage 2500", "ftime 2500", "thread 2500", "process 2500", "resolution 1", "rest 0"]
