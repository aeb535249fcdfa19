"""`safe_stack_size`, against the real program on the real libomp."""

import os
from pathlib import Path

import pytest

from inspector.analysis.stack.advice import StackAdvice, stack_advice
from inspector.jobs.run import check, run
from inspector.model.options import BuildOptions, RunOptions
from tests.oracles import SAMPLES, libomp_flags, run_tool

NEEDS = Path(__file__).parent / "programs" / "needs.c"
THREADS = 3
TASKS = "CHAIN=1000"


def measured(defines, compiler=None, seed=0):
    options = BuildOptions(defines=tuple(defines.split()), compiler=compiler)
    return run([NEEDS], options, RunOptions(threads=THREADS, seed=seed))


def safe_stack_size(trace):
    return stack_advice(trace).size


def real_program(defines, folder, compiler="clang-22"):
    flags = [f"-D{define}" for define in defines.split()]
    # With probes, a frame that jumps the guard page fails at once and not by luck.
    run_tool(
        compiler, "-O2", "-fopenmp", "-fstack-clash-protection", *flags, "-c", NEEDS, "-o", folder / "a.o"
    )
    run_tool(compiler, folder / "a.o", *libomp_flags(), "-lomp", "-o", folder / "a")

    def works(size):
        settings = {"OMP_STACKSIZE": f"{size}B", "OMP_NUM_THREADS": str(THREADS)}
        return run_tool(folder / "a", check=False, env=os.environ | settings).returncode == 0

    return works


@pytest.mark.parametrize(
    ("defines", "compiler"),
    [
        ("RECURSION", None),
        ("REDUCTION", None),
        ("THREADPRIVATE", None),
        (TASKS, None),
        (f"{TASKS} TASKGROUP", None),
        ("CHAIN=9000 UNDEFERRED", None),
        ("REDUCTION", "gcc"),
        (TASKS, "gcc"),
    ],
)
def test_the_real_program_works_at_the_size_and_fails_at_15_percent_less(defines, compiler, tmp_path):
    works = real_program(defines, tmp_path, compiler or "clang-22")
    size = safe_stack_size(measured(defines, compiler))
    assert size > 256 << 10
    assert works(size)
    assert not works(size * 85 // 100)


@pytest.mark.parametrize(("defines", "on_one_worker"), [("SINGLE", "RECURSION"), ("SPREAD", TASKS)])
def test_the_size_allows_for_a_worker_getting_all_the_work_whatever_the_schedule(defines, on_one_worker):
    worst = safe_stack_size(measured(on_one_worker))
    for seed in range(3):
        assert safe_stack_size(measured(defines, seed=seed)) == pytest.approx(worst, rel=0.04)


def test_untied_tasks_allow_for_one_worker_taking_every_threads_chain():
    one_chain = safe_stack_size(measured("SPREAD"))
    assert safe_stack_size(measured("EVERY_THREAD")) == pytest.approx(one_chain, rel=0.04)
    assert safe_stack_size(measured("SPREAD UNTIED")) == pytest.approx(one_chain, rel=0.04)
    assert safe_stack_size(measured("EVERY_THREAD UNTIED")) == pytest.approx(THREADS * one_chain, rel=0.04)


@pytest.mark.parametrize("compiler", ["clang-22", "gcc"])
def test_an_object_gets_the_size_that_its_source_does(compiler, tmp_path):
    (tmp_path / "spread").mkdir()
    works = real_program(TASKS, tmp_path, compiler)
    real_program("SPREAD", tmp_path / "spread", compiler)
    for folder in (tmp_path, tmp_path / "spread"):
        size = safe_stack_size(run([folder / "a.o"], run_options=RunOptions(threads=THREADS)))
        assert works(size)
        assert size == pytest.approx(safe_stack_size(measured(TASKS, compiler)), rel=0.07)


def test_the_size_is_printed_unrounded():
    assert str(StackAdvice("OMP_STACKSIZE", 1068 << 10, {})) == "Safe OMP_STACKSIZE: 1068 KiB"


def test_the_parts_explain_the_size():
    advice = stack_advice(measured("THREADPRIVATE"))
    assert sum(advice.parts.values()) == advice.size
    assert advice.parts["thread-local and threadprivate data"] == pytest.approx(400_000, abs=100)


@pytest.mark.parametrize(
    ("program", "setting"), [("small_stack.c", "pthread stack size"), ("calls.c", "ulimit -s")]
)
def test_without_workers_it_is_for_the_threads_that_there_are(program, setting):
    trace = run([SAMPLES / "programs" / program], run_options=RunOptions(arguments=("64", "direct")))
    assert stack_advice(trace).setting == setting


def test_a_check_or_an_unfinished_run_gives_no_advice():
    assert stack_advice(check([NEEDS], BuildOptions(defines=("RECURSION",)))) is None
    assert stack_advice(run([SAMPLES / "programs" / "hang.c"])) is None
