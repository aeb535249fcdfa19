"""Running the two faults on the s390x machine shows what they break."""

from collections import Counter

from inspector.analysis.findings import trace_findings
from inspector.jobs.run import run
from inspector.model.options import BuildOptions, Fault
from inspector.resource_files import resource_path
from tests.systemz.compilers import PROGRAMS


def run_s390x(program, **options):
    trace = run([program], BuildOptions(target="s390x", **options))
    return trace, {finding.kind for finding in trace_findings(trace)}


def call_graph(trace):
    arcs = Counter()
    for call in trace.call_counts:
        arcs[tuple(trace.sites[site].location.function for site in (call.caller, call.callee))] += call.count
    return arcs


def test_mcount_after_the_prologue_loses_the_callers():
    trace, kinds = run_s390x(PROGRAMS / "fib.c", optimisation=0, mcount=True)
    assert (call_graph(trace)["main", "fib"], call_graph(trace)["fib", "fib"], kinds) == (1, 176, set())
    trace, kinds = run_s390x(
        PROGRAMS / "fib.c", optimisation=0, mcount=True, faults=(Fault.MCOUNT_AFTER_PROLOGUE,)
    )
    assert (trace.text_of(1), kinds) == ("55\n", {"mcount-contract"})
    assert (call_graph(trace)["main", "fib"], call_graph(trace)["fib", "fib"]) == (0, 0)


def test_a_hook_in_a_naked_function_clobbers_its_argument():
    example = resource_path("examples", "naked.c")
    trace, kinds = run_s390x(example, tsan=True)
    assert (trace.text_of(1), kinds) == ("identity(42) = 42\n", set())
    trace, kinds = run_s390x(example, tsan=True, faults=(Fault.INSTRUMENT_NAKED,))
    assert (trace.outcome.exit_code, kinds) == (1, {"naked-instrumented"})
    assert trace.text_of(1).startswith("identity(42) = ")
