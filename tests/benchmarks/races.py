"""The whole `inspector check` command beside Archer's, at two threads.

Each argument is one program, as `check` takes it: "lulesh*.cc -DUSE_MPI=0 -- -s 20 -i 60". Only files, -D and
-I may stand before the `--`. With no argument it measures the kernels on which the detector was tuned.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from glob import glob
from pathlib import Path
from select import select
from statistics import geometric_mean
from typing import NamedTuple

import psutil

from tests.benchmarks.figures import INSPECTOR, Figure
from tests.oracles import libomp_flags, run_tool

KERNELS = Path(__file__).parent / "kernels"
TUNED_ON = ("stencil", "dense", "sparse", "gather", "tasks", "locks", "small_tasks")
THREADS = 2
REPEATS = 1
_LOOK_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    status: int


def _cost(command, environment=None, stdout=subprocess.DEVNULL):
    """The memory is the largest sum over the command's processes."""
    start, peak = time.perf_counter(), 0
    streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([*map(str, command)], env=os.environ | (environment or {}), **streams)
    with os.fdopen(os.pidfd_open(process.pid)) as ended:
        while not select([ended], [], [], _LOOK_SECONDS)[0]:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
    return Cost(time.perf_counter() - start, peak / (1 << 20), process.wait())


def _real(build, arguments, folder, threads, *sanitizer):
    """The build's cost, and the best run's. Archer does nothing in a program without the sanitizer."""
    program = Path(folder, "program")
    compiler = "clang-22" if any(word.endswith(".c") for word in build) else "clang++-22"
    flags = ["-O2", "-g", "-fopenmp", *sanitizer, "-lm", *libomp_flags()]
    building = _cost([compiler, *build, *flags, "-o", program])
    assert building.status == 0, f"{compiler} cannot build {build}"
    settings = {
        "OMP_TOOL_LIBRARIES": str(
            Path(run_tool("llvm-config-22", "--libdir").stdout.strip(), "libarcher.so")
        ),
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:exitcode=0",
        "OMP_NUM_THREADS": str(threads),
        "OMP_THREAD_LIMIT": str(threads),  # some programs choose their own team size
    }
    command = ["setarch", "-R", program, *arguments]
    return building, min(_cost(command, settings) for _ in range(REPEATS))


def _warm(folder):
    """Puts only our own code into a cache."""
    for name in ("empty.c", "empty.cpp"):
        Path(folder, name).write_text("int main() {}")
        _cost([*INSPECTOR, "check", Path(folder, name)], {"INSPECTOR_CACHE": folder})


def _inspector(build, arguments, status, folder):
    """A first check's cost, and the best later one's."""
    cache = {"INSPECTOR_CACHE": folder}
    command = [*INSPECTOR, "check", *build, "--threads", THREADS]
    costs = []
    for _ in range(REPEATS + 1):
        with tempfile.TemporaryFile() as report:
            costs.append(_cost([*command, "--json", "--", *arguments], cache, report))
            report.seek(0)
            assert json.load(report)["program"]["exit_code"] == status, "it did not end as under Archer"
    return costs[0], min(costs[1:])


def measure(*programs):
    warm, cold, template = [], [], tempfile.TemporaryDirectory()
    _warm(template.name)
    for program in programs or (f"{shlex.quote(str(KERNELS / name))}.c -- 4" for name in TUNED_ON):
        build, _, arguments = program.partition(" -- ")
        build = [name for word in shlex.split(build) for name in sorted(glob(word)) or [word]]  # noqa: PTH207
        name, arguments = Path(build[0]).stem, shlex.split(arguments)
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(template.name, folder, dirs_exist_ok=True)
            building, archer = _real(build, arguments, folder, THREADS, "-fsanitize=thread")
            _, native = _real(build, arguments, folder, 1)
            first, ours = _inspector(build, arguments, archer.status, folder)
        warm.append(ours.seconds / archer.seconds)
        cold.append(first.seconds / (building.seconds + archer.seconds))
        yield Figure(name, ours.seconds, "s", "", "Archer", archer.seconds)
        yield Figure(f"{name}, with the build", first.seconds, "s", "", "Archer", first.seconds / cold[-1])
        yield Figure(f"{name}, beside the floor", ours.seconds, "s", "", "one native thread", native.seconds)
        yield Figure(f"{name}, peak memory", ours.mebibytes, "MiB", "", "Archer", archer.mebibytes)
    template.cleanup()
    yield Figure("Time over Archer's, geometric mean", geometric_mean(warm), "x", "at most 0.5")
    yield Figure("The same with the build", geometric_mean(cold), "x")
