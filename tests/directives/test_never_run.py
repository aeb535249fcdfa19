"""Coverage lists the constructs that never ran, and none that ran."""

import json

import pytest

import inspector
from inspector.analysis.coverage import NEVER_RAN
from tests.directives.support import PROGRAMS, marked, never_ran, options
from tests.support import run_inspector, write

CROSS_GCC = "s390x-linux-gnu-gcc"
BY_TEAM_SIZE = """#include <omp.h>
int count;
int main(int argc, char **argv) {
#pragma omp parallel
  if (omp_get_thread_num() == 2) {
#pragma omp atomic
    count++;
  } else if (argc > 1) {
#pragma omp critical
    count--;
  }
}
"""


@pytest.mark.parametrize(
    ("program", "compiler", "target", "level"),
    [
        *(("constructs.c", compiler, None, level) for compiler in (None, "gcc") for level in range(4)),
        ("constructs.c", None, "s390x", 0),
        ("constructs.c", None, "s390x", 2),
        ("constructs.c", CROSS_GCC, "s390x", 0),
        ("constructs.c", "clang-22", None, 2),
        ("constructs.cpp", None, None, 2),
        ("constructs.cpp", "gcc", None, 2),
        ("constructs.F90", "gfortran", None, 0),
        ("constructs.F90", "gfortran", None, 3),
        ("constructs.f", "gfortran", None, 2),
    ],
)
def test_a_run_lists_exactly_the_constructs_that_never_ran(program, compiler, target, level):
    trace = inspector.run([PROGRAMS / program], options(compiler, target=target, optimisation=level))
    assert never_ran(trace.gaps) == marked(program, "never")


@pytest.mark.parametrize(
    ("program", "compiler"), [("constructs.c", None), ("constructs.c", "gcc"), ("constructs.F90", "gfortran")]
)
def test_so_does_a_check(program, compiler):
    trace = inspector.check([PROGRAMS / program], options(compiler))
    assert never_ran(trace.gaps) == marked(program, "never")


def test_they_are_in_every_form_and_leave_the_verdict_clean(tmp_path):
    source = write(tmp_path, "teams.c", BY_TEAM_SIZE)
    sarif, saved = tmp_path / "out.sarif", tmp_path / "out.irtrace"
    result = run_inspector("check", source, "--threads", "2", "--sarif", sarif, "-o", saved)
    assert result.returncode == 0
    assert f"Coverage: {NEVER_RAN}\n  teams.c:6, teams.c:9\nVerdict: clean" in result.stderr

    (gap,) = json.loads(run_inspector("report", "--json", saved).stdout)["coverage"]
    assert [(place["file"], place["line"]) for place in gap["locations"]] == [
        (str(source), 6),
        (str(source), 9),
    ]
    (note,) = json.loads(sarif.read_text())["runs"][0]["invocations"][0]["toolExecutionNotifications"]
    assert [place["physicalLocation"]["region"]["startLine"] for place in note["locations"]] == [6, 9]


def test_in_a_campaign_one_schedule_that_runs_a_construct_is_enough(tmp_path):
    program = inspector.build_for_exploring([write(tmp_path, "teams.c", BY_TEAM_SIZE)])
    campaign = inspector.explore(program, schedules=2, team_sizes=(2, 3))
    assert never_ran(inspector.coverage(campaign)) == {("teams.c", 9)}


@pytest.mark.parametrize(
    ("program", "compiler"), [("idle.c", None), ("idle.c", "gcc"), ("idle.f90", "gfortran")]
)
def test_a_construct_with_nothing_to_do_has_run(program, compiler):
    trace = inspector.run([PROGRAMS / program], options(compiler))
    assert trace.outcome.exit_code == 0 and trace.build.directives and not never_ran(trace.gaps)


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_files_of_one_name_are_told_apart(compiler, tmp_path):
    body = "int {0}_count;\nvoid {0}(void) {{\n#pragma omp atomic\n  {0}_count++;\n}}\n"
    used, unused = (
        write(tmp_path / f"{name} é", "kérnel.c", body.format(name)) for name in ("used", "unused")
    )
    main = write(tmp_path, "main.c", "void used(void);\nint main(void) { used(); }\n")
    (gap,) = inspector.run([main, used, unused], options(compiler)).gaps
    assert [(place.file, place.line) for place in gap.locations] == [(str(unused), 3)]
