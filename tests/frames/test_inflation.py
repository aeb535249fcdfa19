import re

import pytest

from inspector.jobs.stack import try_noinline
from inspector.model.options import BuildOptions, Fault
from tests.frames.support import PROGRAMS, TARGETS, report_of
from tests.oracles import SAMPLES, run_tool, tool
from tests.support import run_inspector

PROGRAM = PROGRAMS / "inflation.c"
EXPECTED = {
    ("inflated_by_abort", "give_up", "last_words", 20000),
    ("inflated_by_stderr", "note", "line", 9000),
    ("inflated_by_unlikely", "rebuild", "table", 5000),
    ("inflated_by_a_negative", "rebuild", "table", 5000),
}
BUILDS = [
    *({"target": target} for target in TARGETS),
    {"compiler": "gcc"},
    {"compiler": "s390x-linux-gnu-gcc"},
    {"compiler_flags": ("-fstack-clash-protection",)},
]


@pytest.mark.parametrize("settings", BUILDS, ids=str)
def test_only_buffers_of_cold_paths_are_flagged(settings):
    tool(settings.get("compiler", "true"))
    report = report_of(PROGRAM, **settings)
    assert {(each.function, each.callee, each.variable, each.size) for each in report.inflations} == EXPECTED
    finding = next(
        each for each in report.findings if each.kind == "frame-inflation" and "give_up" in each.message
    )
    assert "20000 bytes" in finding.message
    assert [place.line for place in finding.locations] == [17, 12]


def test_ir_without_debug_information_names_the_callee_too(tmp_path):
    run_tool(
        "clang-22",
        "-O2",
        "-Xclang",
        "-disable-llvm-passes",
        "-S",
        "-emit-llvm",
        PROGRAM,
        "-o",
        tmp_path / "a.ll",
    )
    found = {
        (each.function, each.callee, each.size)
        for each in report_of(tmp_path / "a.ll", optimisation=2).inflations
    }
    assert ("inflated_by_abort", "give_up", 20000) in found
    assert all(function.startswith("inflated_") for function, _, _ in found)


def test_noinline_gives_the_bytes_back():
    changes = {change.name: change for change in try_noinline([PROGRAM], BuildOptions(), ["give_up"])}
    inflated = changes["inflated_by_abort"]
    assert (inflated.before.frame_bytes > 20000, inflated.after.frame_bytes < 100) == (True, True)
    assert inflated.after.at_least < 100
    assert (changes["give_up"].before, changes["give_up"].after.frame_bytes > 20000) == (None, True)
    assert "inflated_by_stderr" not in changes


@pytest.mark.parametrize("target", TARGETS)
def test_the_counter_runtime_is_inflated_only_under_its_fault(target):
    def found(*faults):
        report = report_of(
            SAMPLES / "programs" / "small_stack.c", target=target, counters=True, faults=faults
        )
        return [(each.callee, each.size) for each in report.inflations]

    assert found() == []
    assert found(Fault.INLINE_DIAGNOSTICS) == [("report_failure", 32768)]


def test_the_command_tries_noinline_for_the_chosen_function_alone():
    printed = run_inspector("stack", PROGRAM, "--try-noinline", "--function", "inflated_by_abort").stdout
    changes = printed.partition("With noinline on give_up:\n")[2].splitlines()
    assert [line.split()[0] for line in changes] == ["inflated_by_abort:", "give_up:"]
    assert re.fullmatch(r".*frame 20,\d+ -> \d+; worst case at least 20,\d+ -> [\w ]+", changes[0])
