"""A Check judges stacks as a Run of the same program does, though its probes change the frames."""

import json
import re
from pathlib import Path

import pytest

from inspector.analysis.findings import assess
from inspector.jobs import check_stacks
from inspector.jobs.explore import build_for_exploring, explore
from inspector.jobs.run import Run, check, run
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.verdict import Verdict
from tests.oracles import tool
from tests.support import write

SHAPES = Path(__file__).parent / "programs" / "shapes.c"
LARGE_ARRAY = """
program p
  real(8) :: s(8)
  !$omp parallel do
  do i = 1, 8
    if (i == 8) call big(s(i))
  end do
end
subroutine big(s)
  real(8) :: s, work(1500000)
  call random_number(work); s = sum(work)
end
"""


def options(case, depth, stack_size=64 << 10):
    return RunOptions(arguments=(case, str(depth)), stack_size=stack_size)


def needs(findings):
    overflows = [each for each in findings if each.kind is FindingKind.STACK_OVERFLOW]
    return [int(re.search(r"needs \D*(\d+)", each.message)[1]) for each in overflows]


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize(
    ("case", "depth"),
    [
        ("large", 0),
        ("variable", 500_000),
        ("allocating", 5000),
        ("spilling", 30_000),
        ("left", 30_000),
        ("indirect", 5000),
        ("inlining", 5000),
        ("tasks", 1000),
    ],
)
def test_an_overflow_has_the_size_that_a_run_measures(case, depth, compiler):
    arguments = [SHAPES], BuildOptions(compiler=compiler and tool(compiler)), options(case, depth)
    (measured,) = needs(run(*arguments).findings)
    assert needs(check(*arguments).findings) == [pytest.approx(measured, rel=0.03)]


@pytest.mark.parametrize(
    ("case", "compiler", "limit"),
    [("spilling", "gcc", 512 << 10), ("jumping", None, 256 << 10), ("jumping", "gcc", 256 << 10)],
)
def test_what_only_the_probes_cause_is_no_overflow(case, compiler, limit):
    arguments = [SHAPES], BuildOptions(compiler=compiler and tool(compiler)), options(case, 30_000, limit)
    checked = check(*arguments)
    assert run(*arguments).threads[1].stack_peak < limit < checked.threads[1].stack_peak
    assert assess(checked).verdict is Verdict.CLEAN


def test_a_stack_far_from_its_limit_needs_no_second_build(monkeypatch):
    monkeypatch.setattr(check_stacks, "_recounter", lambda *_: pytest.fail("it built the program again"))
    assert assess(check([SHAPES], run_options=options("large", 0, 8 << 20))).verdict is Verdict.CLEAN


def test_a_fortran_workers_array_overflows_in_check_and_explore(tmp_path):
    tool("gfortran")
    program, limit = write(tmp_path, "a.f90", LARGE_ARRAY), RunOptions(stack_size=8 << 20)
    expected = [pytest.approx(12_000_000, rel=0.001)]
    assert needs(check([program], run_options=limit).findings) == expected
    assert needs(explore(build_for_exploring([program]), limit, schedules=2).findings()) == expected


def test_the_flags_of_a_compilation_database_hold_for_the_second_build(tmp_path):
    write(tmp_path, "a.c", SHAPES.read_text().replace("600000", "BYTES"))
    command = {"directory": str(tmp_path), "file": "a.c", "command": "cc -O2 -fopenmp -DBYTES=90000 -c a.c"}
    database = write(tmp_path, "compile_commands.json", json.dumps([command]))
    checked = check([database], run_options=options("large", 0))
    assert needs(checked.findings) == [pytest.approx(90_000, rel=0.01)]


def test_without_the_second_build_a_likely_overflow_leaves_the_check_incomplete(tmp_path):
    program = write(tmp_path, "a.c", SHAPES.read_text())
    built = build_for_exploring([program])
    program.unlink()
    result = assess(Run(built, options("large", 0), interactive=False).execute())
    assert result.verdict is Verdict.INCOMPLETE and "Stacks were not judged" in result.coverage[0].message


def test_threadprivate_data_counts(tmp_path):
    text = "char data[99000];\n#pragma omp threadprivate(data)\n"
    text += "int main() {\n#pragma omp parallel\ndata[1]++;\n}"
    checked = check([write(tmp_path, "a.c", text)], run_options=RunOptions(stack_size=64 << 10))
    assert needs(checked.findings) == [pytest.approx(99_000, rel=0.01)]
