"""The race detector beside Archer, on six kernels and a worst case, at 2 and 8 threads."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from tests.benchmarks.figures import INSPECTOR, Figure
from tests.oracles import libomp_flags, run_tool

KERNELS = Path(__file__).parent / "kernels"
NAMES = ("stencil", "dense", "sparse", "gather", "tasks", "locks")
WORST_CASE = "small_tasks"  # no computation at all; it stays out of the mean
SMALL, LARGE = 1, 4  # each kernel's work grows with this argument
_MIB = 1024  # the system counts in KiB


class Cost(NamedTuple):
    seconds: float
    output: str


def _cost(*command, environment=None):
    start = time.perf_counter()
    result = subprocess.run(
        [*map(str, command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        check=True,
    )
    return Cost(time.perf_counter() - start, result.stdout)


def _compile(name, folder, *flags):
    program = Path(folder, name + "".join(flags))
    run_tool(
        "clang-22", "-O2", "-g", "-fopenmp", *flags, KERNELS / f"{name}.c", *libomp_flags(), "-o", program
    )
    return program


def _archer(program, threads, scale, launcher=()):
    library = Path(run_tool("llvm-config-22", "--libdir").stdout.strip(), "libarcher.so")
    settings = {"OMP_TOOL_LIBRARIES": str(library), "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
    environment = os.environ | settings | {"OMP_NUM_THREADS": str(threads)}
    return _cost(*launcher, "setarch", "-R", program, scale, environment=environment)


def _real_memory(program):
    """A child's peak is at least its parent's, so a small process starts it."""
    script = (
        "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    return int(_archer(program, 8, LARGE, (sys.executable, "-S", "-c", script)).output.split()[-1]) / _MIB


def _inspector(command, name, threads, scale):
    return _cost(*INSPECTOR, command, KERNELS / f"{name}.c", "--threads", threads, "--json", "--", scale)


def measure():
    ratios, overheads = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in (*NAMES, WORST_CASE):
            checked, plain = _compile(name, folder, "-fsanitize=thread"), _compile(name, folder)
            _inspector("check", name, 2, SMALL)  # warms the caches
            for threads, scale in ((8, SMALL), (2, LARGE), (8, LARGE)):
                archer, ours = _archer(checked, threads, scale), _inspector("check", name, threads, scale)
                report = json.loads(ours.output)
                assert report["program"]["stdout"] == archer.output
                seconds = report["summary"]["engine_seconds"]
                title = f"{name}, {'large' if scale == LARGE else 'small'}, {threads} threads"
                yield Figure(f"{title}: engine", seconds, "s", "at most 1.5x", "Archer", archer.seconds)
                ratios += [seconds / archer.seconds] if scale == LARGE and name in NAMES else []
                overheads.append(ours.seconds - seconds)
            yield Figure(f"{title}: whole command", ours.seconds, "s", "", "Archer", archer.seconds)
            yield Figure(
                f"{title}: memory that checking adds",
                max(_engine_memory(name, True) - _engine_memory(name, False), 0),
                "MiB",
                "at most 1x",
                "Archer",
                _real_memory(checked) - _real_memory(plain),
            )
    yield Figure(
        "Engine time over Archer's, geometric mean of the six kernels' large runs",
        geometric_mean(ratios),
        "x",
        "at most 0.5",
    )
    yield Figure("Whole command less the engine, worst", max(overheads), "s", "under 2 s")


def _engine_memory(name, checking):
    """The engine is a child of the command, which holds the trace and may be the larger."""
    script = (
        "import resource, sys; from inspector.jobs.run import run; from inspector.model.options import *; "
        f"run([sys.argv[1]], BuildOptions(race_probes={checking}), RunOptions(arguments=('{LARGE}',))); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    if not checking:
        _inspector("run", name, 2, SMALL)  # so that no compiler is among the children
    return int(_cost(sys.executable, "-c", script, KERNELS / f"{name}.c").output) / _MIB
