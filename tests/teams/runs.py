"""Runs of programs/cases.c on the simulated runtime, each made once."""

from functools import cache
from pathlib import Path

from inspector.analysis.findings import trace_findings
from inspector.jobs.record import Recording
from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.progress import no_progress
from tests.oracles import SAMPLES, tool
from tests.support import build_on_libomp, marked_line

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
        build_on_libomp(CASES, program, "-O2", "-g")
    recording = Recording([str(program), name], folder / f"{name}.irtrace", live=False)
    recording.execute(no_progress)
    return recording.trace


def line(name):
    return marked_line(CASES, name)


def found(trace, kind):
    return [finding for finding in trace_findings(trace) if finding.kind == kind]


def lines_of(finding):
    return [location.line for location in finding.locations]
