"""The runtime's calls race where they touch the program's memory, and order only what they promise to."""

import pytest

from inspector.jobs.run import check, run
from inspector.model.options import S390X, BuildOptions, RunOptions
from tests.oracles import tool
from tests.races.support import PROGRAMS, findings_of, labelled, marked_races

PROGRAM = PROGRAMS / "runtime_accesses.c"


@pytest.mark.parametrize(
    ("compiler", "target", "seed"), [(None, None, 0), ("gcc", None, 3), (None, S390X, 2)]
)
@pytest.mark.parametrize("job", [run, check])
def test_the_calls_do_their_work_and_each_marked_race_is_found(job, compiler, target, seed):
    options = BuildOptions(compiler=compiler and tool(compiler), target=target)
    trace = job([PROGRAM], options, RunOptions(seed=seed))
    assert trace.text_of(1) == "copied 77\nfilled 1010101\nordered 5\ndone\n"
    assert labelled(PROGRAM, trace.findings).keys() == (
        marked_races(PROGRAM).keys() if job is check else set()
    )


def test_fortrans_arguments_and_results():
    program = PROGRAMS / "runtime_accesses.f90"
    findings = findings_of(program, compiler=tool("gfortran"), optimisation=0)
    assert labelled(program, findings).keys() == marked_races(program).keys()
