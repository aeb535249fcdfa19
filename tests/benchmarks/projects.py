"""A project's build through the wrappers, and what each of its programs costs to start.

It takes any number of FOLDER BUILD COMMAND. The last two are lines for the shell; COMMAND should do little.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds

_OWN = (
    str(Path(__file__).parents[1] / "projects/programs/cmake"),
    "cmake -G Ninja -B build && cmake --build build",
    "build/test_smooth 64",
)
_STARTS = 6


def measure(*words):
    words = words or _OWN
    for folder, build, command in zip(words[::3], words[1::3], words[2::3], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            name = Path(folder).name
            plain, wrapped = (shutil.copytree(folder, Path(scratch, each)) for each in ("plain", "wrapped"))
            theirs = command_seconds("sh", "-c", build, cwd=plain, repeats=1)
            ours = command_seconds(*INSPECTOR, "build", "--", "sh", "-c", build, cwd=wrapped, repeats=1)
            yield Figure(f"{name}: build", ours, "s", "at most 2x", "plain", theirs)
            extra = start_seconds(command, wrapped, *INSPECTOR, "check", "--") - start_seconds(command, plain)
            yield Figure(f"{name}: extra for each program", extra, "s", "at most 0.3 s")


def start_seconds(command, folder, *prefix):
    """As a test runner would time it. The first start fills the cache."""
    loop = f"TIMEFORMAT=took:%R; for i in $(seq {_STARTS}); do time {command} >/dev/null 2>&1; done"
    lines = subprocess.run(
        [*prefix, "bash", "-c", loop], cwd=folder, capture_output=True, text=True
    ).stderr.split()
    return min(float(line.removeprefix("took:")) for line in lines if line.startswith("took:"))
