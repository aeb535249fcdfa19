"""The safe size holds on both real runtimes when the work falls to other threads than in the run."""

import os
import resource
from functools import cache
from pathlib import Path

import pytest
from msgspec import to_builtins

from inspector.analysis.stack.advice import stack_advice
from inspector.jobs.report import report
from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from tests.oracles import run_tool, tool
from tests.support import build_on_libomp, write
from tests.teams.test_rolling import replayed, tiny_windows  # noqa: F401

PROGRAM = Path(__file__).parent / "programs" / "any_thread.c"
# With probes, a frame that jumps the guard page fails at once and not by luck.
FLAGS = ("-O2", "-fstack-clash-protection")


def measured(case, threads=2, compiler=None):
    return run([PROGRAM], BuildOptions(compiler=compiler), RunOptions(threads=threads, arguments=(case,)))


@pytest.fixture(scope="module")
def real_program(tmp_path_factory):
    @cache
    def build(compiler):
        program = tmp_path_factory.mktemp("real") / "program"
        if compiler is None:
            return build_on_libomp(PROGRAM, program, *FLAGS)
        run_tool(compiler, "-fopenmp", *FLAGS, PROGRAM, "-o", program)
        return program

    return build


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize(
    ("case", "threads"),
    [
        *((case, 2) for case in ("critical", "ticket", "static", "lock_from_below", "nested", "barrier")),
        ("once_from_below", 2),
        ("single_from_below", 2),
        ("throttled", 4),
        ("masked", 1),
        ("chain", 1),
    ],
)
def test_the_size_holds_whichever_thread_gets_the_work(case, threads, compiler, real_program):
    size = stack_advice(measured(case, threads, compiler and tool(compiler))).size
    assert 300_000 < size < 1_400_000
    for team_size in (2, 4, 16):
        settings = {
            "OMP_STACKSIZE": f"{size}B",
            "OMP_NUM_THREADS": str(team_size),
            "OMP_WAIT_POLICY": "passive",
        }
        for arguments in ([case], [case, "late"]):
            run_tool(real_program(compiler), *arguments, env=os.environ | settings)


def test_the_advice_names_the_team_sizes_that_it_holds_for():
    result = report(measured("nested", 5))
    assert str(result.summary.stack_advice).endswith(" KiB for teams of 2 and 5 threads, as in this run")
    assert to_builtins(result)["summary"]["stack_advice"]["team_sizes"] == (2, 5)


def test_a_chain_of_tasks_that_wait_by_tail_calls_is_not_counted_many_times():
    assert 480_000 < stack_advice(measured("chain", 4, tool("gcc"))).size < 600_000


def test_an_untied_task_may_start_in_another_tasks_wait():
    assert stack_advice(measured("untied")).size > 600_000


def test_the_initial_thread_gets_a_size_too_if_the_work_would_not_fit_it(tmp_path):
    text = PROGRAM.read_text().replace("void) { below(300,", "void) { below(20000,")
    program, executable = write(tmp_path, "a.c", text), tmp_path / "a"
    limits = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, limits[1]))
    try:
        trace = run([program], run_options=RunOptions(threads=2, arguments=("critical", "late")))
        assert stack_advice(measured("critical")).initial_size is None
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, limits)
    advice = stack_advice(trace)
    assert trace.threads[0].stack_peak < 100_000
    assert f"`ulimit -s {advice.initial_size >> 10}`" in str(advice)
    build_on_libomp(program, executable, *FLAGS)
    settings = os.environ | {"OMP_STACKSIZE": f"{advice.size}B", "OMP_NUM_THREADS": "1"}
    for size, works in ((advice.initial_size, True), (8 << 20, False)):
        result = run_tool("prlimit", f"--stack={size}", executable, "critical", env=settings, check=False)
        assert (result.returncode == 0) == works


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize(
    "case",
    [
        "nested",
        "barrier",
        "throttled",
        "untied",
        "task_then_wait",
        "wait_then_task",
        "lock_later",
        "once_from_below",
        "throttled_later",
    ],
)
def test_windows_give_the_size_that_the_whole_run_does(case, compiler, tiny_windows):  # noqa: F811
    whole = measured(case, 3, compiler and tool(compiler))
    assert stack_advice(whole).size > 600_000
    for windows in (5, 60):
        windowed = replayed(whole, windows)
        assert len(windowed.events) < len(whole.events)
        assert stack_advice(windowed).size == stack_advice(whole).size


def test_a_program_that_fails_gets_no_advice():
    assert stack_advice(measured("failure")) is None


def test_deeper_serial_work_hides_nothing_once_the_stack_rows_thin_out():
    assert stack_advice(measured("after_many_calls")).size > 300_000


def test_a_shared_librarys_thread_local_data_counts(tmp_path):
    library = write(tmp_path, "data.c", "__thread char data[500000]; char *get(void) { return data; }")
    run_tool("gcc", "-shared", "-fPIC", library, "-o", tmp_path / "libdata.so")
    program = write(tmp_path, "a.c", "char *get(void);\nint main(void) {\n#pragma omp parallel\nget();\n}")
    trace = run([program], BuildOptions(libraries=("data",), library_folders=(str(tmp_path),)))
    assert 500_000 < stack_advice(trace).size < 550_000
