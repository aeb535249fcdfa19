"""Counts from real runs equal the true counts."""

import re
from collections import Counter

import pytest

from inspector.ir.module import parse
from inspector.jobs.run import run
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions, Fault, RunOptions
from inspector.passes.counters.plan import Plan, Way
from inspector.trace.records import Ending
from tests.oracles import SAMPLES, run_tool
from tests.passes.test_against_opt import PROGRAMS, front_end


def counted(program, level, *arguments, **options):
    build_options = BuildOptions(counters=True, optimisation=level, **options)
    return run([program], build_options, RunOptions(arguments=arguments))


def calls(trace):
    arcs = Counter()
    for call in trace.call_counts:
        arcs[trace.sites[call.caller].location.function, trace.sites[call.callee].location.function] += (
            call.count
        )
    return arcs


def lines(trace, program):
    return {line: count for file, line, count in trace.line_counts[0].source if file == str(program)}


@pytest.mark.parametrize(
    ("program", "target"), [("counted.c", "host"), ("counted.c", "s390x"), ("thrown.cpp", "host")]
)
def test_each_line_gets_its_true_count(program, target):
    source = (PROGRAMS / program).read_text().split("\n")
    expected = {
        n: int(runs[1]) for n, line in enumerate(source, 1) if (runs := re.search(r"// Runs (\d+)$", line))
    }
    found = lines(counted(PROGRAMS / program, 0, target=target), PROGRAMS / program)
    assert {line: found[line] for line in expected} == expected


@pytest.mark.parametrize("level", [0, 2])
def test_direct_and_indirect_calls(level):
    trace = counted(PROGRAMS / "counted.c", level, mcount=True)
    assert trace.text_of(1) == "done\n"
    arcs = calls(trace)
    by_callee = Counter(callee for (_, callee) in arcs.elements())
    assert (by_callee["twice"], by_callee["thrice"], by_callee["longjmp"], by_callee["exit"]) == (
        34,
        66,
        5,
        1,
    )
    assert (arcs["main", "classify"], arcs["", "main"], arcs["", "twice"]) == (20, 1, 0)


def test_line_counts_equal_gcovs(tmp_path):
    program = SAMPLES / "programs" / "calls.c"
    run_tool("gcc", "--coverage", program, "-o", tmp_path / "calls")
    run_tool(tmp_path / "calls", cwd=tmp_path)
    report = run_tool("gcov", "--stdout", *tmp_path.glob("*.gcda"), cwd=tmp_path).stdout
    expected = {
        int(line): int(count) for count, line in re.findall(r"^ *(\d+)\*?: *(\d+):", report, re.MULTILINE)
    }
    found = lines(counted(program, 0), program)
    shared = expected.keys() & found.keys()
    assert len(shared) >= 15
    assert {line: found[line] for line in shared} == {line: expected[line] for line in shared}


def test_a_tail_call_stays_a_jump(tmp_path):
    program = tmp_path / "ping.c"
    program.write_text(
        """__attribute__((noinline)) int pong(int);
           __attribute__((noinline)) int ping(int n) { return n ? pong(n - 1) : 0; }
           __attribute__((noinline)) int pong(int n) { return n ? ping(n - 1) : 1; }
           int main(int count, char **words) { return ping(100000 * count); }"""
    )
    trace = counted(program, 2)
    assert calls(trace)["ping", "pong"] == calls(trace)["pong", "ping"] == 50_000
    assert trace.threads[0].stack_peak < 20_000


def test_the_spanning_tree_spares_a_counter_for_each_block():
    plan = Plan(parse(front_end("corners.c", "-O0")))
    for function in plan.functions:
        assert sum(edge.cell is None for edge in function.edges) == len(function.function.blocks)
        assert all(edge.cell is None for edge in function.edges if edge.way is Way.LEAK)


def test_inlined_diagnostics_overflow_a_small_thread_though_nothing_fails():
    program = SAMPLES / "programs" / "small_stack.c"
    cured = counted(program, 2, "24", "call")
    assert (cured.findings, cured.outcome.ending, calls(cured)["worker", "twice"]) == ([], Ending.EXITED, 1)

    faulty = counted(program, 2, "24", "call", faults=(Fault.INLINE_DIAGNOSTICS,))
    (finding,) = faulty.findings
    assert finding.kind is FindingKind.STACK_OVERFLOW
    assert "find_or_add_target" in finding.message
    assert "counter runtime" not in faulty.text_of(2)

    kept_apart = counted(
        program, 2, "24", "call", faults=(Fault.INLINE_DIAGNOSTICS,), noinline=("report_failure",)
    )
    assert kept_apart.findings == []
