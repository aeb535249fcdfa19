"""Runs of programs/cases.c on the simulated runtime, each made once."""

from functools import cache
from pathlib import Path

from inspector.analysis.findings import trace_findings
from inspector.jobs.record import Recording
from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.progress import no_progress
from tests.oracles import SAMPLES, libomp_flags, run_tool, tool

CASES = Path(__file__).parent / "programs" / "cases.c"


@cache
def case(name, compiler=None, faults=(), environment=()):
    build = BuildOptions(compiler=compiler and tool(compiler), faults=faults)
    return run([CASES], build, RunOptions(arguments=(name,), environment=dict(environment)))


@cache
def sample(name, compiler=None, faults=()):
    build = BuildOptions(compiler=compiler and tool(compiler), faults=faults)
    return run([SAMPLES / "programs" / name], build, RunOptions())


def recorded(name, folder):
    """The case as Debian's Clang builds it, on real libomp."""
    program = folder / "cases"
    if not program.exists():
        run_tool("clang-22", "-O2", "-g", "-fopenmp", CASES, "-o", program, *libomp_flags())
    recording = Recording([str(program), name], folder / f"{name}.irtrace", live=False)
    recording.execute(no_progress)
    return recording.trace


def line(name):
    """The line of cases.c whose comment is `name`."""
    (number,) = (n for n, text in enumerate(CASES.read_text().splitlines(), 1) if f"/* {name} */" in text)
    return number


def found(trace, kind):
    return [finding for finding in trace_findings(trace) if finding.kind == kind]


def lines_of(finding):
    return [location.line for location in finding.locations]
