"""What `stack` takes from outside a function's own code: thread-local data, variables, and other names."""

import os
import signal

import pytest

from inspector.analysis.frames.forked import forked_map
from inspector.jobs.stack import stack
from inspector.model.errors import InputError
from inspector.model.finding import FindingKind, Severity
from inspector.model.options import BuildOptions
from tests.frames.support import report_of, source
from tests.oracles import run_tool, tool
from tests.support import child_processes

THREADPRIVATE = """
static double work[100000];
#pragma omp threadprivate(work)
int main(void) {
#pragma omp parallel
  { volatile char b[40000]; for (int i = 0; i < 40000; i++) b[i] = i; work[b[5]] = 1; }
  return work[3];
}"""
COMMON_BLOCK = """
subroutine {}()
  real(8) :: work(100000)
  common /shared/ work
  !$omp threadprivate(/shared/)
  work(1) = 1
end
"""
ALIASES = """
int old(void) { volatile char b[1000]; b[0] = 1; return b[0]; }
int new(void) { volatile char b[5000]; b[0] = 1; return b[0]; }
int another_name(void) __attribute__((weak, alias("new")));
__asm__(".symver old, f@V1");
__asm__(".symver new, f@@V2");
"""


def overflows(report):
    return [each.severity for each in report.findings if each.kind is FindingKind.STACK_OVERFLOW]


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_threadprivate_data_takes_from_a_workers_stack(compiler, tmp_path):
    path, compiler = source(tmp_path, THREADPRIVATE), compiler and tool(compiler)
    assert overflows(report_of(path, stack_size=800 << 10, compiler=compiler)) == [Severity.ERROR]
    assert overflows(report_of(path, stack_size=900 << 10, compiler=compiler)) == []


def test_a_common_block_counts_once(tmp_path):
    tool("gfortran")
    paths = [source(tmp_path, COMMON_BLOCK.format(name), f"{name}.f90") for name in "ab"]
    assert report_of(*paths).thread_local_bytes == 800_000


@pytest.mark.parametrize(
    ("compiler", "variable", "is_read"),
    [(None, "KMP_STACKSIZE", True), ("gcc", "KMP_STACKSIZE", False), ("gcc", "GOMP_STACKSIZE", True)],
)
def test_the_size_comes_from_the_variables_that_the_runtime_reads(
    compiler, variable, is_read, tmp_path, monkeypatch
):
    monkeypatch.setenv(variable, "800K")
    report = report_of(source(tmp_path, THREADPRIVATE), compiler=compiler and tool(compiler))
    assert bool(overflows(report)) == is_read


@pytest.mark.parametrize(("name", "meant"), [("another_name", "new"), ("f@V1", "old"), ("f@@V2", "new")])
def test_a_function_is_found_by_any_of_its_names(name, meant, tmp_path):
    run_tool("gcc", "-O1", "-c", source(tmp_path, ALIASES), "-o", tmp_path / "a.o")
    (function,) = stack([tmp_path / "a.o"], functions=[name]).functions
    assert meant in (function.name, *function.aliases)
    with pytest.raises(InputError, match="no function f@V3"):
        stack([tmp_path / "a.o"], functions=["f@V3"])


def test_both_constructors_name_one_function(tmp_path):
    path = source(tmp_path, "struct A { A(); int x; }; A::A() : x(1) {}", "a.cpp")
    options = BuildOptions(compiler=tool("g++"))
    assert len(stack([path], options, functions=["_ZN1AC1Ev", "_ZN1AC2Ev"]).functions) == 1


def test_copies_give_their_results_in_order_and_pass_errors_on():
    assert list(forked_map(str, range(1000), 3)) == list(map(str, range(1000)))
    with pytest.raises(ZeroDivisionError):
        list(forked_map(lambda number: 1 / (number - 700), range(1000), 2))


def test_the_death_of_a_copy_is_an_error_and_ends_the_others():
    before = child_processes()
    with pytest.raises(InputError, match=r"died \(Killed\)"):
        list(
            forked_map(lambda number: number == 700 and os.kill(os.getpid(), signal.SIGKILL), range(9000), 2)
        )
    assert child_processes() <= before
