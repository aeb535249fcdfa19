"""Programs print what they print on the real runtimes."""

from functools import cache

import pytest

from inspector.analysis.findings import trace_findings
from inspector.model.finding import FindingKind
from inspector.model.options import S390X
from inspector.trace.events import Kind
from tests.openmp.support import events_of, real_build, run_real, simulate

SIZES = (1, 3, 8, 64)
VARIABLES = {"tasks.c": {"OMP_CANCELLATION": "true"}}


@cache
def real_output(program, compiler, threads, *arguments):
    """On the compiler's own runtime."""
    executable = real_build(program, compiler, on_libomp=compiler == "clang-22")
    return run_real(executable, *arguments, OMP_NUM_THREADS=str(threads), **VARIABLES.get(program, {})).stdout


def output(program, compiler, threads, **options):
    """A correct program also gives the analyses nothing to complain of."""
    trace = simulate(program, compiler, threads=threads, environment=VARIABLES.get(program, {}), **options)
    assert [found for found in trace_findings(trace) if found.kind != FindingKind.LOAD_IMBALANCE] == []
    assert trace.outcome.exit_code == 0
    return trace.text_of(1)


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize("program", ["worksharing.c", "tasks.c"])
def test_every_construct_prints_the_same_through_both_compilers_and_on_both_real_runtimes(program, threads):
    expected = real_output(program, "clang-22", threads)
    assert real_output(program, "gcc", threads) == expected
    assert output(program, None, threads) == expected
    assert output(program, "gcc", threads) == expected


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize("program", ["worksharing.c", "tasks.c"])
def test_big_endian_code_prints_the_same(program, threads):
    assert output(program, None, threads, build={"target": S390X}) == real_output(
        program, "clang-22", threads
    )


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize("program", ["worksharing.c", "tasks.c", "pthreads.c"])
def test_no_schedule_changes_what_a_correct_program_prints(program, compiler, seed):
    assert output(program, compiler, 8, seed=seed) == real_output(program, "clang-22", 8)


@pytest.mark.parametrize("target", [None, S390X])
def test_posix_threads(target):
    assert output("pthreads.c", None, 3, build={"target": target}) == real_output("pthreads.c", "gcc", 3)


def test_the_last_thread_ends_a_program_whose_initial_thread_left():
    assert output("pthreads.c", None, 3, arguments=("leave",)) == real_output("pthreads.c", "gcc", 3, "leave")


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_cxx_objects_exceptions_and_threads(compiler):
    assert output("objects.cpp", compiler, 3) == real_output("objects.cpp", "gcc", 3)


@pytest.mark.parametrize("threads", [1, 8])
def test_fortran(threads):
    assert output("solver.f90", "gfortran", threads) == real_output("solver.f90", "gfortran", threads)


@pytest.mark.parametrize("threads", [1, 8])
def test_the_old_start_entries(threads):
    assert output("old_gomp.c", "gcc", threads) == real_output("old_gomp.c", "gcc", threads)


def test_threadprivate_without_thread_local_storage():
    build = {"compiler_flags": ("-fnoopenmp-use-tls",), "optimisation": 0}
    assert output("worksharing.c", None, 3, build=build) == real_output("worksharing.c", "clang-22", 3)


def test_a_seed_fixes_the_trace_and_another_seed_moves_the_tasks():
    first, again, other = (simulate("tasks.c", seed=seed) for seed in (5, 5, 6))
    assert events_of(first).tobytes() == events_of(again).tobytes()
    runners = [events_of(trace, Kind.TASK_SCHEDULE).thread.tolist() for trace in (first, other)]
    assert runners[0] != runners[1]
