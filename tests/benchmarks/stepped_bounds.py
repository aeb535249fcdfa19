"""Whether real programs and their libraries stay within their bounds, stepped instruction by instruction.

    python -m tests.benchmarks stepped_bounds -- all

In place of `all`, name some of the programs below. It takes some minutes, and needs
the headers of zlib, bzip2, xz, Expat, SQLite and libpng.
"""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.frames.depths import held_against, measured_depths
from tests.frames.support import PROGRAMS
from tests.oracles import run_tool

USED = ["-lz", "-lbz2", "-llzma", "-lexpat", "-lsqlite3", "-lpng", "-lm"]
COMMANDS = [
    "sort -k2 -n text",
    r"sed -E s/(w)([0-9]+)/\2/ text",
    r"grep -P w\d+5 text",
    "tar cf text.tar text",
    "gzip -kf text",
    "zstd -fq --single-thread --no-asyncio text",
    "ls -l .",
    "find . -name text -printf %p%t",
    "diff text text",
    "mawk {s+=$1}END{print(s)} text",
    "readelf -hSd users",
    "c++filt _ZNSt6vectorIiSaIiEE9push_backERKi",
    "ninja -t list",
    "date -d 2020-01-05",
    "factor 123456789012345",
    "pkg-config --libs zlib",
]


def measure(*programs):
    if not programs:
        return
    commands = [words for words in map(str.split, COMMANDS) if {"all", words[0]} & set(programs)]
    deepest = defaultdict(dict)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "text").write_text("".join(f"{line * 7 % 13} w{line}\n" for line in range(40)))
        run_tool("gcc", "-O1", "-pie", PROGRAMS / "library_users.c", "-o", folder / "users", *USED)
        for program, *words in [[folder / "users"], *commands]:
            if found := shutil.which(program):
                for path, depths in measured_depths(folder, found, *words).items():
                    deepest[path] |= {
                        at: max(depth, deepest[path].get(at, 0)) for at, depth in depths.items()
                    }
        files = [path for path in deepest if path.is_file() and path.name != "stepper.so"]  # not the vDSO
        pairs = [pair for path in files for pair in held_against(path, deepest[path])]
    exceeded = sum(depth > function.stack_bound for function, depth in pairs)
    yield Figure(
        f"Of {len(pairs):,} bounded functions that ran in {len(files)} files, deeper",
        exceeded,
        "functions",
        "0",
    )
