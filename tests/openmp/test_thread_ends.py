"""Threads run their destructors and cleanup handlers as they do on the real runtimes."""

import pytest

from inspector.analysis.findings import trace_findings
from inspector.jobs.run import check
from inspector.model.options import S390X, BuildOptions, RunOptions
from tests.openmp.support import PROGRAMS, real_build, run_real, simulate

ENDINGS = ("return", "thread", "pause", "primary", "worker")


def printed(trace):
    assert (trace_findings(trace), trace.outcome.exit_code) == ([], 0)
    return trace.text_of(1).splitlines()


def real_lines(program, compiler, *arguments, flags=()):
    executable = real_build(program, compiler, *flags, on_libomp=compiler == "clang-22")
    return run_real(executable, *arguments).stdout.splitlines()


@pytest.mark.parametrize("ending", ENDINGS)
def test_destructors_run_in_libomps_order(ending):
    trace = simulate("destructors.cpp", arguments=(ending,))
    real = real_lines("destructors.cpp", "clang-22", ending)
    if ending in ("primary", "worker"):  # after an exit inside a team, libomp now and then ends a worker too
        real = real[: real.index("global 1") + 1]
    assert printed(trace) == real


@pytest.mark.parametrize("ending", ENDINGS)
def test_gccs_code_runs_the_destructors_that_libgomp_does(ending):
    """Its workers end in no fixed order."""
    trace = simulate("destructors.cpp", "gcc", arguments=(ending,))
    assert sorted(printed(trace)) == sorted(real_lines("destructors.cpp", "gcc", ending))


def test_copies_that_the_runtime_made_are_destroyed():
    flags = ("-fnoopenmp-use-tls",)
    trace = simulate("destructors.cpp", build={"compiler_flags": flags}, arguments=("return",))
    assert printed(trace) == real_lines("destructors.cpp", "clang-22", "return", flags=flags)


def test_destructors_run_on_s390x():
    trace = simulate("destructors.cpp", build={"target": S390X}, arguments=("return",))
    assert printed(trace) == real_lines("destructors.cpp", "clang-22", "return")


@pytest.mark.parametrize("ending", ["return", "thread", "pause"])
def test_the_destructors_of_workers_race_with_nothing(ending):
    trace = check([PROGRAMS / "destructors.cpp"], BuildOptions(), RunOptions(arguments=(ending,), seed=1))
    assert "thread_local 3" in printed(trace)


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize("program", ["unwinding.c", "unwinding.cpp"])
def test_pthread_exit_and_exceptions_unwind(program, compiler):
    assert printed(simulate(program, compiler)) == real_lines(program, "gcc")


@pytest.mark.parametrize("compiler", [None, "s390x-linux-gnu-gcc"])
@pytest.mark.parametrize("program", ["unwinding.c"])
def test_they_unwind_on_s390x_with_musls_macros_and_with_glibcs(program, compiler):
    assert printed(simulate(program, compiler, {"target": S390X})) == real_lines(program, "gcc")


def test_a_failed_initialisation_is_ordered_before_the_next():
    assert printed(check([PROGRAMS / "unwinding.cpp"]))[-1] == "done"
