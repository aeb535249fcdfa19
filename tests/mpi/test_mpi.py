"""Two ranks on the real Open MPI and MPICH."""

import json
from pathlib import Path

import pytest

from tests.oracles import run_tool, tool
from tests.races.support import marked_races
from tests.support import marked_line, run_inspector

PROGRAMS = Path(__file__).parent / "programs"
FAULTY, HALO = PROGRAMS / "faulty.c", PROGRAMS / "halo.F90"
LAUNCHERS = {
    "openmpi": ("--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "2"),
    "mpich": ("-n", "2"),
}


def built(folder, library, source, *flags, wrapper=None):
    """The command that runs it."""
    compiler = tool(f"{wrapper or ('mpicc' if source.suffix == '.c' else 'mpif90')}.{library}")
    result = run_inspector("build", "--", compiler, "-fopenmp", *flags, source, "-o", "program", cwd=folder)
    assert not result.returncode, result.stderr
    return tool(f"mpirun.{library}"), *LAUNCHERS[library], folder / "program"


def checked(*command):
    return json.loads(run_inspector("check", "--json", "--", *command, input="", timeout=120).stdout)


def lines(report, kind):
    found = (each for each in report["findings"] if each["kind"] == kind)
    return {frozenset(place["line"] for place in each["locations"]) for each in found}


@pytest.mark.parametrize("library", LAUNCHERS)
def test_a_correct_program_prints_the_same_and_is_clean(tmp_path, library):
    command = built(tmp_path, library, PROGRAMS / "correct.c")
    report = checked(*command)
    assert report["program"]["stdout"] == run_tool(*command).stdout
    assert report["verdict"] == "clean", report["findings"]


@pytest.mark.parametrize(
    ("library", "level", "misuses"),
    [("mpich", 1, ("any thread", "by luck")), ("openmpi", 2, ["any thread"]), ("mpich", 3, ["collective"])],
)
def test_buffers_race_and_the_level_is_kept(tmp_path, library, level, misuses):
    report = checked(*built(tmp_path, library, FAULTY), level)
    assert lines(report, "data-race") == {*marked_races(FAULTY).values()}
    assert lines(report, "mpi-misuse") == {frozenset([marked_line(FAULTY, each)]) for each in misuses}


def test_a_deadlock_has_each_ranks_line_and_keeps_the_other_findings(tmp_path):
    """As C++, for which Open MPI adds a library whose constructors call the C++ runtime."""
    report = checked(*built(tmp_path, "openmpi", FAULTY, wrapper="mpicxx"), 0, "hang")
    (deadlock,) = (each for each in report["findings"] if each["kind"] == "deadlock")
    waits = [marked_line(FAULTY, f"rank {rank} waits") for rank in (0, 1)]
    assert [place["line"] for place in deadlock["locations"]] == waits
    assert (deadlock["ranks"], len(deadlock["threads"])) == ([0, 1], 2)
    assert "in MPI_Recv from rank 0 with tag 3" in deadlock["message"]
    assert lines(report, "data-race") == {*marked_races(FAULTY).values()}
    assert sorted(map(len, lines(report, "mpi-misuse"))) == [1, 1, 3]  # those that need FUNNELED are one


def test_idle_polling_is_a_wait_unless_it_has_a_time_limit(tmp_path):
    command = built(tmp_path, "mpich", source := PROGRAMS / "polls.c")
    waits = frozenset(marked_line(source, f"rank {rank} waits") for rank in (0, 1))
    assert lines(checked(*command), "deadlock") == {waits}
    assert checked(*command, "gives up")["verdict"] == "clean"


@pytest.mark.parametrize(("library", "binding"), [("openmpi", "-DPLAIN"), ("mpich", "-DF08")])
def test_fortran(tmp_path, library, binding):
    report, text = checked(*built(tmp_path, library, HALO, binding)), HALO.read_text().splitlines()

    def marked(*marks):
        return {frozenset(number for number, line in enumerate(text, 1) if line.endswith(marks))}

    assert report["program"]["stdout"] == "3\n"
    assert lines(report, "data-race") == marked("! receives", "! reads")
    assert lines(report, "mpi-misuse") == marked("! any thread")
