"""Where the optimiser made one call of two, a finding names the right line or both."""

from functools import cache
from threading import Thread
from time import monotonic, sleep

import pytest

import inspector
from inspector.jobs.record import Recording
from inspector.trace.events import Kind, State
from tests.directives.support import PROGRAMS, options
from tests.oracles import libomp_flags, run_tool
from tests.support import marked_line

MERGED = PROGRAMS / "merged.c"
CASES = ("locks", "mutexes", "criticals", "barriers", "copies", "apart", "mirrored")


def arguments(case, way):
    return str(CASES.index(case)), str(way)


def named_lines(trace, case):
    """Where the finding says that thread 1 stands."""
    (finding,) = (each for each in inspector.findings(trace) if each.kind in ("deadlock", "crash"))
    stack = next(each.stack for each in finding.evidence if each.thread == 1)
    innermost = next(frame for frame in stack if frame.line)
    lines = {each.line for each in innermost.candidates()}
    assert lines <= {each.line for each in finding.locations}
    assert lines <= marks(case, 1, 2)
    return lines


def marks(case, *ways):
    return {marked_line(MERGED, f"{case} {way}") for way in ways}


def run(case, way, job=inspector.run, **build):
    return job([MERGED], options(**build), inspector.RunOptions(arguments=arguments(case, way)))


@pytest.mark.parametrize("case", ["locks", "mutexes", "criticals", "copies"])
def test_a_call_that_clang_merged_names_both_lines(case):
    assert named_lines(run(case, 2), case) == marks(case, 1, 2)


def test_also_on_s390x():
    assert named_lines(run("locks", 2, target="s390x"), "locks") == marks("locks", 1, 2)


@pytest.mark.parametrize("way", [1, 2])
def test_a_call_that_gcc_merged_names_both_lines(way):
    assert named_lines(run("mirrored", way, compiler="gcc"), "mirrored") == marks("mirrored", 1, 2)


@pytest.mark.parametrize(
    ("case", "job", "compiler"),
    [
        ("apart", inspector.run, None),
        ("apart", inspector.run, "gcc"),
        ("barriers", inspector.run, None),  # the call passes its line to the runtime
        ("locks", inspector.check, None),  # a Check merges none
    ],
)
def test_one_line_is_named_where_it_is_known(case, job, compiler):
    assert named_lines(run(case, 2, job, compiler=compiler), case) == marks(case, 2)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    @cache
    def build(compiler):
        program = tmp_path_factory.mktemp("real") / "merged"
        run_tool(compiler, "-O2", "-g", "-fopenmp", MERGED, *libomp_flags(), "-o", program)
        return program

    return build


def record(program, case, way):
    """Stops it once both threads wait."""
    recording = Recording([str(program), *arguments(case, way)], program.with_suffix(".irtrace"))
    worker = Thread(target=recording.execute)
    worker.start()
    deadline = monotonic() + 120
    try:
        while worker.is_alive() and monotonic() < deadline and waiting(recording.trace.snapshot()) < 2:
            sleep(0.05)
    finally:
        recording.stop()
        worker.join()
    return inspector.open(program.with_suffix(".irtrace"))


def waiting(trace):
    last_states = dict(zip(trace.events["thread"].tolist(), trace.events["state"].tolist(), strict=True))
    return sum(state in (State.LOCK, State.BARRIER) for state in last_states.values())


@pytest.mark.parametrize(
    ("compiler", "case"),
    [
        ("clang-22", "locks"),
        ("clang-22", "mutexes"),
        ("clang-22", "barriers"),
        ("clang-22", "copies"),
        ("gcc", "mirrored"),
    ],
)
@pytest.mark.parametrize("way", [1, 2])
def test_a_recording_names_the_line_that_ran(real, compiler, case, way):
    assert named_lines(record(real(compiler), case, way), case) >= marks(case, way)


def test_gccs_forks_are_placed_at_their_directive(real):
    trace = record(real("gcc"), "apart", 1)
    (fork,) = trace.events["site"][trace.events["kind"] == Kind.PARALLEL_BEGIN]
    assert trace.sites[fork].location.line == marked_line(MERGED, "region")
