"""The recorded depth against what the program measures with its own stack pointer."""

import pytest

from inspector.model.finding import FindingKind
from inspector.trace.records import Ending
from inspector.trace.stacks import call_stack_at_row
from tests.engine.support import PROGRAMS, TARGETS, simulate
from tests.oracles import libomp_flags, run_tool
from tests.support import marked_line

CASES = [
    ("recursion", 50),
    ("exception", 50),
    ("longjmp", 50),
    ("alloca", 70_000),
    ("tail", 100_000),
    ("leap", 0),
]


def rows_of(trace, function):
    stack = trace.tracks[1].stack
    names = [trace.sites[site].location.function for site in stack["site"].tolist()]
    return [row for row, name in enumerate(names) if name == function]


def depth_in(trace, function):
    return int(trace.tracks[1].stack["depth"][rows_of(trace, function)[0]])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("how", "size"), CASES)
def test_depth_is_the_stack_pointers(how, size, target):
    trace = simulate("depths.cpp", how, size, target=target)
    # A frame's address lies somewhere within the frame.
    slack = depth_in(trace, "start") + 200
    assert abs(depth_in(trace, "bottom") - int(trace.text_of(1))) <= slack
    assert trace.threads[1].stack_peak >= depth_in(trace, "bottom")
    (row,) = rows_of(trace, "afterwards")
    frames = call_stack_at_row(trace, 1, row)
    assert [frame.function.function for frame in frames[:2]] == ["afterwards", "start"]
    assert depth_in(trace, "afterwards") < 1000


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_probes_change_no_frame(compiler, tmp_path):
    real = ["g++"] if compiler else ["clang++-22", *libomp_flags()]
    run_tool(*real, "-O2", "-fopenmp", PROGRAMS / "depths.cpp", "-o", tmp_path / "depths")
    trace = simulate("depths.cpp", "recursion", 50, compiler=compiler and "g++")
    assert trace.text_of(1) == run_tool(tmp_path / "depths", "recursion", 50).stdout


@pytest.mark.parametrize("target", TARGETS)
def test_what_a_library_call_uses_is_in_the_plot_and_the_peak(target):
    trace = simulate("depths.cpp", "library", 0, target=target)
    assert depth_in(trace, "snprintf") > depth_in(trace, "format") + 1000
    assert trace.threads[1].stack_peak == depth_in(trace, "snprintf")


@pytest.mark.parametrize("target", TARGETS)
def test_an_overflow_names_its_cause_and_one_run_measures_the_whole_need(target):
    roomy = simulate("depths.cpp", "recursion", 200, target=target)
    tight = simulate("depths.cpp", "recursion", 200, target=target, stack_size=64 << 10)
    (finding,) = tight.findings
    assert (roomy.findings, finding.kind, finding.threads) == ([], FindingKind.STACK_OVERFLOW, (1,))
    assert tight.threads[1].stack_peak == roomy.threads[1].stack_peak > 200_000
    for part in ("in descend", "the limit is 65536", "OMP_STACKSIZE", "start > descend ("):
        assert part in finding.message
    assert "guard page" not in finding.message
    assert finding.evidence[0].stack[1].line == marked_line(PROGRAMS / "depths.cpp", "descend")


@pytest.mark.parametrize(("how", "size"), [("leap", 0), ("alloca", 100_000)])
def test_a_frame_that_jumps_the_guard_page_is_flagged(how, size):
    (finding,) = simulate("depths.cpp", how, size, stack_size=32 << 10).findings
    assert "jumps over the guard page" in finding.message


def test_endless_recursion_ends_the_run():
    trace = simulate("depths.cpp", "recursion", 2_000_000_000)
    (finding,) = trace.findings
    assert (finding.kind, trace.outcome.ending) == (FindingKind.STACK_OVERFLOW, Ending.CRASHED)
    assert "at least" in finding.message


@pytest.mark.parametrize("target", TARGETS)
def test_a_region_is_called_from_its_directive(target):
    trace = simulate("depths.cpp", "recursion", 1, target=target)
    deepest = trace.tracks[0].stack["level"].tolist().index(2)
    region, _main = call_stack_at_row(trace, 0, deepest)
    assert region.called_from.line == marked_line(PROGRAMS / "depths.cpp", "region")
