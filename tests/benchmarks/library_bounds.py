"""How many functions of shared libraries get a bound, and whether real runs stay within those bounds.

    python -m tests.benchmarks library_bounds -- LIBRARY...

The runs need the headers of zlib, bzip2, xz, Expat, SQLite and libpng.
"""

import tempfile
from pathlib import Path

from inspector.jobs.stack import stack
from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds
from tests.frames.depths import held_against, measured_depths
from tests.frames.support import PROGRAMS
from tests.oracles import run_tool

USED = ["-lz", "-lbz2", "-llzma", "-lexpat", "-lsqlite3", "-lpng", "-lm"]


def measure(*libraries):
    if not libraries:
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_tool("gcc", "-O1", "-pie", PROGRAMS / "library_users.c", "-o", folder / "users", *USED)
        depths = measured_depths(folder, folder / "users")
    bounded = total = ran = exceeded = 0
    for path in map(Path, libraries):
        functions = stack([path]).functions
        count = sum(each.stack_bound is not None for each in functions)
        pairs = held_against(path, depths[path.resolve()])
        bounded, total, ran = bounded + count, total + len(functions), ran + len(pairs)
        exceeded += sum(depth > function.stack_bound for function, depth in pairs)
        yield Figure(
            f"{path.name}: of {len(functions):,} functions, with a bound", 100 * count / len(functions), "%"
        )
        yield Figure(f"{path.name}: `stack`", command_seconds(*INSPECTOR, "stack", path, repeats=2), "s")
    yield Figure(f"All {total:,} functions, with a bound", 100 * bounded / total, "%")
    yield Figure(f"Of the {ran:,} with a bound that ran, went deeper", exceeded, "functions", "0")
