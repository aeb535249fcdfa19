"""The simulated OpenMP runtime: calls a second, barriers beside libomp, large teams, and bytes an event."""

import os
import subprocess
import sys

from tests.benchmarks.figures import Figure, command_seconds
from tests.openmp.support import PROGRAMS, real_build, simulate

# How many rounds each kind of load takes, and the guest's calls to the runtime in a round with 8 threads.
LOADS = {
    "barriers": (20_000, 8),
    "loops": (10_000, 24),
    "criticals": (100_000, 2),
    "chunks": (200_000, 1),
    "tasks": (40_000, 5),
    "reductions": (3_000, 26),
}
PEAK_MEMORY = """
import resource, sys
from inspector.jobs.run import run
from inspector.model.options import RunOptions
trace = run([sys.argv[1]], run_options=RunOptions(threads=64, arguments=("barriers", sys.argv[2])))
print(len(trace.events), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""


def measure():
    for kind, (rounds, calls) in LOADS.items():
        rate = rounds * calls / engine_seconds(kind, rounds, 8)
        yield Figure(f"Runtime calls, {kind}, 8 threads", rate, "a second", "at least 200,000")
    yield Figure("Fork and join, 8 threads", engine_seconds("regions", 5_000, 8) / 5_000 * 1e6, "µs")
    for kind, what, rounds in (
        ("barriers", "barriers", 500),
        ("barriers", "barriers", 5_000),
        ("loops", "`omp for` loops", 2_000),
    ):
        ours, real = engine_seconds(kind, rounds, 64), libomp_seconds(kind, rounds, 64)
        yield Figure(f"{rounds:,} {what}, 64 threads", ours, "s", "at most 0.5x", "libomp", real)
    yield Figure("200 barriers, 1,024 threads", engine_seconds("barriers", 200, 1024), "s", "runs")
    events, peak = peak_memory(195_000)
    yield Figure(f"Peak memory, {events / 1e6:.0f} million events", peak / 1e9, "GB", "at most 2 GB")
    yield Figure("Memory for each event", peak / events, "bytes", "at most 40")


def engine_seconds(kind, rounds, threads):
    traces = (simulate("load.c", threads=threads, arguments=(kind, str(rounds))) for _ in range(2))
    outcomes = [trace.outcome for trace in traces]
    assert all(outcome.exit_code == 0 for outcome in outcomes)
    return min(outcome.engine_seconds for outcome in outcomes)


def libomp_seconds(kind, rounds, threads):
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    return command_seconds(real_build("load.c", "clang-22", "-O2"), kind, rounds, repeats=2, env=environment)


def peak_memory(barriers):
    """Of the process that holds the trace."""
    command = [sys.executable, "-c", PEAK_MEMORY, PROGRAMS / "load.c", str(barriers)]
    return map(int, subprocess.run(command, capture_output=True, check=True).stdout.split())
